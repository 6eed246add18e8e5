"""Counts of what became of a set of attempts."""

import statistics
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from runner.failures import FailureMode
from runner.results.row import Row


@dataclass(frozen=True)
class Tally:
    passed: int
    judged: int
    """Attempts with a verdict. Errors are in no rate."""
    errors: int
    modes: Mapping[FailureMode, int]
    median_diff: float | None
    passed_with_feedback: int | None
    """Attempts that passed at any try. None if there were no further tries."""

    @property
    def rate(self) -> float | None:
        return self.passed / self.judged if self.judged else None


def tally(attempts: Iterable[Row]) -> Tally:
    """Counts the attempts. Extra repeats are left out, unless they are errors."""
    judged, errors = [], 0
    for row in attempts:
        if row.passed is None:
            errors += 1
        elif not row.extra:
            judged.append(row)
    modes = Counter(row.failure_mode for row in judged)
    sizes = [row.diff_size for row in judged if row.diff_size is not None]
    return Tally(
        passed=[row.passed for row in judged].count(True),
        judged=len(judged),
        errors=errors,
        modes={mode: modes[mode] for mode in FailureMode},
        median_diff=statistics.median(sizes) if sizes else None,
        passed_with_feedback=_passed_at_any_try(judged),
    )


def _passed_at_any_try(judged: list[Row]) -> int | None:
    if not any(row.feedback for row in judged):
        return None
    return sum(any(one.passed for one in row.tries) for row in judged)
