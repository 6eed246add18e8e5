"""Gathers evidence, night by night, that a model has got worse than its own earlier nights.

If nothing has changed, a case's passes so far could have come in any order. So tonight's verdict is a fair bet against
the case's share of passes, tonight's counted in. The bets on all cases are multiplied, and so are the nights. Starting
each night from at least 1 keeps a good year from hiding a bad week.
"""

import math
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

THRESHOLD = 365
_STAKES = (0.4, 0.75)
_MOST_EVIDENCE = 1e100
_Case = TypeVar("_Case", bound=Hashable)


@dataclass
class Alarm:
    nights: int = 0
    fell_at: int | None = None
    """Once the evidence has reached the threshold: the night, counted from 0, on which it began to gather."""
    _wealth: dict[float, float] = field(default_factory=lambda: dict.fromkeys(_STAKES, 1.0))
    _began: dict[float, int] = field(default_factory=lambda: dict.fromkeys(_STAKES, 0))
    _passes: Counter[Hashable] = field(default_factory=Counter)
    _tries: Counter[Hashable] = field(default_factory=Counter)

    @property
    def evidence(self) -> float:
        return sum(self._wealth.values()) / len(_STAKES)

    def add(self, verdicts: Mapping[_Case, bool]) -> None:
        self._tries.update(verdicts.keys())
        self._passes.update(case for case, passed in verdicts.items() if passed)
        shares = [(passed, self._passes[case] / self._tries[case]) for case, passed in verdicts.items()]
        for stake, wealth in self._wealth.items():
            if wealth <= 1:
                self._began[stake] = self.nights
            tonight = math.prod((1 - stake * passed) / (1 - stake * share) for passed, share in shares)
            self._wealth[stake] = min(_MOST_EVIDENCE, max(1, wealth) * tonight)
        if self.fell_at is None and self.evidence >= THRESHOLD:
            self.fell_at = self._began[max(_STAKES, key=self._wealth.__getitem__)]
        self.nights += 1
