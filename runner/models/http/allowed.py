"""What an agent may ask of the endpoint. Its requests are untrusted: the model that it runs can write them too.

Only what is listed here goes on, since a field that we do not know may reach the network, or another model.
"""

import re
from collections.abc import Mapping
from typing import Any

from runner.models.http.dialects.dialect import Json
from runner.models.http.json_fields import at, objects_at, text_at

_SHARED = ("stream", "temperature", "top_p", "tools", "tool_choice")
_OPENAI = (*_SHARED, "parallel_tool_calls", "prompt_cache_key")
_FIELDS = {
    "chat": (
        *(*_OPENAI, "messages", "stream_options", "max_tokens", "max_completion_tokens", "stop", "seed"),
        *("frequency_penalty", "presence_penalty", "response_format", "functions", "function_call"),
        *("reasoning_effort", "reasoning", "thinking", "verbosity", "top_k"),
    ),
    "responses": (*_OPENAI, "input", "instructions", "max_output_tokens", "reasoning", "text", "include", "truncation"),
    "messages": (
        *(*_SHARED, "messages", "system", "max_tokens", "stop_sequences", "top_k"),
        *("thinking", "output_config", "context_management", "cache_control"),
    ),
}
_HEADERS = {"messages": ("anthropic-version", "anthropic-beta")}
_AGENTS_OWN_TOOL = re.compile(r"|function|custom|namespace|local_shell|apply_patch|(?:bash|text_editor|memory)_\d{8}")
"""The types of tool that the agent runs. Any other is run by the provider: a search, code, or a remote server."""
_POINTS_ELSEWHERE = ("url", "image_url", "video_url", "file_url", "file_data", "file_id")
_NOT_CONTENT = ("input", "arguments", "parameters", "input_schema", "tools", "annotations", "citations")
"""Keys under which a URL is only text: in a call's arguments, a schema, or a citation."""


class Forbidden(Exception):
    """A request that the agent may not make. Its message is for the agent."""


def allowed_body(api: str, body: Any) -> Json:
    """The body less what an agent may not send. Raises Forbidden if leaving something out cannot make it safe."""
    if not isinstance(body, dict):
        raise Forbidden("the body must be a JSON object")
    if body.get("previous_response_id") or body.get("conversation"):
        raise Forbidden("nothing is stored at the provider, so send the whole conversation each time")
    allowed = _with_own_tools({name: value for name, value in body.items() if name in _FIELDS[api]})
    if isinstance(allowed.get("input"), list):
        allowed["input"] = [_with_own_tools(item) for item in objects_at(allowed, "input")]
    if any(_points_elsewhere(allowed.get(key)) for key in ("messages", "input", "system", "instructions")):
        raise Forbidden("the provider may not be made to fetch a URL or a stored file; send the content itself")
    choice = allowed.get("tool_choice")
    names_a_removed_tool = isinstance(choice, dict) and api != "messages" and not _is_agents_own(choice)
    if "tools" not in allowed or names_a_removed_tool:
        allowed.pop("tool_choice", None)
    return allowed


def allowed_headers(api: str, headers: Mapping[str, Any]) -> dict[str, str]:
    values = {name: text_at(headers, name) for name in _HEADERS.get(api, ())}
    return {name: value for name, value in values.items() if re.fullmatch(r"\w[\w.,= -]{0,2000}(?<! )", value, re.A)}


def _with_own_tools(holder: Json) -> Json:
    if "tools" not in holder:
        return holder
    tools = [_with_own_tools(tool) for tool in objects_at(holder, "tools") if _is_agents_own(tool)]
    rest = {name: value for name, value in holder.items() if name != "tools"}
    return {**rest, "tools": tools} if tools else rest


def _is_agents_own(tool: Json) -> bool:
    kind = tool.get("type") or ""
    if not isinstance(kind, str) or (not kind and "input_schema" not in tool):
        return False  # Gemini's own tools have no type.
    runs_locally = kind == "shell" and at(tool, "environment", "type") == "local"
    return runs_locally or tool.get("execution") == "client" or bool(_AGENTS_OWN_TOOL.fullmatch(kind))


def _points_elsewhere(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_points_elsewhere, value))
    if not isinstance(value, dict):
        return False
    for key, inner in value.items():
        if key in _POINTS_ELSEWHERE and isinstance(inner, str) and inner and not inner.startswith("data:"):
            return True
        if key not in _NOT_CONTENT and _points_elsewhere(inner):
            return True
    return False
