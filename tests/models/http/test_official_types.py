"""Our requests, and the replies of the test endpoint, fit the types in the providers' own packages."""

import collections.abc
import json
import types
import typing
from dataclasses import replace

import httpx
import pydantic
import pytest
import typing_extensions

from runner.models.http.finish_reasons import FinishReason, meaning
from runner.models.model import Tool
from tests.support.endpoint import Endpoint, Step
from tests.support.models import opened, request

TOOLS = (Tool("bash", "Runs it.", {"type": "object", "properties": {"command": {"type": "string"}}}),)
PATHS = {"chat": "chat/completions", "messages": "messages", "responses": "responses"}
STEPS = [Step("fix"), Step("fi", finish="length"), Step("Looking.", bash=["ls", "pwd"], thinking="Hm.")]


def official(api):
    """The types of a streamed request, a reply and an event. The packages are slow to import, so not at collection."""
    if api == "messages":
        from anthropic.types import Message, RawMessageStreamEvent, message_create_params

        return message_create_params.MessageCreateParamsStreaming, Message, RawMessageStreamEvent
    if api == "responses":
        from openai.types.responses import Response, ResponseStreamEvent, response_create_params

        return response_create_params.ResponseCreateParamsStreaming, Response, ResponseStreamEvent
    from openai.types.chat import ChatCompletion, ChatCompletionChunk, completion_create_params

    return completion_create_params.CompletionCreateParamsStreaming, ChatCompletion, ChatCompletionChunk


def fits(value, kind):
    """Pydantic checks an Iterable only when it is read, and lets unknown keys by, so requests are checked here."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Required, typing.NotRequired, typing.Annotated):
        return fits(value, arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(fits(value, each) for each in arguments)
    if origin is typing.Literal:
        return value in arguments
    if typing_extensions.is_typeddict(kind):
        hints = typing.get_type_hints(kind, include_extras=True)
        required = {name for name, hint in hints.items() if typing.get_origin(hint) is typing.Required}
        has_its_keys = isinstance(value, dict) and required <= value.keys() <= hints.keys()
        return has_its_keys and all(fits(item, hints[name]) for name, item in value.items())
    if origin in (list, collections.abc.Iterable, collections.abc.Sequence):
        return isinstance(value, list) and all(fits(item, arguments[0]) for item in value)
    return isinstance(value, int | float if kind is float else origin or kind)


@pytest.mark.parametrize("api", PATHS)
def test_our_requests_fit(api):
    toml = f"[models.m]\napi = '{api}'\nsystem = 'Be brief.'\nreasoning_effort = 'low'\nmax_tokens = 99\nseed = 1"
    # Chat has no official form for reasoning. The Messages types are of a later version than ours, with no temperature.
    step = replace(STEPS[2], thinking="") if api == "chat" else STEPS[2]
    toml += "\ntemperature = false" if api == "messages" else "\ntop_p = 0.9"
    with Endpoint(step) as endpoint, opened(url=endpoint.url, toml=toml) as model:
        first = request("word " * 1000)
        model.ask(first)
        feedback = ({"role": "assistant", "content": "fix"}, {"role": "user", "content": "It failed."})
        model.ask(replace(first, messages=first.messages + feedback))
        use = model.ask(replace(first, tools=TOOLS)).tool_use
        turn = {"role": "assistant", "content": "Looking.", "native": use.native}
        turn["tool_calls"] = [call.to_chat() for call in use.calls]
        results = [{"role": "tool", "tool_call_id": call.id, "content": "output"} for call in use.calls]
        model.ask(replace(first, tools=TOOLS, messages=(*first.messages, turn, *results)))
    kind = official(api)[0]
    assert [sent for sent in endpoint.requests if not fits(sent, kind)] == []
    prompt = "input" if api == "responses" else "messages"
    assert not fits({**endpoint.requests[0], prompt: [{"role": "user", "content": "x", "native": []}]}, kind)


@pytest.mark.parametrize("api", PATHS)
def test_the_test_endpoints_replies_and_events_fit(api):
    _, reply_type, event_type = official(api)
    event_adapter = pydantic.TypeAdapter(event_type)
    for step in STEPS:
        with Endpoint(step) as endpoint, httpx.HTTPTransport() as transport:
            client, url = httpx.Client(transport=transport), f"{endpoint.url}/{PATHS[api]}"
            reply_type.model_validate(client.post(url, json={"model": "m"}).json())
            stream = client.post(url, json={"model": "m", "stream": True}).text
        data = [line.removeprefix("data: ") for line in stream.splitlines() if line.startswith("data: {")]
        assert len([event_adapter.validate_python(json.loads(each)) for each in data]) > 3


def test_the_official_finish_reasons_are_known():
    from anthropic.types import StopReason
    from openai.types.chat.chat_completion import Choice
    from openai.types.responses import ResponseStatus

    kinds = (StopReason, ResponseStatus, Choice.model_fields["finish_reason"].annotation)
    words = [word for kind in kinds for word in typing.get_args(kind)]
    assert len(words) > 15
    assert [word for word in words if meaning(word) is FinishReason.UNKNOWN] == []
