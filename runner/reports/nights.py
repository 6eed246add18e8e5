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
    runs = _of_todays_cases(_since_accepted(model, history), suite)
    if not runs:
        return None
    alarm, nights = Alarm(), []
    for run in runs:
        verdicts = {row.case: bool(row.passed) for row in _counted([run]).rows}
        alarm.add(verdicts)
        errors = len(run.rows) - len(verdicts)
        nights.append(Night(run.id, run.time, sum(verdicts.values()), len(verdicts), errors, alarm.evidence))
    at = alarm.fell_at
    return Watch(
        model, tuple(nights), None if at is None else _fall(nights[at], _counted(runs[:at]), _counted(runs[at:]))
    )


def _since_accepted(model: str, history: Sequence[Run]) -> list[Run]:
    runs = independent([run.of(model) for run in history if model in run.models and run.rows[0].watch])
    start = max((at for at, run in enumerate(runs) if run.rows[0].watch == ACCEPTED), default=0)
    return runs[start:]


def _of_todays_cases(runs: Sequence[Run], suite: Mapping[str, str | None]) -> list[Run]:
    """The runs with only their rows on the cases as they are now. One that has none is left out."""
    latest = {row.case: row.judging_hash for run in runs for row in run.rows}

    def counts(row: Row) -> bool:
        return row.case in suite and row.was_judged_by(suite[row.case], latest[row.case])

    narrowed = (replace(run, rows=tuple(filter(counts, run.rows))) for run in runs)
    return [run for run in narrowed if run.rows]


def _counted(runs: Sequence[Run]) -> Run:
    """The runs' verdicts as one run."""
    rows = (row for run in runs if not _is_an_outage(run) for row in run.rows if row.passed is not None)
    return replace(runs[0], rows=tuple(rows))


def _is_an_outage(run: Run) -> bool:
    """The endpoint gave every case one and the same notice."""
    return bool(outages(run.rows)) and not any(row.patch for row in run.rows)


def _fall(night: Night, before: Run, since: Run) -> Fall:
    old, new = _verdicts(before), _verdicts(since)
    shared = old.keys() & new.keys()
    cases = [FallenCase(it, sum(old[it]), len(old[it]), sum(new[it]), len(new[it])) for it in sorted(shared)]
    rate_before = statistics.fmean(case.passed_before / case.judged_before for case in cases)
    rate = statistics.fmean(case.passed / case.judged for case in cases)
    fallen = sorted((case for case in cases if case.drop > 0), key=lambda case: -case.drop)
    moved = (*differences_between(before, since, shared), *_moved_means(before.rows, since.rows, shared))
    return Fall(night, rate_before, rate, tuple(fallen), moved)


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
