"""The statistics that reports use."""

import math
from collections.abc import Sequence

_Z_95 = 1.959963984540054


def wilson(rate: float, cases: int) -> tuple[float, float]:
    """The 95% Wilson score interval. Repeats of a case are not independent, so they add nothing to `cases`."""
    spread = _Z_95**2 / cases
    middle = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (rate * (1 - rate) + spread / 4)) / (1 + spread)
    return 0.0 if rate == 0 else middle - half, 1.0 if rate == 1 else middle + half


def ratio_interval(tops: Sequence[float], bottoms: Sequence[float]) -> tuple[float, float] | None:
    """The 95% interval of the ratio of two sums over cases, by the delta method on its logarithm."""
    top, bottom, cases = sum(tops), sum(bottoms), len(tops)
    if cases < 2 or not (top and bottom):
        return None
    squares = sum((one / top - other / bottom) ** 2 for one, other in zip(tops, bottoms, strict=True))
    factor = math.exp(_Z_95 * math.sqrt(squares * cases / (cases - 1)))
    return top / bottom / factor, top / bottom * factor


def sign_test(worse: int, better: int) -> float:
    """The two-sided exact p-value of so uneven a split. With one attempt a case, this is McNemar's exact test."""
    changed = worse + better
    tail = term = 1
    for count in range(min(worse, better)):
        term = term * (changed - count) // (count + 1)
        tail += term
    return min(1.0, 2 * tail / (1 << changed))


def percentile(ordered: Sequence[float], percent: int) -> float | None:
    """A percentile of sorted values, by nearest rank, so that it is always a value that was measured."""
    return ordered[max(0, -(-percent * len(ordered) // 100) - 1)] if ordered else None
