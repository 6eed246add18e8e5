import subprocess
import sys

import pytest

from runner.errors import InputError
from runner.models.resolve import ModelOptions, is_free, open_models
from runner.models.settings import model_settings
from tests.support.endpoint import Endpoint
from tests.support.models import KEY, opened, request, workspace

URL = "http://a.invalid/v1"
KEYS = {name: name.lower() for name in ("EVAL_API_KEY", "MODEL_API_KEY", "MODEL_KEY", "OPENAI_API_KEY", "OWN")}
URLS = ["EVAL_BASE_URL", "MODEL_BASE_URL", "MODEL_ENDPOINT", "OPENAI_BASE_URL"]
ENDPOINT = f'[endpoint]\nbase_url = "{URL}"\nkey_env = "OWN"\n'


def settings(toml="", environ=None, **options):
    return model_settings("m", ModelOptions(**options), workspace(toml).settings, environ or {})


@pytest.mark.parametrize("first", range(5))
def test_the_first_url_that_is_set_wins_and_takes_only_its_own_key(first):
    environ = dict.fromkeys(URLS[:first], " ") | dict.fromkeys(URLS[first:], URL) | KEYS
    own = list(KEYS)[first]
    assert settings(ENDPOINT, environ).endpoint.key == KEYS[own]
    if first < 4:
        assert settings(ENDPOINT, environ | {own: ""}).endpoint.key is None


def test_the_flag_beats_the_environment_and_takes_eval_api_key_alone():
    environ = dict.fromkeys(URLS, "http://b.invalid") | KEYS
    assert settings(ENDPOINT, environ, base_url=URL).endpoint.shown == URL
    assert settings(ENDPOINT, environ, base_url=URL).endpoint.key == "eval_api_key"
    assert settings(ENDPOINT, environ | {"EVAL_API_KEY": ""}, base_url=URL).endpoint.key is None


def test_a_model_with_its_own_url_keeps_it_and_gets_no_other_key():
    endpoint = settings(f'{ENDPOINT}[models.m]\nbase_url = "http://b.invalid"', KEYS, base_url=URL).endpoint
    assert (endpoint.shown, endpoint.key) == ("http://b.invalid", None)


@pytest.mark.parametrize(
    ("variable", "given", "posted", "api"),
    [
        ("EVAL_BASE_URL", "http://a.invalid", "http://a.invalid/chat/completions", "chat"),
        ("EVAL_BASE_URL", f" {URL}/\n", f"{URL}/chat/completions", "chat"),
        ("EVAL_BASE_URL", f"{URL}/chat/completions", f"{URL}/chat/completions", "chat"),
        ("EVAL_BASE_URL", f"{URL}?api-version=1", f"{URL}/chat/completions?api-version=1", "chat"),
        ("EVAL_BASE_URL", f"{URL}/responses", f"{URL}/responses", "responses"),
        ("EVAL_BASE_URL", "https://api.anthropic.com", "https://api.anthropic.com/v1/messages", "messages"),
        ("MODEL_ENDPOINT", f"{URL}/generate/", f"{URL}/generate/", "chat"),
        ("MODEL_ENDPOINT", "http://a.invalid/", "http://a.invalid/", "chat"),
        ("MODEL_ENDPOINT", f"{URL}/messages", f"{URL}/messages", "messages"),
    ],
)
def test_the_url_gives_the_path_and_the_api(variable, given, posted, api):
    endpoint = settings(environ={variable: given}).endpoint
    assert (endpoint.url, endpoint.api) == (posted, api)


def test_a_flag_beats_the_models_table_which_beats_run_which_beats_the_default():
    toml = (
        "[run]\njobs = 3\ntemperature = 1\nseed = 1\nmax_tokens = 1\nretries = 1\n[models.m]\nseed = 0\nmax_tokens = 2"
    )
    chosen = settings(toml, base_url=URL, max_tokens=3, retries=0)
    assert chosen.sampling == {"temperature": 1, "seed": 0, "max_tokens": 3}
    assert (chosen.retries, chosen.timeout) == (0, 600)


def test_blanks_round_a_key_are_stripped_and_no_key_sends_no_header():
    with Endpoint("fix") as endpoint:
        for key in (f" {KEY}\r\n", ""):
            with opened("org/name:7b", url=endpoint.url, environ={"EVAL_API_KEY": key}) as model:
                model.ask(request())
    assert [sent.headers.get("authorization") for sent in endpoint.requests] == [f"Bearer {KEY}", None]
    assert endpoint.requests[0]["model"] == model.name == "org/name:7b"


