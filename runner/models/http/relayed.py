"""A request that an agent worded itself, and the response's own bytes, which go back to it."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.models.http.connections import Response
from runner.models.http.dialects.chat import with_reasoning_in_every_turn
from runner.models.http.dialects.dialect import Conversation, Json
from runner.models.http.json_fields import at, objects_at, text_at
from runner.models.model import Reply, Request, Tool
from runner.models.usage import plain_text
from runner.text import bytes_of, text_of

_HOLD_SECONDS = 30.0


class Recording:
    """A response on its way to an agent. A stream is held back at first, so that a failure can be retried unseen.

    A long one is then passed on as it comes, or the agent would take the silence for a lost connection.
    """

    def __init__(self, pass_on: Callable[[bytes], None], hold: float = _HOLD_SECONDS) -> None:
        self._pass_on, self._hold = pass_on, hold
        self._unsent = bytearray()
        self._mask: Callable[[str], str] = str
        self.passed_on = ""
        self.body: str | None = None
        """The whole response, or None if that was an error."""

    def watch(self, response: Response, mask: Callable[[str], str]) -> None:
        self._unsent, self._mask = bytearray(), mask
        is_stream = response.status == 200 and "event-stream" in response.headers.get("content-type", "")
        release = time.monotonic() + self._hold

        def keep(chunk: bytes) -> None:
            self._unsent += chunk
            if is_stream and time.monotonic() >= release and b"\n" in chunk:
                lines = self._take(self._unsent.rfind(b"\n") + 1)  # Whole lines, so that no key is cut in two.
                self.passed_on += lines
                self._pass_on(bytes_of(lines))

        response.on_chunk = keep

    def end(self, response: Response) -> None:
        self.body = self.passed_on + self._take(len(self._unsent)) if response.status == 200 else None

    def _take(self, size: int) -> str:
        text = text_of(self._unsent[:size])
        del self._unsent[:size]
        return self._mask(text)


@dataclass(frozen=True, kw_only=True)
class RelayedRequest(Request):
    """An agent's own request. `body` is what is sent; `messages` and `tools` are read from it, for the checks."""

    api: str
    body: Json
    """As `allowed_body` leaves it."""
    headers: Mapping[str, str]
    recording: Recording = field(compare=False)
    natives: Mapping[str, tuple[Mapping[str, Any], ...]] = field(compare=False)
    """By the id of its first call, each earlier turn that the agent was given in another API's form."""

    def after(self, reply: Reply, advice: str) -> "RelayedRequest":
        """The request with two more messages: a turn that went wrong, and what the model is told of it."""
        said = {"role": "assistant", "content": reply.text.strip() or "(no text)"}
        items = with_reasoning_in_every_turn([*items_in(self.body), said, {"role": "user", "content": advice}])
        body = {**self.body, "input" if self.api == "responses" else "messages": items}
        return replace(self, body=body, earlier_tokens_in=None)


def items_in(body: Json) -> list[Json]:
    """The conversation, in its API's own form."""
    if text := text_at(body, "input"):
        return [{"role": "user", "content": text}]
    return objects_at(body, "messages") or objects_at(body, "input")


def messages_in(body: Json) -> tuple[Json, ...]:
    """What the server is sure to show the model. A compaction stands for all that came before it."""
    items = items_in(body)
    compacted = [at for at, item in enumerate(items) if any(map(_is_compaction, [item, *objects_at(item, "content")]))]
    system = {"role": "system", "content": body.get("system") or body.get("instructions")}
    kept = [] if body.get("truncation") == "auto" else items[max(compacted, default=0) :]
    return system, *(item for item in kept if "role" in item)


def opening_of(body: Json) -> object:
    """What the requests of one conversation share, and a request on the side does not."""
    system = [item for item in items_in(body)[:1] if item.get("role") in ("system", "developer")]
    return system, *map(body.get, ("system", "instructions", "tools"))


def tools_in(body: Json) -> tuple[Tool, ...]:
    """The tools that the model is shown from the start."""
    written = (tool.get("function") or tool for tool in objects_at(body, "tools") if not tool.get("defer_loading"))
    return tuple(
        Tool(text_at(tool, "name"), text_at(tool, "description"), schema)
        for tool in written
        if isinstance(schema := at(tool, "parameters") or at(tool, "input_schema"), dict)
    )


def since_the_last_turn(body: Json) -> Conversation | None:
    """What the agent has added to the conversation since the model's last turn. None if it has had no turn."""
    items = items_in(body)
    turns = [at for at, item in enumerate(items) if item.get("role") == "assistant" or _is_call(item)]
    return items[turns[-1] + 1 :] if turns else None


def results_in(body: Json) -> Iterator[tuple[str | None, str]]:
    """What came of the model's last turn: each call's id and output, or None and a message."""
    for item in since_the_last_turn(body) or ():
        blocks = [block for block in objects_at(item, "content") if block.get("type") == "tool_result"]
        for block in blocks:
            yield text_at(block, "tool_use_id"), plain_text(block.get("content"))
        if call_id := text_at(item, "tool_call_id") or text_at(item, "call_id"):
            yield call_id, plain_text(item.get("content") or item.get("output"))
        elif text := plain_text(item.get("content")):
            yield None, text


def _is_call(item: Json) -> bool:
    return text_at(item, "type").endswith("_call")


def _is_compaction(part: Json) -> bool:
    return part.get("type") == "compaction"
