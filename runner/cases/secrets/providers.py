"""Keys that are known by their shape.

Each row has clues, plain texts of which every such key holds one. Its pattern is tried only on a word with a clue.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from runner.cases.secrets.plausible import is_idle_token, is_made_up, is_stand_in


@dataclass(frozen=True)
class Provider:
    kind: str
    clues: tuple[str, ...]
    pattern: str
    harmless: Callable[[str], bool] = is_stand_in


PROVIDERS = (
    Provider("an AWS access key", ("AKIA", "ASIA", "ABIA"), r"A(?:KI|SI|BI)A[A-Z0-9]{16}"),
    Provider("an Azure storage key", ("AccountKey=",), r"AccountKey=[A-Za-z0-9+/=]{88}"),
    Provider("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_\w{36}"),
    Provider("a GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-", "gloas-"), r"gl(?:pat|dt|rt|ptt|oas)-[\w-]{20,}"),
    Provider("a Mailchimp key", ("-us1", "-us2"), r"[a-z0-9]{32}-us\d\d?"),
    Provider("an OpenAI key", ("T3BlbkFJ",), r"sk-[\w-]{20,}T3BlbkFJ[\w-]{20}"),
    Provider("a PyPI token", ("pypi-AgE",), r"pypi-AgE[\w-]{80,}"),
    Provider("a SendGrid key", ("SG.",), r"SG\.[\w-]{22}\.[\w-]{43}"),
    Provider("a Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xoxr-"), r"xox[bpasr]-(?:\d+-)+[A-Za-z0-9]{8,}"),
    Provider("a Slack token", ("hooks.slack.com",), r"https://hooks\.slack\.com/services/T\w+/B\w+/\w+"),
    Provider("a Square secret", ("sq0csp-",), r"sq0csp-[\w-]{43}"),
    Provider("a Stripe key", ("k_live_",), r"[sr]k_live_[A-Za-z0-9]{24}"),
    Provider("a Telegram bot token", (":AA",), r"\d{8,10}:AA[\w-]{33}"),
    Provider("a JSON web token", (".eyJ",), r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+", harmless=is_idle_token),
    Provider("an Anthropic key", ("sk-ant-",), r"sk-ant-[a-z]+\d\d-[\w-]{32,}"),
    Provider("an OpenRouter key", ("sk-or-",), r"sk-or-v1-[0-9a-f]{64}"),
    Provider(
        "a model provider's key",
        ("sk-",),
        r"sk-(?:(?:proj|svcacct|admin)-[\w-]{32,}|[A-Za-z0-9]{32,})",
        harmless=is_made_up,
    ),
    Provider("a Google API key", ("AIza",), r"AIza[\w-]{35}"),
    Provider("a Google OAuth secret", ("GOCSPX-", "ya29."), r"GOCSPX-[\w-]{28}|ya29\.[\w-]{50,}"),
    Provider("a GitHub token", ("github_pat_",), r"github_pat_\w{60,}"),
    Provider("a Hugging Face token", ("hf_",), r"hf_(?=[a-z]*[A-Z])[A-Za-z0-9]{34}\b"),
    Provider("a Groq key", ("gsk_",), r"gsk_[A-Za-z0-9]{48,}"),
    Provider("an xAI key", ("xai-",), r"xai-[A-Za-z0-9]{60,}"),
    Provider("an npm token", ("npm_",), r"npm_[A-Za-z0-9]{36}\b"),
    Provider("a Stripe webhook secret", ("whsec_",), r"whsec_[A-Za-z0-9]{32,}"),
    Provider("a DigitalOcean token", ("dop_v1_",), r"dop_v1_[0-9a-f]{64}"),
    Provider("a Docker Hub token", ("dckr_pat_",), r"dckr_pat_[\w-]{27,}"),
    Provider("a Shopify token", ("shpat_", "shpss_"), r"shp(?:at|ss)_[0-9a-f]{32}"),
    Provider("a Vault token", ("hvs.",), r"hvs\.[\w-]{24,}"),
)

_SHORTEST = 20
_BEFORE, _AFTER = 400, 4000
"""How far a key may reach to each side of its clue. These keep the work linear, whatever the text."""
_WORD = re.compile(r"[\w.:/+=-]*", re.ASCII)
_REST = re.compile(r"[\w-]*", re.ASCII)
_IN_A_BLOB = re.compile(r"(?:[A-Za-z0-9+/]{40}|(?<![\\%])(?<!%\w)[A-Za-z0-9])\Z")
"""What stands before a key's shape that has come about by chance. An escape, as in `\\n` or `%3D`, does not count."""


def provider_keys(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each key that has a provider's shape."""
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
    for found in re.compile(provider.pattern, re.ASCII).finditer(text, start, end):
        # Providers lengthen their keys, and a pattern that stops short would leave the tail in place.
        first, last = found.start(), found.end() + _length(_REST, text[found.end() : end])
        if _IN_A_BLOB.search(text, max(0, first - 40), first) and not text.endswith("bot", 0, first):
            continue
        if not provider.harmless(text[first:last]):
            yield provider.kind, first, last
