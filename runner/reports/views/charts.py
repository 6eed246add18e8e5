"""Where the marks of the HTML charts go. In percentages, so that a chart fits any width with its text unshrunk."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from runner.display.phrases import duration
from runner.reports.nights import Night, Watch
from runner.reports.report import Part, TrendPoint
from runner.reports.summary import waited_ms
from runner.reports.value import Value

MOST_DOTS = 120
MOST_RUNS = 24
MOST_NIGHTS = 90


@dataclass(frozen=True)
class Segment:
    outcome: str
    count: int
    width: float


@dataclass(frozen=True)
class Strip:
    """Each attempt's latency, with the passes apart from the failures."""

    part: Part
    passed: list[float]
    failed: list[float]


@dataclass(frozen=True)
class LatencyChart:
    strips: list[Strip]
    ticks: list[tuple[float, str]]
    limit: float | None


@dataclass(frozen=True)
class Dot:
    point: TrendPoint
    x: float
    y: float
    top: float
    bottom: float


@dataclass(frozen=True)
class TrendChart:
    lanes: dict[str, list[Dot]]
    first: TrendPoint
    last: TrendPoint
    runs: int
    left_out: int


def mode_bars(parts: Sequence[Part]) -> list[tuple[Part, list[Segment]]]:
    """A bar of failure modes for each model, all to one scale: the largest share of failed attempts fills the width."""
    shares = [{mode: count / p.summary.score.judged for mode, count in p.summary.modes.items() if count} for p in parts]
    widest = max((sum(each.values()) for each in shares), default=0)
    return [
        (part, [Segment(mode, part.summary.modes[mode], round(100 * share / widest, 2)) for mode, share in its.items()])
        for part, its in zip(parts, shares, strict=True)
    ]


def latency_chart(parts: Sequence[Part], limit_ms: float | None) -> LatencyChart | None:
    """The chart of latencies, on a log scale, with retries counted in."""
    waits = [(part, _waits(part, True), _waits(part, False)) for part in parts]
    times = [wait for _, passed, failed in waits for wait in (*passed, *failed)]
    if not times:
        return None
    if limit_ms:
        times.append(max(1, limit_ms))
    low, high = math.log10(min(times)), math.log10(max(times))
    margin = max(0.15, (1 - (high - low)) / 2)  # At least a decade, so that the axis has ticks.
    low, high = low - margin, high + margin

    def position(ms: float) -> float:
        return round(100 * (math.log10(max(1, ms)) - low) / (high - low), 2)

    strips = []
    for part, passed, failed in waits:
        if passed or failed:
            strips.append(Strip(part, list(map(position, passed)), list(map(position, failed))))
    ticks = [(position(ms), duration(ms)) for ms in _log_ticks(low, high) if 3 <= position(ms) <= 97]
    return LatencyChart(strips, ticks, position(limit_ms) if limit_ms else None)


def _log_ticks(low: float, high: float) -> list[int]:
    """Round numbers for an axis from 10**low to 10**high. The longer it is, the fewer to a decade."""
    span = high - low
    if span < 2:
        multiples = [1, 2, 5]
    elif span < 3:
        multiples = [1, 3]
    else:
        multiples = [1]
    decades = range(math.floor(low), math.ceil(high) + 1, math.ceil(span / 6))
    return [multiple * 10**decade for decade in decades if decade >= 0 for multiple in multiples]


def _waits(part: Part, passed: bool) -> list[float]:
    """The sorted waits of the passes or of the failures. Of too many to draw, evenly spaced ranks."""
    rows = (row for row in part.column.run.regular if row.passed is passed)
    waits = sorted(max(1, wait) for wait in map(waited_ms, rows) if wait is not None)
    if len(waits) <= MOST_DOTS:
        return waits
    return [waits[rank * (len(waits) - 1) // (MOST_DOTS - 1)] for rank in range(MOST_DOTS)]


def trend_chart(trend: Sequence[TrendPoint]) -> TrendChart | None:
    """The chart of pass rates over the latest runs: a lane a model, on one axis."""
    points = [point for point in trend if point.score.cases]
    every = list(dict.fromkeys(point.asked_in for point in points))
    runs = every[-MOST_RUNS:]
    lanes: dict[str, list[Dot]] = {}
    drawn = [point for point in points if point.asked_in in runs]
    for point in sorted(drawn, key=lambda point: point.model):
        low, high = point.score.interval or (0, 1)
        x = 100 * (runs.index(point.asked_in) + 0.5) / len(runs)
        heights = (round(100 * (1 - share), 2) for share in (point.score.rate or 0, high, low))
        lanes.setdefault(point.model, []).append(Dot(point, round(x, 2), *heights))
    return TrendChart(lanes, drawn[0], drawn[-1], len(runs), len(every) - len(runs)) if drawn else None


@dataclass(frozen=True)
class Cross:
    """A side's pass rate and cost, with a bar for each interval."""

    value: Value
    x: float
    left: float
    right: float
    y: float
    top: float
    bottom: float


def value_chart(values: Sequence[Value]) -> tuple[list[Cross], list[tuple[float, str]]]:
    """The crosses and the ticks of the costs, which begin at nothing. A side that passes nothing has no cross."""
    costs = [(each, each.cost_per_pass) for each in values if each.cost_per_pass is not None]
    most = 1.05 * max((max(each.cost_interval or [cost]) for each, cost in costs), default=0) or 1
    crosses = []
    for each, cost in costs:
        across = (round(100 * it / most, 2) for it in (cost, *(each.cost_interval or (cost, cost))))
        down = (round(100 * (1 - it), 2) for it in (each.rate, *reversed(each.rate_interval)))
        crosses.append(Cross(each, *across, *down))
    step = 10 ** math.floor(math.log10(most))
    step /= 5 if most < 1.5 * step else 2 if most < 3 * step else 1
    return crosses, [(round(100 * at * step / most, 2), f"{at * step:g}") for at in range(int(0.97 * most / step) + 1)]


def night_chart(watch: Watch) -> list[tuple[Night, float, float, bool]]:
    """The latest nights that have a verdict: each with its place, its height, and whether it is of the fall."""
    nights = [night for night in watch.nights if night.judged][-MOST_NIGHTS:]
    since = watch.fall.since.time if watch.fall else None
    return [
        (
            night,
            round(100 * (at + 0.5) / len(nights), 2),
            round(100 * (1 - night.passed / night.judged), 2),
            since is not None and night.time >= since,
        )
        for at, night in enumerate(nights)
    ]
