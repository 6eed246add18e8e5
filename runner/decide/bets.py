"""Evidence that the candidate is worse, as e-values: what a stake of 1 has grown to. See docs/reference/deciding.md.

Each depends on counts alone, so the order in which verdicts arrive cannot matter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

CASE_STAKES = (0.6, 0.95)
GROUP_STAKES = (0.4, 0.7)
"""Shares of its wealth that a bettor puts on each pair. A bet is the mean of one bettor for each."""

_DROPS = ((0.99, 0.01), (0.95, 0.15), (0.95, 0.5))
"""The baseline's and the candidate's pass rates, in the regressions that `unpaired_evidence` looks for."""
_MOST_LOG = 200
"""Keeps evidence finite. To lower it is always safe."""


@dataclass(frozen=True, slots=True)
class Counts:
    """A case's verdicts so far."""

    old_passed: int = 0
    old_tries: int = 0
    new_passed: int = 0
    new_tries: int = 0
    worse: int = 0
    """Pairs in which only the baseline passed."""
    better: int = 0
    """Pairs in which only the candidate passed."""

    def after(self, old: bool | None, new: bool) -> "Counts":
        """The counts with one more round. `old` is None where a stored baseline has no try left."""
        if old is None:
            return Counts(
                self.old_passed, self.old_tries, self.new_passed + new, self.new_tries + 1, self.worse, self.better
            )
        return Counts(
            old_passed=self.old_passed + old,
            old_tries=self.old_tries + 1,
            new_passed=self.new_passed + new,
            new_tries=self.new_tries + 1,
            worse=self.worse + (old and not new),
            better=self.better + (new and not old),
        )

    @property
    def drop(self) -> float:
        """The baseline's share of passes, less the candidate's."""
        if not self.old_tries:
            return 0
        return self.old_passed / self.old_tries - self.new_passed / self.new_tries


@cache
def paired_evidence(worse: int, better: int, stakes: tuple[float, ...]) -> float:
    return _mean_of_logs([worse * math.log1p(stake) + better * math.log1p(-stake) for stake in stakes])


@cache
def unpaired_evidence(counts: Counts) -> float:
    """How much better a drop explains the verdicts than the best account in which the candidate is no worse.

    Each verdict enters once, so a stored baseline's few tries weigh as few, however often the candidate is asked.
    """

    def log_likelihood(old_rate: float, new_rate: float) -> float:
        of_old = _log_chance(counts.old_passed, counts.old_tries, old_rate)
        return of_old + _log_chance(counts.new_passed, counts.new_tries, new_rate)

    if counts.drop <= 0:
        return 0
    shared_rate = (counts.old_passed + counts.new_passed) / (counts.old_tries + counts.new_tries)
    no_worse = log_likelihood(shared_rate, shared_rate)
    return _mean_of_logs([log_likelihood(*rates) - no_worse for rates in _DROPS])


def _log_chance(passed: int, tries: int, rate: float) -> float:
    return passed * math.log(rate) + (tries - passed) * math.log1p(-rate)


def _mean_of_logs(logs: Sequence[float]) -> float:
    return sum(math.exp(min(log, _MOST_LOG)) for log in logs) / len(logs)
