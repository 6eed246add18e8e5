import base64
import json
import re
import socket
import string

import pytest

from runner.cases.secrets import SecretPolicy, secrets_in
from runner.cases.secrets.providers import PROVIDERS
from runner.errors import InputError
from tests.support.repository import github_token, noise, private_key

UPPER, HEX = string.ascii_uppercase + "234567", "0123456789abcdef"


def web_token(**claims):
    parts = (base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in ({"alg": "HS256"}, claims))
    return ".".join([*(part.rstrip("=") for part in parts), noise(43)])


KEYS = [
    ("an AWS access key", "AK" + "IA" + noise(16, UPPER)),
    ("an Azure storage key", "Account" + "Key=" + noise(86) + "=="),
    ("a GitHub token", github_token()),
    ("a GitHub token", "github" + "_pat_" + noise(22) + "_" + noise(59)),
    ("a GitLab token", "gl" + "pat-" + noise(20)),
    ("a Mailchimp key", noise(32, HEX) + "-us" + "14"),
    ("an OpenAI key", "sk-" + "proj-" + noise(74) + "T3Blb" + "kFJ" + noise(74, seed=1)),
    ("a PyPI token", "pypi-" + "AgEIcHlwaS5vcmc" + noise(90)),
    ("a SendGrid key", "SG" + "." + noise(22) + "." + noise(43)),
    ("a Slack token", "xo" + "xb-" + "-".join([noise(12, string.digits), noise(13, string.digits), noise(24)])),
    ("a Slack token", "https://hooks.sl" + f"ack.com/services/T{noise(8, UPPER)}/B{noise(9, UPPER)}/{noise(24)}"),
    ("a Square secret", "sq0" + "csp-" + noise(43)),
    ("a Stripe key", "sk_" + "live_" + noise(99)),
    ("a Telegram bot token", noise(10, "123456789") + ":A" + "A" + noise(33)),
    ("a JSON web token", web_token(sub="billing-service")),
    ("an Anthropic key", "sk-" + "ant-api03-" + noise(93) + "AA"),
    ("an OpenRouter key", "sk-" + "or-v1-" + noise(64, HEX)),
    ("a model provider's key", "sk" + "-" + noise(48)),
    ("a Google API key", "AI" + "za" + noise(35)),
    ("a Google OAuth secret", "GOC" + "SPX-" + noise(28)),
    ("a Hugging Face token", "hf" + "_" + noise(34, string.ascii_letters)),
    ("a Groq key", "gsk" + "_" + noise(52)),
    ("an xAI key", "xai" + "-" + noise(80)),
    ("an npm token", "npm" + "_" + noise(36)),
    ("a Stripe webhook secret", "whsec" + "_" + noise(32)),
    ("a DigitalOcean token", "dop" + "_v1_" + noise(64, HEX)),
    ("a Docker Hub token", "dckr" + "_pat_" + noise(27)),
    ("a Shopify token", "shp" + "at_" + noise(32, HEX)),
    ("a Vault token", "hvs" + "." + noise(90)),
]


def found(text, policy=None):
    return [(secret.kind, secret.value) for secret in secrets_in(text, policy or SecretPolicy())]


def test_every_provider_has_a_sample():
    assert {kind for kind, _ in KEYS} == {provider.kind for provider in PROVIDERS}


@pytest.mark.parametrize(("kind", "key"), KEYS, ids=[kind for kind, _ in KEYS])
@pytest.mark.parametrize("setting", ['x = "{}"', "{}", "call(1, '{}')", "export X={} # old", r'"first\n{}"'])
def test_a_providers_key_is_found_whole_with_no_network(kind, key, setting, monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it used the network"))
    assert found(setting.format(key)) == [(kind, key)]


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("postgres://billing:{}@db.internal:5432/app", "Tr0ub4dor" + "&3x"),
        ("redis://:{}@localhost", noise(24)),
        ("https://{}@git.internal/app.git", noise(40, HEX)),
        ('API_KEY = "{}"', noise(32, HEX)),
        ("aws_secret_access_key = {}", noise(19) + "/" + noise(20)),
        ('{{"clientSecret": "{}"}}', noise(28)),
        ("DB_PASSWORD={}\n", noise(16)),
        ('password: str = "{}"', "k9#Qz" + "7!mW2$xV4"),
        ('headers = {{"Authorization": "Bearer {}"}}', noise(40)),
    ],
)
def test_a_secret_is_found_by_what_stands_round_it(setting, value):
    assert [text for _, text in found(setting.format(value))] == [value]


