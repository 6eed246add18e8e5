"""The static check of what must not leave the author's hands: secrets, and a skeleton's placeholders."""

from collections.abc import Iterable, Iterator

from runner.cases.case import Case
from runner.cases.placeholders import MARK, MEND, placeholders
from runner.cases.secrets import FoundSecret, SecretPolicy, kept_secrets, sent_secrets
from runner.check.finding import Finding, Level
from runner.text import counted
from runner.workspace import Workspace


def fit_to_share(case: Case) -> Iterator[Finding]:
    for place in placeholders(case):
        yield Finding(Level.UNSOUND, "placeholder", f"{place}: this is still a placeholder", MEND)
    if MARK in (case.origin or ""):
        yield Finding(Level.WARNING, "placeholder", "origin.md still has placeholders", MEND)
    # The current workspace's list, as `scar run` goes by, wherever the case itself lies.
    policy = SecretPolicy.of(Workspace.find())
    yield from _findings(sent_secrets(case, policy), Level.UNSOUND, "secret-in-prompt", "it would be sent")
    yield from _findings(kept_secrets(case, policy), Level.WARNING, "secret-in-case", "it is not sent, but is kept")


def _findings(occurrences: Iterable[FoundSecret], level: Level, rule: str, fate: str) -> Iterator[Finding]:
    """A finding for each secret in each file, however often it stands there."""
    alike: dict[tuple[str, str], list[FoundSecret]] = {}
    for found in occurrences:
        alike.setdefault((found.place.rstrip("0123456789"), found.secret.id), []).append(found)
    for first, *more in alike.values():
        again = f", and {counted(len(more), 'more time')} in this file" if more else ""
        yield Finding(level, rule, f"{first}{again}; {fate}", first.mend)
