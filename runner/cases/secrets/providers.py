"""Keys that are known by their shape. detect-secrets has most of the patterns; this table adds those it lacks.

Importing that library costs more than all else that a small run does before its first request. So each row has clues,
plain texts of which every such key holds one, and the library is loaded only for a long word with a clue in it.
"""

import importlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from runner.cases.secrets.plausible import is_idle_token, is_made_up, is_stand_in


@dataclass(frozen=True)
class Provider:
    kind: str
    clues: tuple[str, ...]
    plugin: str = ""
    """A detector of the library, as MODULE.CLASS."""
    pattern: str = ""
    harmless: Callable[[str], bool] = is_stand_in


PROVIDERS = (
    Provider("an AWS access key", ("AKIA", "ASIA", "ABIA"), "aws.AWSKeyDetector"),
    Provider("an Azure storage key", ("AccountKey=",), "azure_storage_key.AzureStorageKeyDetector"),
    Provider("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), "github_token.GitHubTokenDetector"),
    Provider("a GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-", "gloas-"), "gitlab_token.GitLabTokenDetector"),
    Provider("a Mailchimp key", ("-us1", "-us2"), "mailchimp.MailchimpDetector"),
    Provider("an OpenAI key", ("T3BlbkFJ",), "openai.OpenAIDetector"),
    Provider("a PyPI token", ("pypi-AgE",), "pypi_token.PypiTokenDetector"),
    Provider("a SendGrid key", ("SG.",), "sendgrid.SendGridDetector"),
    Provider("a Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-", "hooks.slack.com"), "slack.SlackDetector"),
    Provider("a Square secret", ("sq0csp-",), "square_oauth.SquareOAuthDetector"),
    Provider("a Stripe key", ("k_live_",), "stripe.StripeDetector"),
    Provider("a Telegram bot token", (":AA",), "telegram_token.TelegramBotTokenDetector"),
    Provider("a JSON web token", (".eyJ",), pattern=r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+", harmless=is_idle_token),
    Provider("an Anthropic key", ("sk-ant-",), pattern=r"sk-ant-[a-z]+\d\d-[\w-]{32,}"),
    Provider("an OpenRouter key", ("sk-or-",), pattern=r"sk-or-v1-[0-9a-f]{64}"),
    Provider(
        "a model provider's key",
        ("sk-",),
        pattern=r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{32,})",
        harmless=is_made_up,
    ),
    Provider("a Google API key", ("AIza",), pattern=r"AIza[\w-]{35}"),
    Provider("a Google OAuth secret", ("GOCSPX-", "ya29."), pattern=r"GOCSPX-[\w-]{28}|ya29\.[\w-]{50,}"),
    Provider("a GitHub token", ("github_pat_",), pattern=r"github_pat_\w{60,}"),
    Provider("a Hugging Face token", ("hf_",), pattern=r"hf_(?=[a-z]*[A-Z])[A-Za-z0-9]{34}\b"),
    Provider("a Groq key", ("gsk_",), pattern=r"gsk_[A-Za-z0-9]{48,}"),
    Provider("an xAI key", ("xai-",), pattern=r"xai-[A-Za-z0-9]{60,}"),
    Provider("an npm token", ("npm_",), pattern=r"npm_[A-Za-z0-9]{36}\b"),
    Provider("a Stripe webhook secret", ("whsec_",), pattern=r"whsec_[A-Za-z0-9]{32,}"),
    Provider("a DigitalOcean token", ("dop_v1_",), pattern=r"dop_v1_[0-9a-f]{64}"),
    Provider("a Docker Hub token", ("dckr_pat_",), pattern=r"dckr_pat_[\w-]{27,}"),
    Provider("a Shopify token", ("shpat_", "shpss_"), pattern=r"shp(?:at|ss)_[0-9a-f]{32}"),
    Provider("a Vault token", ("hvs.",), pattern=r"hvs\.[\w-]{24,}"),
)

_SHORTEST = 20
_BEFORE, _AFTER = 400, 4000
"""How far a key may reach to each side of its clue. These keep the work linear, whatever the text."""
_WORD = re.compile(r"[\w.:/+=-]*", re.ASCII)
_REST = re.compile(r"[\w-]*", re.ASCII)
_IN_A_BLOB = re.compile(r"(?:[A-Za-z0-9+/]{40}|(?<![\\%])(?<!%\w)[A-Za-z0-9])\Z")
"""What stands before a key's shape that has come about by chance. An escape, as in `\\n` or `%3D`, does not count."""


def provider_keys(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each."""
    for provider in PROVIDERS:
        for clue in provider.clues:
            at = text.find(clue)
            while at >= 0:
                start = at - _length(_WORD, text[max(0, at - _BEFORE) : at][::-1])
                end = at + _length(_WORD, text[at : at + _AFTER])
                if end - start >= _SHORTEST:
                    yield from _keys_between(provider, text, start, end)
                at = text.find(clue, end)


def _length(pattern: re.Pattern[str], text: str) -> int:
    found = pattern.match(text)
    return found.end() if found else 0


def _keys_between(provider: Provider, text: str, start: int, end: int) -> Iterator[tuple[str, int, int]]:
    parts = re.findall(r"[\w+/-]{20,}", text[start:end])
    if provider.plugin and all(map(is_stand_in, parts)) and "hooks.slack" not in text[start:end]:
        return
    for pattern in _patterns(provider):
        for found in pattern.finditer(text, start, end):
            # Providers lengthen their keys, and a pattern that stops short would leave the tail in place.
            first, last = found.start(), found.end() + _length(_REST, text[found.end() : end])
            if _IN_A_BLOB.search(text, max(0, first - 40), first) and not text.endswith("bot", 0, first):
                continue
            if not provider.harmless(text[first:last]):
                yield provider.kind, first, last


@cache
def _patterns(provider: Provider) -> tuple[re.Pattern[str], ...]:
    """Only a detector's patterns are taken. Its `verify`, which would send the key to its provider, is never called."""
    if provider.pattern:
        return (re.compile(provider.pattern, re.ASCII),)
    module, name = provider.plugin.split(".")
    patterns = getattr(importlib.import_module(f"detect_secrets.plugins.{module}"), name).denylist
    return tuple(re.compile(pattern.pattern.strip("^$"), pattern.flags) for pattern in patterns)
