"""OpenAI's Responses API."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar

from runner.models.http.dialects.dialect import (
    Conversation,
    Dialect,
    Json,
    PartialReply,
    TextBuffer,
    arguments_as_object,
)
from runner.models.http.finish_reasons import FinishReason, meaning
from runner.models.http.json_fields import at, objects_at, text_at
from runner.models.model import Tool, ToolCall, ToolUse
from runner.models.usage import Usage, charged, count, plain_text

_READABLE = ("summary", "content")
"""Where a reasoning item may have text."""


class Responses(Dialect):
    names: ClassVar[Mapping[str, str]] = {
        "temperature": "temperature",
        "top_p": "top_p",
        "max_tokens": "max_output_tokens",
        "reasoning_effort": "reasoning.effort",
    }
    optional: ClassVar[Mapping[str, Any]] = {"store": False}
    """Otherwise the provider keeps the user's source code for a month."""
    optional_with_tools: ClassVar[Mapping[str, Any]] = {"include": ["reasoning.encrypted_content"]}
    """Since nothing is stored, this is the only way to hand reasoning back."""

    def shows_prompt_was_read(self, event: Json) -> bool:
        return event.get("type") not in (
            None,
            "keepalive",
            "response.created",
            "response.queued",
            "response.in_progress",
        )

    def prompt(self, messages: Conversation) -> Json:
        return {"input": [_item(message) for message in messages]}

    def tool(self, tool: Tool) -> Json:
        return {"type": "function", **asdict(tool), "strict": False}

    def tool_result(self, call_id: str, output: str) -> Json:
        return {"type": "function_call_output", "call_id": call_id, "output": output}

    def turn(self, message: Mapping[str, Any]) -> Conversation:
        calls, native = objects_at(message, "tool_calls"), message.get("native")
        if calls and native and all("type" in item for item in native):
            return list(native)
        said = [{"role": message.get("role"), "content": message["content"]}] if message.get("content") else []
        return [*said, *map(_call_item, calls)]

    def tool_use(self, parts: Sequence[Json]) -> ToolUse:
        calls = tuple(_call_in(item) for item in parts if text_at(item, "type").endswith("_call") and "call_id" in item)
        thoughts = [item for item in parts if item.get("type") == "reasoning"]
        texts = (text_at(part, "text") for item in thoughts for key in _READABLE for part in objects_at(item, key))
        return ToolUse(calls, "\n".join(texts), _to_send_back(parts, thoughts))

    def read(self, document: Json, answer: PartialReply) -> None:
        answer.model = text_at(document, "model")
        answer.recognised = "output" in document or "status" in document
        answer.error = document.get("error")
        answer.usage = usage if isinstance(usage := document.get("usage"), dict) else {}
        answer.finish = text_at(document, "status")
        if answer.finish == "incomplete":
            reason = text_at(document, "incomplete_details", "reason")
            answer.finish = reason if meaning(reason) is not FinishReason.WHOLE else "incomplete"
        items = objects_at(document, "output")
        if items and answer.parts is not None:
            answer.parts = items  # In place of those that a stream gave one by one.
        _read_messages(items, answer)

    def read_event(self, event: Json, answer: PartialReply) -> None:
        match event.get("type"):
            case "response.output_text.delta":
                answer.text.add(text_at(event, "delta"))
            case "response.output_item.done":
                answer.keep(event.get("item"))
            case "response.completed" | "response.incomplete" | "response.failed" as name:
                response = event["response"] if isinstance(event.get("response"), dict) else {}
                self.read({"status": name.removeprefix("response."), **response}, answer)
                answer.ended = True

    def usage(self, usage: Json) -> Usage:
        return Usage(
            count(usage.get("input_tokens")),
            count(usage.get("output_tokens")),
            cached=count(at(usage, "input_tokens_details", "cached_tokens")),
            cache_write=count(at(usage, "input_tokens_details", "cache_write_tokens")),
            cost=charged(usage),
        )


def _call_in(item: Json) -> ToolCall:
    """The tool call in an item. A `custom` tool takes free text, and the agent's built-in ones take an object."""
    given = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
    name = text_at(item, "name") or text_at(item, "type").removesuffix("_call")
    return ToolCall(text_at(item, "call_id"), name, given if isinstance(given, str) else json.dumps(given))


def _call_item(call: Json) -> Json:
    """The item for a call that is in the chat API's form."""
    function = {key: text_at(call, "function", key) for key in ("name", "arguments")}
    return _with_valid_arguments({"type": "function_call", "call_id": call.get("id"), **function})


def _with_valid_arguments(item: Json) -> Json:
    is_invalid = item.get("type") == "function_call" and not arguments_as_object(text_at(item, "arguments"))
    return {**item, "arguments": "{}"} if is_invalid else item


def _item(message: Mapping[str, Any]) -> Json:
    """A message as an item. This API has its own names for a message's parts, so Chat's text parts go as one text."""
    parts = objects_at(dict(message), "content")
    if parts and all(part.get("type") == "text" for part in parts):
        return {**message, "content": plain_text(parts)}
    return dict(message)


def _to_send_back(parts: Sequence[Json], thoughts: Sequence[Json]) -> tuple[Json, ...]:
    """A turn's items, as the next request can hold them."""
    items = [_with_valid_arguments(item) for item in parts]
    if all(item.get("encrypted_content") or item.get("content") for item in thoughts):
        return tuple(items)
    # By its id alone a reasoning item cannot be found again, and the ids of the others refer to it.
    return tuple({key: item[key] for key in item if key != "id"} for item in items if item not in thoughts)


def _read_messages(items: Sequence[Json], answer: PartialReply) -> None:
    messages = [item for item in items if item.get("type") == "message"]
    answer.worked = len(items) > len(messages)
    # Commentary is the model thinking aloud, and may hold a draft.
    final = [message for message in messages if message.get("phase") != "commentary"]
    if messages:  # These stand in place of what a stream's deltas spelled out.
        answer.text = TextBuffer()
        answer.worked |= not final
    answer.text.add("\n".join(plain_text(message.get("content")) for message in final))
    for message in final:
        for part in objects_at(message, "content"):
            answer.refusal.add(text_at(part, "refusal"))
