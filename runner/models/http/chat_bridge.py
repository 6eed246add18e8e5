"""For an agent that speaks only the chat API, where the model takes its tools only on the Responses API."""

import json
import time
from typing import Any

from runner.models.http.dialects import DIALECTS
from runner.models.http.dialects.dialect import Json
from runner.models.http.json_fields import at, objects_at, text_at
from runner.models.http.relayed import RelayedRequest, items_in
from runner.models.model import Reply

_ALIKE = ("temperature", "top_p", "parallel_tool_calls", "prompt_cache_key")


def as_responses(request: RelayedRequest) -> Json:
    """A chat request's body in the Responses API's form, with the signed reasoning that the agent had no place for."""
    body, dialect = request.body, DIALECTS["responses"]
    messages = [{**each, "native": request.natives.get(_first_call(each))} for each in items_in(body)]
    tools = [{"strict": False, **_flat(tool, "function")} for tool in objects_at(body, "tools")]
    fields = {
        **{name: body.get(name) for name in _ALIKE},
        **dialect.prompt(dialect.with_native_turns(messages)),
        "tools": tools or None,
        "tool_choice": _flat(body.get("tool_choice"), "function"),
        "text": body.get("response_format") and {"format": _flat(body["response_format"], "json_schema")},
        "reasoning": body.get("reasoning_effort") and {"effort": body["reasoning_effort"]},
        "max_output_tokens": body.get("max_completion_tokens") or body.get("max_tokens"),
        "stream": True,
    }
    return {name: value for name, value in fields.items() if value is not None}


def as_chat(reply: Reply, request: RelayedRequest) -> str:
    """The body of a response, as one document or as a stream, as the agent asked."""
    calls = [{"index": index, **call.to_chat()} for index, call in enumerate(reply.calls)]
    message: Json = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    message |= {"tool_calls": calls} if calls else {}
    finish = "length" if reply.cut_off else "tool_calls" if calls else "stop"
    tokens_in, tokens_out = reply.tokens_in or 0, reply.tokens_out or 0
    usage = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out, "total_tokens": tokens_in + tokens_out}
    head = {"id": "chatcmpl-scar", "created": int(time.time()), "model": reply.served_model or "", "usage": usage}
    choice = {"index": 0, "finish_reason": finish}
    if not request.body.get("stream"):
        return json.dumps({**head, "object": "chat.completion", "choices": [{**choice, "message": message}]})
    chunk = {**head, "object": "chat.completion.chunk", "choices": [{**choice, "delta": message}]}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def _first_call(message: Json) -> str:
    return next((text_at(call, "id") for call in objects_at(message, "tool_calls")), "")


def _flat(value: Any, inner: str) -> Any:
    """Lifts to the top the fields that the chat API nests under `inner`, as the Responses API has them."""
    return {"type": value.get("type"), **value[inner]} if isinstance(at(value, inner), dict) else value