def test_a_label_stands_for_its_id():
    with Endpoint("fix") as endpoint:
        environ = {"MODEL_BASE_URL": endpoint.url}
        with open_models(["Candidate"], ModelOptions(), workspace(), [], environ, {"Candidate": "id-1"}) as (model,):
            model.ask(request())
    assert (model.name, endpoint.requests[0]["model"]) == ("Candidate", "id-1")
    assert not is_free(model)
    assert not model.priced


OWN = f'[models.m]\nbase_url = "{URL}"\n'
BAD = {
    "no-endpoint": ("", {}, "no endpoint.*set EVAL_BASE_URL"),
    "a-key-alone": ("", {"OPENAI_API_KEY": KEY}, "no endpoint"),
    **{
        f"url-{at}": ("", {"MODEL_BASE_URL": url}, "MODEL_BASE_URL")
        for at, url in enumerate(
            [
                "a.invalid:80",
                "ftp://a.invalid",
                "http://",
                "http://[",
                f"http://me:{KEY}",
                "http://a b",
                "http://a..b",
                "http://a.invalid:99999",
                "http://999.0.0.1",
            ]
        )
    },
    "key-of-two-lines": ("", {"EVAL_BASE_URL": URL, "EVAL_API_KEY": f"{KEY}\nx"}, "EVAL_API_KEY holds a line break"),
    "key-not-ascii": ("", {"EVAL_BASE_URL": URL, "EVAL_API_KEY": f"“{KEY}”"}, "cannot go in a header"),
    "key-unset": (ENDPOINT, {}, '"endpoint.key_env" names OWN, which is not set'),
    "key-with-no-url": ('endpoint.key_env = "OWN"', KEYS, r'\[endpoint\] has no "base_url"'),
    "key-for-another-url": ('models.m.key_env = "OWN"', KEYS | {"EVAL_BASE_URL": URL}, "would go to EVAL_BASE_URL"),
    "header-for-another-url": ('models.m.headers.a = "${OWN}"', KEYS | {"EVAL_BASE_URL": URL}, "would go to"),
    "key-in-a-model": (f'{OWN}api_key = "{KEY}"', {}, "key_env"),
    "key-in-an-unused-model": (f'{OWN}[models.other]\nkey = "{KEY}"', {}, "key_env"),
    "key-in-the-endpoint": (f'endpoint.api_key = "{KEY}"', {}, "key_env"),
    "key-as-a-variable": (f'{OWN}key_env = "{KEY}"', {}, "never the key"),
    "key-like-a-variable": (f'{OWN}key_env = "gsk_0123456789abcdefghij"', {}, "seems to hold a key"),
    "key-in-a-header": (f'{OWN}headers.Authorization = "Bearer {KEY}"', {}, "would put a key"),
    "key-in-the-body": (f'{OWN}body.api_key = "{KEY}"', {}, "would put a key"),
    "header-variable-unset": (f'{OWN}headers.a = "${{TEAM}}"', {}, "TEAM, which is not set"),
    "header-of-two-lines": (f'{OWN}headers.a = "1\\n2"', {}, "one line of ASCII"),
    "header-name": (f'{OWN}headers."a b" = "1"', {}, "not a header"),
    "misspelt-key": (f"{OWN}temprature = 1", {}, 'did you mean "temperature"'),
    "unknown-api": (f'{OWN}api = "soap"', {}, '"chat" or "messages" or "responses"'),
    "dotted-name": ('[models.gpt-4.1]\nid = "x"', {}, r'write \[models."gpt-4.1"\]'),
    "built-in-name": ('[models.reference]\nid = "x"', {}, "built-in"),
    "half-the-prices": (f"{OWN}prices.input = 1", {}, 'needs "input" and "output"'),
    "body-takes-over": (f"{OWN}body.messages = []", {}, "is set by scar"),
    "date-in-the-body": (f"{OWN}body.day = 2026-01-01", {}, "JSON"),
    "no-concurrency": (f"{OWN}concurrency = 0", {}, "from 1 up"),
    "bad-proxy": (OWN, {"HTTP_PROXY": "ftp://x"}, "HTTP_PROXY"),
}


@pytest.mark.parametrize(("toml", "environ", "message"), BAD.values(), ids=BAD)
def test_bad_input_gets_one_line_that_never_shows_the_key(toml, environ, message):
    with pytest.raises(InputError, match=message) as caught, opened(toml=toml, environ=environ):
        pass
    assert "0123456789" not in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("names", "message"),
    [([], "pass -m MODEL"), ([""], "empty"), (["reference"] * 2, "twice"), (["referense"], 'did you mean "reference"')],
)
def test_bad_names_are_refused(names, message):
    with pytest.raises(InputError, match=message), open_models(names, ModelOptions(), workspace(), [], {}):
        pass


def test_httpx_is_not_loaded_until_an_endpoint_is_used():
    code = "import sys, runner.models.resolve; sys.exit('httpx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
