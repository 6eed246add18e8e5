"""An agent's own request gets all that one of ours does: retries, stops, dropped settings and a true cost."""

import json

import pytest

from runner.errors import ModelFault
from runner.models.http.relayed import Recording, RelayedRequest, messages_in, tools_in
from tests.support.endpoint import Endpoint, Step, events
from tests.support.models import KEY, opened

HELLO = [{"role": "user", "content": "Go."}]
PRICED = "[models.m]\nprices = { input = 1e6, output = 1e6 }"


def relayed(api="chat", pass_on=None, hold=30, **fields):
    body = {"input" if api == "responses" else "messages": HELLO, **fields}
    parts = {"api": api, "body": body, "headers": {}, "recording": Recording(pass_on, hold), "natives": {}}
    return RelayedRequest("case", messages_in(body), tools=tools_in(body), **parts)


def sent(steps, *requests, toml=""):
    with Endpoint(steps) as endpoint, opened(url=endpoint.url, toml=toml) as model:
        return [model.ask(request) for request in requests][-1], endpoint.requests


def refusal(message):
    return Step(status=400, body={"error": {"message": message}})


def failed(code, **more):
    response = {"status": "failed", "error": {"code": code, "message": "No."}, **more}
    stream = events({"type": "response.created"}, {"type": "response.failed", "response": response})
    return Step(chunks=stream, headers={"Retry-After": "0"})


def test_a_setting_that_is_refused_is_left_out_from_then_on():
    steps = [refusal("`temperature` is deprecated"), refusal("Use 'max_completion_tokens', not max_tokens"), "Yes."]
    reply, requests = sent(steps, *(relayed(temperature=0, max_tokens=cap, top_p=1) for cap in (9, 99)))
    assert requests[-1] == {"model": "m", "messages": HELLO, "top_p": 1, "max_completion_tokens": 99}
    assert len(requests) == 4 and reply.settings == {"dropped": ["temperature"]}


@pytest.mark.parametrize(("asked", "caps"), [(4096, [128_000, 64_000]), (100_000, [100_000, 64_000]), (512, [512])])
def test_the_cap_that_litellm_guesses_gives_way_to_the_models_own(asked, caps):
    def answer(request):
        return "Yes." if request["max_tokens"] <= 64_000 else refusal(f"max_tokens: {request['max_tokens']} > 64000")

    assert [request["max_tokens"] for request in sent(answer, relayed("messages", max_tokens=asked))[1]] == caps


def test_a_rate_limit_inside_a_stream_is_retried_unseen_and_what_it_cost_is_counted():
    request = relayed("responses", stream=True)
    limited = failed("rate_limit_exceeded", usage={"input_tokens": 5, "output_tokens": 2})
    reply, _ = sent([limited, "Yes."], request, toml=PRICED)
    assert (reply.retries, reply.cost) == (1, 467) and "failed" not in request.recording.body


def test_an_empty_quota_inside_a_stream_stops_the_run():
    with pytest.raises(ModelFault, match="no credit") as caught:
        sent(failed("insufficient_quota"), relayed("responses", stream=True))
    assert caught.value.fatal


def test_a_long_stream_is_passed_on_as_it_comes_with_no_key_in_it():
    pieces = []
    request = relayed(pass_on=pieces.append, hold=0, stream=True)
    (first,) = events({"choices": [{"delta": {"content": KEY}}]})
    rest = events({"choices": [{"delta": {}, "finish_reason": "stop"}]}, "[DONE]")
    sent(Step(chunks=[first[:50], first[50:], *rest], pause=0.05), request)
    assert len(pieces) > 1 and b"".join(pieces).decode() == request.recording.body
    assert KEY not in request.recording.body and "[key]" in request.recording.body


def test_a_stream_that_was_passed_on_is_not_begun_again():
    with Endpoint([failed("server_error"), "Yes."]) as endpoint, opened(url=endpoint.url) as model:
        with pytest.raises(ModelFault):
            model.ask(relayed("responses", pass_on=len, hold=0, stream=True))
        assert len(endpoint.requests) == 1


def test_an_agent_that_asked_for_a_stream_gets_one_from_a_server_that_finishes_none():
    request = relayed(stream=True)
    _, requests = sent([Step(chunks=events({"choices": [{"delta": {}}]})), Step("Yes.", bash="ls")], request)
    choice = json.loads(request.recording.body.split("data: ")[1])["choices"][0]
    assert "stream" not in requests[1] and choice["finish_reason"] == "tool_calls"
    assert (choice["delta"]["content"], choice["delta"]["tool_calls"][0]["function"]["name"]) == ("Yes.", "bash")


def test_a_compaction_on_the_server_is_paid_for():
    message = {"type": "message", "input_tokens": 20, "output_tokens": 1}
    usage = {**message, "iterations": [{"type": "compaction", "input_tokens": 180, "output_tokens": 3}, message]}
    body = {"content": [{"type": "text", "text": "Yes."}], "stop_reason": "end_turn", "usage": usage}
    assert sent(Step(body=body), relayed("messages"), toml=PRICED)[0].cost == 204


def test_a_call_of_a_custom_tool_is_a_call():
    item = {"type": "custom_tool_call", "call_id": "c", "name": "exec", "input": "await sh('ls')"}
    (call,) = sent(Step(body={"status": "completed", "output": [item]}), relayed("responses"))[0].calls
    assert (call.id, call.name, call.arguments) == ("c", "exec", "await sh('ls')")
