"""What the wire formats have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from runner import limits
from runner.models.http.json_fields import parse, text_at
from runner.models.model import Tool, ToolUse
from runner.models.usage import Usage, plain_text
from runner.text import lossy_bytes

Json = dict[str, Any]
Conversation = Sequence[Mapping[str, Any]]


class TextBuffer:
    """Text that arrives in pieces. Little more than the longest reply is kept."""

    def __init__(self) -> None:
        self._data = bytearray()

    def add(self, piece: str) -> None:
        if not self.too_long:
            self._data += piece[: limits.REPLY_BYTES + 1 - len(self._data)].encode(errors="surrogatepass")

    @property
    def too_long(self) -> bool:
        return len(self._data) > limits.REPLY_BYTES

    def __str__(self) -> str:
        text = self._data.decode(errors="surrogatepass")
        # A stream may split an escaped emoji between two events. This joins the halves, and replaces a lone one.
        return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@dataclass
class PartialReply:
    """A reply as far as it has been read."""

    text: TextBuffer = field(default_factory=TextBuffer)
    refusal: TextBuffer = field(default_factory=TextBuffer)
    finish: str = ""
    model: str = ""
    usage: Json = field(default_factory=dict)
    """In the API's own words."""
    worked: bool = False
    """The model gave something other than text: reasoning, or a tool call."""
    recognised: bool = False
    """It has the shape of this API's replies."""
    ended: bool = False
    """The stream's last event has come."""
    error: Any = None
    parts: list[Json] | None = None
    """When tools were offered: the API's deltas, blocks or items, in order, from which `tool_use` makes the turn."""

    def keep(self, *parts: Any) -> None:
        if self.parts is not None:
            self.parts += [part for part in parts if isinstance(part, dict)]


class Dialect(ABC):
    names: ClassVar[Mapping[str, str]]
    """The API's name for each sampling setting that it has. A dot nests."""
    required: ClassVar[Mapping[str, Any]] = {}
    """Sampling settings that it cannot do without, and their defaults."""
    optional: ClassVar[Mapping[str, Any]] = {}
    """Fields that we add, but can do without."""
    optional_with_tools: ClassVar[Mapping[str, Any]] = {}
    streaming: ClassVar[Mapping[str, Any]] = {"stream": True}

    def headers(self, key: str | None) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def shows_prompt_was_read(self, event: Json) -> bool:
        return bool(event)

    @abstractmethod
    def prompt(self, messages: Conversation) -> Json:
        """The request's fields that hold the messages."""

    @abstractmethod
    def tool(self, tool: Tool) -> Json:
        """An entry of the request's `tools`."""

    @abstractmethod
    def tool_result(self, call_id: str, output: str) -> Json:
        """The message that answers a call."""

    @abstractmethod
    def tool_use(self, parts: Sequence[Json]) -> ToolUse:
        """The tool use that `PartialReply.parts` holds."""

    def turn(self, message: Mapping[str, Any]) -> Conversation:
        """A message that is no call's result, in this API's form.

        A turn with no call may have been cut off, so only its text goes back.
        """
        native = message.get("native") if message.get("tool_calls") else None
        return native or [{"role": message["role"], "content": message["content"]}]

    def with_native_turns(self, messages: Conversation) -> Conversation:
        """An agent's conversation, with the model's turns as it gave them and the results in this API's form."""
        turns: list[Mapping[str, Any]] = []
        for message in messages:
            if message.get("role") == "tool":
                turns.append(self.tool_result(text_at(message, "tool_call_id"), plain_text(message.get("content"))))
            else:
                turns += self.turn(message)
        return turns

    @abstractmethod
    def read(self, document: Json, answer: PartialReply) -> None:
        """Take in a plain reply."""

    @abstractmethod
    def read_event(self, event: Json, answer: PartialReply) -> None:
        """Take in one event of a stream. Unknown ones are skipped."""

    @abstractmethod
    def usage(self, usage: Json) -> Usage: ...


def arguments_as_object(arguments: str) -> Json:
    """A call's arguments as a JSON object, or else an empty one: servers refuse a conversation with any other kind."""
    parsed = parse(lossy_bytes(arguments))
    return parsed if isinstance(parsed, dict) else {}
