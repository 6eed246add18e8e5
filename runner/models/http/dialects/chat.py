"""OpenAI's Chat Completions, and its many imitators."""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, ClassVar

from runner.models.http.dialects.dialect import (
    Conversation,
    Dialect,
    Json,
    PartialReply,
    arguments_as_object,
)
from runner.models.http.json_fields import at, objects_at, text_at
from runner.models.model import Tool, ToolCall, ToolUse
from runner.models.usage import Usage, charged, count, plain_text

_REASONING = ("reasoning_content", "reasoning")


class Chat(Dialect):
    names: ClassVar[Mapping[str, str]] = {
        name: name for name in ("temperature", "top_p", "max_tokens", "seed", "reasoning_effort")
    }
    streaming: ClassVar[Mapping[str, Any]] = {"stream": True, "stream_options": {"include_usage": True}}

    def prompt(self, messages: Conversation) -> Json:
        return {"messages": [dict(message) for message in messages]}

    def tool(self, tool: Tool) -> Json:
        return {"type": "function", "function": asdict(tool)}

    def tool_result(self, call_id: str, output: str) -> Json:
        return {"role": "tool", "tool_call_id": call_id, "content": output}

    def turn(self, message: Mapping[str, Any]) -> Conversation:
        plain = {name: value for name, value in message.items() if name != "native"}
        native: Json = next(iter(message.get("native") or ()), {})
        if "type" in native or not native:  # An item of the Responses API has a type.
            return [plain]
        return [native if "tool_calls" in native else {**native, **plain}]

    def with_native_turns(self, messages: Conversation) -> Conversation:
        return with_reasoning_in_every_turn(super().with_native_turns(messages))

    def tool_use(self, parts: Sequence[Json]) -> ToolUse:
        # DeepSeek wants its reasoning back, and OpenRouter the signed details, each under the name that it used.
        names = [name for name in _REASONING if any(isinstance(part.get(name), str) for part in parts)]
        reasoning = {name: "".join(text_at(part, name) for part in parts) for name in names}
        details = _joined_details(detail for part in parts for detail in objects_at(part, "reasoning_details"))
        message: Json = {"role": "assistant", "content": "".join(plain_text(part.get("content")) for part in parts)}
        message |= reasoning | ({"reasoning_details": details} if details else {})
        written = _joined_calls(call for part in parts for call in objects_at(part, "tool_calls"))
        calls = tuple(ToolCall(call["id"], **call["function"]) for call in written)
        if written:
            message["tool_calls"] = [_with_valid_arguments(call) for call in written]
        return ToolUse(calls, next(filter(None, reasoning.values()), ""), (message,))

    def read(self, document: Json, answer: PartialReply) -> None:
        self._read(document, answer, "message")

    def read_event(self, event: Json, answer: PartialReply) -> None:
        self._read(event, answer, "delta")

    def _read(self, document: Json, answer: PartialReply, key: str) -> None:
        answer.model = text_at(document, "model") or answer.model
        answer.recognised |= "choices" in document
        if isinstance(usage := document.get("usage"), dict):
            answer.usage.update(usage)
        # With `n` in the body there are several choices, and a stream interleaves them. The first is the reply.
        choice = next((choice for choice in objects_at(document, "choices") if not choice.get("index")), {})
        answer.text.add(plain_text(at(choice, key, "content")) or text_at(choice, "text"))
        answer.keep(choice.get(key))
        answer.refusal.add(text_at(choice, key, "refusal"))
        answer.worked |= any(at(choice, key, name) for name in (*_REASONING, "tool_calls"))
        answer.finish = text_at(choice, "finish_reason") or answer.finish
        answer.error = choice.get("error")

    def usage(self, usage: Json) -> Usage:
        tokens_in, tokens_out = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
        if tokens_in is not None and tokens_out is not None:
            # Gemini bills thinking as output, but counts it only in the total.
            tokens_out = max(tokens_out, (count(usage.get("total_tokens")) or 0) - tokens_in)
        cached = at(usage, "prompt_tokens_details", "cached_tokens")
        return Usage(
            tokens_in,
            tokens_out,
            cached=count(cached or usage.get("prompt_cache_hit_tokens", cached)),
            cache_write=count(at(usage, "prompt_tokens_details", "cache_write_tokens")),
            cost=charged(usage),
        )


def with_reasoning_in_every_turn(messages: Conversation) -> Conversation:
    """Gives every turn of the model's a `reasoning_content` if any has one. DeepSeek refuses a turn without it."""
    if not any("reasoning_content" in message for message in messages):
        return messages
    return [{"reasoning_content": "", **each} if each.get("role") == "assistant" else each for each in messages]


def _joined_calls(pieces: Iterable[Json]) -> list[Json]:
    """Joins a stream's pieces into tool calls, by `index`. Some servers give all calls one index, and some none."""
    calls: list[Json] = []
    latest: dict[str, Json] = {}
    for piece in pieces:
        written = piece.get("function") or piece.get("custom")
        index, id_, name = str(piece.get("index")), text_at(piece, "id"), text_at(written, "name")
        call = latest.get(index)
        if call is None or (id_ != call["id"] if id_ else name and call["function"]["name"]):
            function = {"name": "", "arguments": ""}
            call = latest[index] = {
                "id": id_ or f"call_{secrets.token_hex(6)}",
                "type": "function",
                "function": function,
            }
            calls.append(call)
        arguments = at(written, "arguments") or at(written, "input") or ""
        call["function"]["name"] = name or call["function"]["name"]
        call["function"]["arguments"] += arguments if isinstance(arguments, str) else json.dumps(arguments)
        if piece.get("extra_content"):  # Gemini's signature of its reasoning.
            call["extra_content"] = piece["extra_content"]
    return calls


def _with_valid_arguments(call: Json) -> Json:
    if arguments_as_object(call["function"]["arguments"]):
        return call
    return {**call, "function": {**call["function"], "arguments": "{}"}}


def _joined_details(pieces: Iterable[Json]) -> list[Json]:
    """Joins a stream's pieces of OpenRouter's `reasoning_details`. A signature comes with the last piece."""
    details: list[Json] = []
    for piece in pieces:
        last = details[-1] if details else {}
        goes_on = all(piece.get(key) == last.get(key) for key in ("type", "index"))
        if not last or not goes_on or "data" in piece:
            details.append(dict(piece))
            continue
        for key, value in piece.items():
            if key in ("text", "summary"):
                last[key] = text_at(last, key) + text_at(piece, key)
            elif value:
                last[key] = value
    return details