@pytest.mark.parametrize("text", [private_key(), private_key("OPENSSH "), json.dumps({"key": private_key("")})])
def test_a_private_key_is_found_however_it_is_quoted(text):
    assert [kind for kind, _ in found(text)] == ["a private key"]


@pytest.mark.parametrize(
    "text",
    [
        'password = "test"',
        'password = "correct-horse-battery"',
        'token = os.environ["GITHUB_TOKEN"]',
        "token = self.session_token_v2_b64",
        'SECRET_KEY = "django-insecure-change-me-0123456789"',
        'api_key = "your-api-key-goes-here-12345"',
        f'sha256 = "{noise(64, HEX)}"',
        f'token = "{noise(40, HEX)}"',
        f'password_hash = "{noise(60)}"',
        f'hashed_password = "{noise(60)}"',
        f'next_page_token = "{noise(40)}"',
        'secret = "3f2b8c1e-9d4a-4b6f-8a57-0c1d2e3f4a5b"',
        f'"integrity": "sha512-{noise(86)}=="',
        f'LOGO = "{noise(300)}AK' + f'IA{noise(16, UPPER)}{noise(200)}"',
        'token = "' + base64.b64encode(b"someone:opensesame now").decode() + '"',
        "AK" + "IAIOSFODNN7EXAMPLE",
        'aws_secret_access_key = "wJalrXUtnFEMI/K7MDENG/bPxRfiCY' + 'EXAMPLEKEY"',
        "gh" + "p_" + "x" * 36,
        "sk_" + "test_" + noise(24),
        "sk-" + "1234567890abcdef" * 3,
        "task-" + noise(40),
        "postgres://user:password@localhost/db",
        "postgres://app:${DB_PASSWORD}@db/app",
        "https://%s:%s@host/",
        "amqp://guest:guest@rabbit:5672",
        "ssh://git@github.com:22/a/b",
        'if line == "-----BEGIN RSA PRIVATE ' + 'KEY-----":\n    parse(line)',
        web_token(sub="1234567890", name="John Doe"),
        web_token(sub="someone", exp=1500000000),
    ],
    ids=lambda text: re.sub(r"\W+", "-", text[:16]),
)
def test_ordinary_code_is_no_alarm(text):
    assert found(text) == []


def test_a_secret_has_its_line_and_never_shows_whole():
    token = github_token()
    (secret,) = secrets_in(f"é\r\n\nkey = '{token}'\n", SecretPolicy())
    assert secret.line == 3
    assert token[4:10] not in f"{secret!r} {secret.glimpse} {secret.id}"


@pytest.mark.parametrize("line", ["{}  # pragma: allowlist secret", "{} // gitleaks:allow"])
def test_a_comment_allows_its_own_line_only(line):
    assert found(f"{line.format(github_token())}\n{github_token(1)}") == [("a GitHub token", github_token(1))]


def test_a_finding_is_allowed_by_its_id_or_its_text():
    (secret,) = secrets_in(github_token(), SecretPolicy())
    for entry in (secret.id, secret.value):
        assert found(f"{github_token()} {github_token(1)}", SecretPolicy(allow=(entry,))) == [
            (secret.kind, github_token(1))
        ]


def test_the_deny_list_takes_text_in_any_case_and_regexes(space):
    space.write("scar.toml", "[secrets]\ndeny = ['Acme (EU)', 're:\\w+\\.corp\\.internal']\n")
    text = "ACME (eu) uses db1.corp.internal  # pragma: allowlist secret\nAcme EU"
    assert [value for _, value in found(text, SecretPolicy.of(space.workspace))] == ["ACME (eu)", "db1.corp.internal"]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("deny = ['']", "so short"),
        ("deny = ['re:(']", "not a regex"),
        ("deny = ['re:x*']", "empty"),
        ("denny = []", "deny"),
    ],
)
def test_a_bad_setting_is_named(space, line, said):
    space.write("scar.toml", f"[secrets]\n{line}\n")
    with pytest.raises(InputError, match=f"scar.toml.*{said}"):
        SecretPolicy.of(space.workspace)
