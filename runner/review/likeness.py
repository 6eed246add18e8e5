"""How much a passing patch resembles those that its case knows to be right."""

import re
from collections import Counter

from runner.cases.case import CodingCase
from runner.results.row import Row
from runner.review.keeping import known_as, right_patches

_TOKEN = re.compile(r"\w+|\S")


def likeness(row: Row, case: CodingCase) -> float | None:
    """The share of changed tokens in common with the nearest right patch. None if the row's patch is one of those."""
    right = right_patches(case)
    if known_as(row, case) in right:
        return None
    own = _changed_tokens(row.patch or "")
    return max((_overlap(own, _changed_tokens(patch)) for patch in right.values()), default=0.0)


def _changed_tokens(patch: str) -> Counter[tuple[str, str]]:
    """Counts the tokens that a patch changes, each with its sign. One that is removed and added again is no change."""
    removed, added = Counter[str](), Counter[str]()
    for line in patch.split("\n"):
        if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- ")):
            side = added if line[0] == "+" else removed
            side.update(_TOKEN.findall(line[1:]))
    changes = {"-": removed - added, "+": added - removed}
    return Counter({(sign, token): count for sign, tokens in changes.items() for token, count in tokens.items()})


def _overlap(one: Counter[tuple[str, str]], other: Counter[tuple[str, str]]) -> float:
    total = one.total() + other.total()
    return 2 * (one & other).total() / total if total else 0.0
