"""Finds the secrets in one text."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from runner.cases.secrets.context import KEY_LINE, PRIVATE_KEY, named_secrets, passwords_in_urls, private_keys
from runner.cases.secrets.policy import SecretPolicy
from runner.cases.secrets.providers import provider_keys
from runner.text import lossy_bytes

DENIED = "a text on the deny-list"
SECRET_FILE = "a file that is named as one for secrets"

_FINDERS = (private_keys, provider_keys, passwords_in_urls, named_secrets)
"""Where two find the same text, the earlier names it."""
_PRAGMA = r"allowlist[ -]secret|gitleaks:allow"
_PRAGMA_REACH = 300


@dataclass(frozen=True)
class Secret:
    kind: str
    value: str = field(repr=False)
    start: int
    line: int

    @property
    def id(self) -> str:
        """A short hash that stands for the secret in scar.toml, where the text itself should not."""
        essence = "".join(re.findall(KEY_LINE, self.value)) if self.kind == PRIVATE_KEY else self.value
        return hashlib.sha256(lossy_bytes(essence)).hexdigest()[:10]

    @property
    def glimpse(self) -> str:
        """The start of the secret, a quarter at most: enough to know it again on its line."""
        if self.kind in (PRIVATE_KEY, SECRET_FILE):
            return ""
        return self.value[: min(4, len(self.value) // 4)] + "…"


def secrets_in(text: str, policy: SecretPolicy) -> list[Secret]:
    """The secrets in the text, in order, less those that are allowed."""
    secrets: list[Secret] = []
    line, counted_to, covered_to = 1, 0, 0
    for kind, start, end in sorted(_spans(text, policy), key=lambda span: (span[1], -span[2])):
        line, counted_to = line + text.count("\n", counted_to, start), start
        secret = Secret(kind, text[start:end], start, line)
        if end > covered_to and secret.value not in policy.allow and secret.id not in policy.allow:
            secrets.append(secret)
            covered_to = end
    return secrets


def _spans(text: str, policy: SecretPolicy) -> Iterator[tuple[str, int, int]]:
    for finder in _FINDERS:
        yield from (span for span in finder(text) if not _waved_through(text, span[1], span[2]))
    # A comment that came with the code does not outrank the workspace's own list.
    for pattern in policy.deny:
        yield from ((DENIED, *found.span()) for found in pattern.finditer(text) if found[0])


def _waved_through(text: str, start: int, end: int) -> bool:
    """Whether a comment allows the secret: one that detect-secrets or gitleaks knows, as a project may have already."""
    *above, before = text[max(0, start - _PRAGMA_REACH) : start].split("\n")
    after = (text[at : at + _PRAGMA_REACH].partition("\n")[0] for at in (start, end))
    on_its_line = re.search(_PRAGMA, " ".join([before, *after]))
    return bool(on_its_line or (above and "allowlist nextline secret" in above[-1]))
