"""Anthropic's Messages API."""

import json
from collections.abc import Mapping, Sequence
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

_VERSION = "2023-06-01"
"""Replies are the same in later versions, but those refuse a temperature even for the models that can honour one."""

_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_SYSTEM_ROLES = ("system", "developer")


class Messages(Dialect):
    names: ClassVar[Mapping[str, str]] = {
        "temperature": "temperature",
        "top_p": "top_p",
        "max_tokens": "max_tokens",
        "reasoning_effort": "output_config.effort",
    }
    required: ClassVar[Mapping[str, Any]] = {"max_tokens": 128_000}
    """The most that any model allows, so that none is cut off by us. A model that allows less says how much."""

    def headers(self, key: str | None) -> dict[str, str]:
        # Gateways differ in which of the two they read.
        return {"anthropic-version": _VERSION, **super().headers(key), **({"x-api-key": key} if key else {})}

    def prompt(self, messages: Conversation) -> Json:
        system = [plain_text(message.get("content")) for message in messages if message.get("role") in _SYSTEM_ROLES]
        turns = [dict(message) for message in messages if message.get("role") not in _SYSTEM_ROLES]
        return {"system": "\n\n".join(system), "messages": turns} if system else {"messages": turns}

    def tool(self, tool: Tool) -> Json:
        return {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}

    def tool_result(self, call_id: str, output: str) -> Json:
        return {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call_id, "content": output}]}

    def with_native_turns(self, messages: Conversation) -> Conversation:
        """The conversation in this API's form, in which the results of one turn's calls must share a message."""
        turns: list[Mapping[str, Any]] = []
        for turn in super().with_native_turns(messages):
            if turns and _holds_results(turn) and _holds_results(turns[-1]):
                turns[-1] = {**turn, "content": [*turns[-1]["content"], *turn["content"]]}
            else:
                turns.append(turn)
        return turns

    def tool_use(self, parts: Sequence[Json]) -> ToolUse:
        blocks = _joined_blocks(parts)
        calls = []
        for block in blocks:
            if block.get("type") == "tool_use":
                arguments = block.pop("partial_json", "") or json.dumps(block.get("input"))
                block["input"] = arguments_as_object(arguments)
                calls.append(ToolCall(text_at(block, "id"), text_at(block, "name"), arguments))
        # The API refuses a text block that is empty, and a turn with no block.
        kept = [block for block in blocks if block.get("type") != "text" or text_at(block, "text").strip()]
        reasoning = "\n".join(filter(None, (text_at(block, "thinking") for block in blocks)))
        return ToolUse(tuple(calls), reasoning, ({"role": "assistant", "content": kept},) if kept else ())

    def read(self, document: Json, answer: PartialReply) -> None:
        answer.model = text_at(document, "model")
        answer.recognised = "content" in document
        for block in objects_at(document, "content"):
            _block(block, answer)
        _end(document, document.get("usage"), answer)

    def read_event(self, event: Json, answer: PartialReply) -> None:
        match event.get("type"):
            case "message_start" if isinstance(event.get("message"), dict):
                self.read(event["message"], answer)
                answer.usage.pop("output_tokens", None)  # Only the count so far.
            case "content_block_start":
                _block(event.get("content_block"), answer)
            case "content_block_delta":
                answer.keep(event.get("delta"))
                if at(event, "delta", "type") == "text_delta":
                    answer.text.add(text_at(event, "delta", "text"))
            case "message_delta":
                _end(event.get("delta"), event.get("usage"), answer)
            case "message_stop":
                answer.ended = True

    def usage(self, usage: Json) -> Usage:
        # The counts at the top leave out a compaction that the server made on the way.
        if iterations := objects_at(usage, "iterations"):
            usage = usage | {name: sum(count(each.get(name)) or 0 for each in iterations) for name in _COUNTS}
        fresh = count(usage.get("input_tokens"))
        counts = [usage.get(f"cache_{what}_input_tokens") for what in ("read", "creation")]
        cached, written = map(count, counts)
        is_sound = all(given is None or count(given) is not None for given in counts)
        tokens_in = count(fresh + (cached or 0) + (written or 0)) if fresh is not None and is_sound else None
        return Usage(tokens_in, count(usage.get("output_tokens")), cached, written, charged(usage))


def _block(block: Any, answer: PartialReply) -> None:
    answer.keep(block)
    if at(block, "type") == "text":
        answer.text.add(text_at(block, "text"))
    else:
        answer.worked = True


def _joined_blocks(parts: Sequence[Json]) -> list[Json]:
    """Joins a stream's parts into blocks. Each delta adds to a field of the block before it."""
    blocks: list[Json] = []
    for part in parts:
        if not text_at(part, "type").endswith("_delta"):
            blocks.append(dict(part))
        elif blocks:
            for key in part.keys() & {"text", "thinking", "signature", "partial_json"}:
                blocks[-1][key] = text_at(blocks[-1], key) + text_at(part, key)
    return blocks


def _holds_results(turn: Mapping[str, Any]) -> bool:
    return any(block.get("type") == "tool_result" for block in objects_at(dict(turn), "content"))


def _end(end: Any, usage: Any, answer: PartialReply) -> None:
    answer.finish = text_at(end, "stop_reason") or answer.finish
    if answer.finish == "refusal":
        details = (text_at(end, "stop_details", key) for key in ("category", "explanation"))
        answer.refusal.add(": ".join(filter(None, details)))
    if isinstance(usage, dict):  # The counts are running totals, and one that is null has not changed.
        answer.usage.update({name: value for name, value in usage.items() if value is not None})
