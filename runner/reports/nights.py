"""What a model's rounds of `scar watch` show: whether it has got worse, since when, and what else moved."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from runner.reports.alarm import Alarm
from runner.reports.differences import Difference, differences_between
from runner.results.read import Run, independent
from runner.results.row import Row
from runner.results.sides import outages

NIGHT, ACCEPTED = "night", "accepted"
_MOVED = 0.1
"""A mean that changes by less than this share has not moved."""
_MEANS = {"tokens in": "tokens_in", "tokens out": "tokens_out", "steps": "steps"}


@dataclass(frozen=True)
class Night:
    run: str
    time: str
    passed: int
    judged: int
    errors: int
    evidence: float


@dataclass(frozen=True)
class FallenCase:
    case: str
    passed_before: int
    judged_before: int
    passed: int
    judged: int

    @property
    def drop(self) -> float:
        return self.passed_before / self.judged_before - self.passed / self.judged


@dataclass(frozen=True)
class Fall:
    since: Night
    rate_before: float
    rate: float
    cases: tuple[FallenCase, ...]
    moved: tuple[Difference, ...]


@dataclass(frozen=True)
class Watch:
    model: str
    nights: tuple[Night, ...]
    """From the last one whose level was accepted. Each counts only the cases as they are today."""
    fall: Fall | None
    """It stands until a new level is accepted."""


def watch_of(model: str, history: Sequence[Run], suite: Mapping[str, str | None]) -> Watch | None:
    """`suite` has each live case's hash. None if the model has never been watched."""
    runs = independent([run.of(model) for run in history if run.rows and run.rows[0].watch and model in run.models])
    start = max((at for at, run in enumerate(runs) if run.rows[0].watch == ACCEPTED), default=0)
    runs = runs[start:]
    latest = {row.case: row.judging_hash for run in runs for row in run.rows}
    alarm, nights, counted = Alarm(), [], []
    for run in runs:
        rows = [row for row in run.rows if row.case in suite and row.was_judged_by(suite[row.case], latest[row.case])]
        judged = [] if _is_an_outage(run) else [row for row in rows if row.passed is not None]
        alarm.add({row.case: bool(row.passed) for row in judged})
        passed = sum(bool(row.passed) for row in judged)
        nights.append(Night(run.id, run.time, passed, len(judged), len(rows) - len(judged), alarm.evidence))
        counted.append(judged)
    if (at := alarm.fell_at) is None:
        return Watch(model, tuple(nights), None) if nights else None
    before, since = ([row for rows in part for row in rows] for part in (counted[:at], counted[at:]))
    return Watch(
        model,
        tuple(nights),
        _fall(nights[at], replace(runs[0], rows=tuple(before)), replace(runs[-1], rows=tuple(since))),
    )


def _is_an_outage(run: Run) -> bool:
    """The endpoint gave every case one and the same notice."""
    return bool(outages(run.rows)) and not any(row.patch for row in run.rows)


def _fall(night: Night, before: Run, since: Run) -> Fall:
    old, new = _verdicts(before), _verdicts(since)
    shared = old.keys() & new.keys()
    cases = [
        FallenCase(case, sum(old[case]), len(old[case]), sum(new[case]), len(new[case])) for case in sorted(shared)
    ]
    rates = [
        statistics.fmean(statistics.fmean(each[case]) for case in shared or each) if each else 0 for each in (old, new)
    ]
    fallen = sorted((case for case in cases if case.drop > 0), key=lambda case: -case.drop)
    moved = (*differences_between(before, since, shared), *_moved_means(before.rows, since.rows, shared))
    return Fall(night, rates[0], rates[1], tuple(fallen), moved)


def _verdicts(run: Run) -> dict[str, list[bool]]:
    by_case: dict[str, list[bool]] = {}
    for row in run.rows:
        by_case.setdefault(row.case, []).append(bool(row.passed))
    return by_case


def _moved_means(before: Sequence[Row], since: Sequence[Row], cases: set[str]) -> Iterator[Difference]:
    def known(rows: Sequence[Row], field: str) -> list[int]:
        return [getattr(row, field) for row in rows if row.case in cases and getattr(row, field) is not None]

    for name, field in _MEANS.items():
        if known(before, field) and known(since, field):
            old, new = (statistics.fmean(known(rows, field)) for rows in (before, since))
            if abs(new - old) > _MOVED * old:
                yield Difference(f"{name} an attempt", f"{old:,.1f}", f"{new:,.1f}")
