"""Tool calls on the three APIs: reading them, and handing the turn back."""

import json
from dataclasses import replace

import pytest

from runner.errors import ModelFault
from runner.models.model import Tool
from tests.support.endpoint import Endpoint, Step, events
from tests.support.models import KEY, opened, request

TOOLS = (Tool("bash", "Runs it.", {"type": "object", "properties": {"command": {"type": "string"}}}),)


def two_turns(step, api="chat", stream=True):
    """The first reply, and the request that answers its calls."""
    toml = f"[models.m]\napi = '{api}'\nstream = {str(stream).lower()}"
    with Endpoint([step, "Done."]) as endpoint, opened(url=endpoint.url, toml=toml) as model:
        first = replace(request(), tools=TOOLS)
        reply = model.ask(first)
        turn = {"role": "assistant", "content": reply.text, "native": reply.tool_use.native}
        turn |= {"tool_calls": [call.to_chat() for call in reply.calls]} if reply.calls else {}
        results = [{"role": "tool", "tool_call_id": call.id, "content": "output"} for call in reply.tool_use.calls]
        assert model.ask(replace(first, messages=(*first.messages, turn, *results))).tool_use.calls == ()
    return reply, endpoint.requests[1]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("api", ["chat", "messages", "responses"])
def test_calls_are_read_and_go_back_with_their_reasoning_and_results(api, stream):
    reply, sent = two_turns(Step("Looking.", bash=["ls", "cat é"], thinking="Hm, well."), api, stream)
    one, two = calls = reply.tool_use.calls
    assert [(call.name, json.loads(call.arguments)["command"]) for call in calls] == [("bash", "ls"), ("bash", "cat é")]
    assert (reply.text, reply.tool_use.reasoning, reply.cut_off) == ("Looking.", "Hm, well.", False)
    if api == "chat":
        _, turn, *results = sent["messages"]
        assert sent["tools"][0]["function"]["name"] == "bash"
        assert (turn["content"], turn["reasoning_content"]) == ("Looking.", "Hm, well.")
        assert [call["id"] for call in turn["tool_calls"]] == [each["tool_call_id"] for each in results]
    elif api == "messages":
        _, turn, results = sent["messages"]
        assert sent["tools"][0]["input_schema"] == TOOLS[0].parameters
        assert turn["content"][0] == {"type": "thinking", "thinking": "Hm, well.", "signature": "signed"}
        assert turn["content"][2] == {"type": "tool_use", "id": one.id, "name": "bash", "input": {"command": "ls"}}
        assert [block["tool_use_id"] for block in results["content"]] == [one.id, two.id]
    else:
        kinds = ["reasoning", "message", *["function_call"] * 2, *["function_call_output"] * 2]
        assert [item["type"] for item in sent["input"][1:]] == kinds
        assert sent["input"][1]["encrypted_content"] == "signed" and sent["include"] == ["reasoning.encrypted_content"]


@pytest.mark.parametrize("api", ["chat", "messages", "responses"])
def test_arguments_that_are_not_json_are_kept_for_the_agent_and_not_sent_back(api):
    reply, sent = two_turns(Step(bash={"arguments": '{"command": "broken'}), api)
    assert reply.tool_use.calls[0].arguments == '{"command": "broken'
    assert "broken" not in json.dumps(sent)


def streamed(*deltas):
    end = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}
    return Step(chunks=events(*({"choices": [{"delta": delta}]} for delta in deltas), end, "[DONE]"))


@pytest.mark.parametrize("marks", [({"index": 0, "id": "a"}, {"index": 0, "id": "b"}), ({}, {})])
def test_calls_with_one_index_or_with_no_id_are_still_told_apart(marks):
    calls = [{**mark, "function": {"name": "bash", "arguments": {"command": "ls"}}} for mark in marks]
    reply, _ = two_turns(streamed(*({"tool_calls": [call]} for call in calls)))
    assert [call.arguments for call in reply.tool_use.calls] == ['{"command": "ls"}'] * 2
    assert len({call.id for call in reply.tool_use.calls}) == 2


def test_the_signatures_of_gemini_and_openrouter_go_back():
    signed = {"google": {"thought_signature": "g"}}
    call = {"index": 0, "id": "a", "function": {"name": "bash", "arguments": "{}"}, "extra_content": signed}
    pieces = [
        {"type": "reasoning.text", "index": 0, **more} for more in ({"text": "a"}, {"text": "b", "signature": "s"})
    ]
    _, sent = two_turns(streamed(*({"reasoning_details": [piece]} for piece in pieces), {"tool_calls": [call]}))
    turn = sent["messages"][1]
    assert turn["reasoning_details"] == [{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]
    assert turn["tool_calls"][0]["extra_content"] == signed


def test_an_echoed_key_is_masked_in_a_call():
    reply, _ = two_turns(Step(bash=f"echo {KEY}", thinking=KEY))
    assert KEY not in repr(reply) and "echo [key]" in reply.tool_use.calls[0].arguments


def test_a_server_with_no_tool_calls_stops_the_run_and_says_so():
    step = Step(status=400, body={"error": {"message": "registry.ollama.ai/library/gemma:2b does not support tools"}})
    with pytest.raises(ModelFault, match=r"makes no tool calls.*without --agent") as raised:
        two_turns(step)
    assert raised.value.fatal
