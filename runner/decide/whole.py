"""The change in pass rate over all the cases, with an interval that holds whenever one stops to look.

docs/reference/deciding.md has the method. Changes are shares here, from -1 to 1.
"""

import math
from dataclasses import dataclass
from functools import cached_property

_STAKES = (0.15, 0.35, 0.7)
_THRESHOLD = 40
"""Each end of the interval is wrong on at most one day in this many."""
_HALVINGS = 24
LEAST_GAIN = 0.1
"""--better gives up once the gain is shown to be less."""


@dataclass(frozen=True)
class Whole:
    """The pairs of the rounds that every case got."""

    pairs: int = 0
    worse: int = 0
    better: int = 0
    unknown: int = 0
    """Those that an error hides. Each end of the interval takes them to have gone against it."""

    def is_above(self, bar: float) -> bool:
        return _rejects(bar, self.pairs, self.better, self.worse + self.unknown)

    def is_below(self, bar: float) -> bool:
        return _rejects(-bar, self.pairs, self.worse, self.better + self.unknown)

    @cached_property
    def interval(self) -> tuple[float, float]:
        least = _highest_rejected(self.pairs, self.better, self.worse + self.unknown)
        return least, -_highest_rejected(self.pairs, self.worse, self.better + self.unknown)


@dataclass(frozen=True)
class Goal:
    """What --margin and --better ask of the whole."""

    bar: float
    """A promote shows the change to be above this."""
    hopeless: float
    """And a hold, below this."""

    @classmethod
    def of(cls, margin: float | None, better: bool) -> "Goal | None":
        """The goal that --margin, in points, or --better sets. None with neither."""
        if better:
            return cls(0, LEAST_GAIN)
        return None if margin is None else cls(-margin / 100, 0)

    def is_met(self, whole: Whole) -> bool | None:
        """Whether the whole meets the goal. None while it is neither reached nor out of reach."""
        if whole.is_above(self.bar):
            return True
        return False if whole.is_below(self.hopeless) else None


def _rejects(bar: float, pairs: int, gains: int, losses: int) -> bool:
    """Whether the bettors on a mean gain above `bar` have reached the threshold."""
    if bar <= -1:
        return True
    outcomes = {1: gains, 0: pairs - gains - losses, -1: losses}
    logs = [sum(n * math.log1p(s * (d - bar) / (1 + bar)) for d, n in outcomes.items()) for s in _STAKES]
    return sum(math.exp(min(log, 50)) for log in logs) / len(_STAKES) >= _THRESHOLD


def _highest_rejected(pairs: int, gains: int, losses: int) -> float:
    """The highest bar that the bettors reject. Wealth falls as the bar rises, so it can be found by halving."""
    low, high = -1.0, 1.0
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if _rejects(middle, pairs, gains, losses) else (low, middle)
    return low
