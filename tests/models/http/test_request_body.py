import json

import pytest

from runner.models.http.request_body import HOSTS, RequestBody
from runner.models.settings import ModelOptions, model_settings
from tests.support.endpoint import Endpoint, Step
from tests.support.models import ask, fault, opened, request, workspace


def rejecting(field, body, status=400):
    return lambda sent: Step(status=status, body=body) if field in sent else "fix"


def error(message, **fields):
    return {"error": {"message": message, **fields}}


REJECTIONS = {
    "by-param": ("temperature", error("Only the default (1) is supported.", param="temperature")),
    "in-words": ("temperature", error("`temperature` is deprecated for this model.")),
    "the-first-named": ("temperature", error("Temperature needs reasoning_effort to be none.")),
    "in-an-array": ("seed", [error('Invalid JSON payload received. Unknown name "seed"')]),
    "by-location": ("seed", {"detail": [{"loc": ["body", "seed"], "msg": "extra", "input": {"temperature": 0}}]}),
    "relayed": ("seed", error("Provider returned error", metadata={"raw": "no seed here"})),
    "stream-options": ("stream_options", error("Unrecognized request argument supplied: stream_options")),
    "streaming": ("stream", error("Streaming is not available.")),
    "thinking": ("reasoning_effort", error('"m" does not support thinking')),
    "cap-above-the-models-own": ("max_tokens", error("max_tokens is too large: 99.", param="max_tokens")),
}


@pytest.mark.parametrize(("field", "body"), REJECTIONS.values(), ids=REJECTIONS)
def test_a_rejected_field_is_dropped_once_for_the_model_and_recorded(field, body):
    toml = 'models.m.reasoning_effort = "low"'
    sampling = {"temperature": 0, "max_tokens": 99, "seed": 8, "reasoning_effort": "low"}
    sampling.pop(field, None)
    with Endpoint(rejecting(field, body)) as endpoint:
        with opened(url=endpoint.url, toml=toml, seed=7, max_tokens=99, retries=0) as model:
            replies = [model.ask(request()) for _ in range(3)]
        assert len(endpoint.requests) == 4
    chosen = {"max_tokens": 99, "seed": 7, "reasoning_effort": "low"}
    not_applied = {"not_applied": {field: chosen[field]}} if field in chosen else {}
    assert [reply.settings for reply in replies] == [{**sampling, "dropped": [field], **not_applied}] * 3
    assert ("stream_options" in endpoint.requests[-1]) is not field.startswith("stream")


def test_the_cap_takes_its_newer_name_rather_than_be_dropped():
    body = error("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", param="max_tokens")
    with Endpoint(rejecting("max_tokens", body)) as endpoint:
        assert ask(endpoint, max_tokens=99).settings == {"temperature": 0, "max_completion_tokens": 99}


def test_a_cap_that_is_required_is_lowered_to_the_models_own():
    too_many = Step(status=400, body=error("max_tokens: 128000 > 8192, which is the maximum allowed"))
    with Endpoint([too_many, "fix"]) as endpoint:
        assert ask(endpoint, table='api = "messages"').settings["max_tokens"] == 8192


@pytest.mark.parametrize(
    ("message", "table"),
    [
        ("max_tokens must be at least 16", ""),
        ("The maximum context length is 50; lower max_tokens", ""),
        ("top_k cannot be used with this temperature", "body = { top_k = 5 }"),
        ("upstream said no", ""),
    ],
)
def test_what_must_not_be_dropped_is_an_error(message, table):
    with Endpoint([Step(status=400, body=error(message)), "fix"]) as endpoint:
        assert message in str(fault(endpoint, table=table, max_tokens=5))


def test_a_field_that_an_error_only_mentioned_is_still_sent_with_other_prompts():
    def answer(sent):
        return Step(status=400, body=error(f"bad input: {sent.text}")) if "sensor" in sent.text else "fix"

    with Endpoint(answer) as endpoint, opened(url=endpoint.url) as model:
        with pytest.raises(Exception, match="bad input"):
            model.ask(request("Fix the temperature sensor."))
        assert model.ask(request()).settings == {"temperature": 0}


def test_the_seed_is_plus_the_repeats_number():
    with Endpoint("fix") as endpoint, opened(url=endpoint.url, seed=10) as model:
        assert [model.ask(request(repeat=repeat)).settings["seed"] for repeat in (1, 2)] == [11, 12]
    assert [sent["seed"] for sent in endpoint.requests] == [11, 12]


def test_a_models_own_headers_body_and_system_prompt_are_sent_and_only_the_last_two_recorded():
    table = 'system = "Be brief."\nbody = { top_k = 5 }\nheaders = { X-Title = "scar tests" }\ntemperature = false'
    with Endpoint("fix") as endpoint:
        reply = ask(endpoint, table=table)
    (sent,) = endpoint.requests
    assert (sent["top_k"], sent.headers["x-title"], sent.text) == (5, "scar tests", "Be brief.\nFix it.")
    assert "temperature" not in sent
    assert reply.settings.keys() == {"body", "system_hash"}


SERVICES = {
    "api.openai.com": "max_completion_tokens",
    "mine.openai.azure.com": "max_completion_tokens",
    "api.mistral.ai": "random_seed",
    "openrouter.ai": "plugins",
}


@pytest.mark.parametrize(("host", "field"), SERVICES.items())
def test_a_known_service_gets_the_field_that_it_wants(host, field):
    def body(name):
        options = ModelOptions(base_url=f"https://{name}/v1", seed=1, max_tokens=9)
        settings = model_settings("m", options, workspace().settings, {})
        return json.loads(RequestBody.first(settings, request()).encode(request()))

    assert field in body(host)
    assert field not in body(f"{host}.invalid")
    assert len(SERVICES) == len(HOSTS)


@pytest.mark.parametrize("host", ["api.openai.com", "eu.api.openai.com", "mine.openai.azure.com"])
def test_openais_chat_api_is_asked_not_to_store_the_prompt(host):
    settings = model_settings("m", ModelOptions(base_url=f"https://{host}/v1"), workspace().settings, {})
    assert json.loads(RequestBody.first(settings, request()).encode(request()))["store"] is False


@pytest.mark.parametrize(
    ("status", "message", "next_cap"),
    [
        (400, "max_tokens is too large", 32_000),
        (400, "The maximum context length is 40000 tokens, and you requested more output tokens", 128_000),
        (402, "This request requires more credits, or fewer max_tokens.", 128_000),
    ],
)
def test_our_own_cap_is_halved_until_it_fits_and_the_users_is_not(status, message, next_cap):
    def answer(sent):
        return Step(status=status, body=error(message)) if sent["max_tokens"] > 40_000 else "fix"

    with Endpoint(answer) as endpoint, opened(url=endpoint.url, toml='models.m.api = "messages"') as model:
        assert model.ask(request()).settings["max_tokens"] == 32_000
        model.ask(request())
        assert endpoint.requests[3]["max_tokens"] == next_cap
        assert message in str(fault(endpoint, table='api = "messages"', max_tokens=50_000))


def test_only_our_own_temperature_gives_way_to_require_parameters():
    no_provider = error("No endpoints found that can handle the requested parameters.")
    with Endpoint(rejecting("temperature", no_provider, 404)) as endpoint:
        assert ask(endpoint).settings == {"dropped": ["temperature"]}
        assert "require_parameters" in str(fault(endpoint, temperature=0))


@pytest.mark.parametrize(
    ("toml", "chosen", "sent"),
    [
        ("", {}, {"temperature": 0}),
        ("run.temperature = 0", {"temperature": 0}, {"temperature": 0}),
        ("models.m = { temperature = false, top_p = 0.5 }", {"top_p": 0.5}, {"top_p": 0.5}),
    ],
)
def test_the_users_settings_are_told_from_our_defaults(toml, chosen, sent):
    settings = model_settings("m", ModelOptions(base_url="http://localhost/v1"), workspace(toml).settings, {})
    assert (settings.chosen_sampling, settings.sampling) == (chosen, sent)
