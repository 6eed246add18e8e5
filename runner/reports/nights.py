"""What a model's rounds of `scar watch` show: whether it has got worse, since when, and what else moved."""

import statistics
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace

from runner.reports.alarm import Alarm
from runner.reports.differences import Difference, differences_between
from runner.results.read import Run, originals
from runner.results.row import Row
from runner.results.sides import outages

NIGHT, ACCEPTED = "night", "accepted"
_MOVED = 0.1
"""A mean that changes by less than this share has not moved."""
_MEANS = {"tokens in": "tokens_in", "tokens out": "tokens_out", "steps": "steps"}
_Version = tuple[str, str, str]
"""A case's name and hashes. Verdicts are held only against those on the same version."""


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
    """Each counts the live cases whose level has not been accepted since."""
    fall: Fall | None
    """It stands until a new level is accepted."""
    changed: tuple[str, ...]
    """The cases that start afresh on the latest night, as they have changed."""


def watch_of(model: str, history: Sequence[Run], live: Container[str]) -> Watch | None:
    """None if the model has never been watched on the live cases."""
    runs = _still_counting(_nights_of(model, history), live)
    if not runs:
        return None
    alarm, nights = Alarm(), []
    for run in runs:
        verdicts = {_version(row): bool(row.passed) for row in _counted([run]).rows}
        alarm.add(verdicts)
        errors = len(run.rows) - len(verdicts)
        nights.append(Night(run.id, run.time, sum(verdicts.values()), len(verdicts), errors, alarm.evidence))
    at = alarm.fell_at
    fall = None if at is None else _fall(nights[at], _counted(runs[:at]), _counted(runs[at:]))
    return Watch(model, tuple(nights), fall, _changed(runs))


def _nights_of(model: str, history: Sequence[Run]) -> list[Run]:
    """Each with the latest verdicts of its rescorings, which may be of a few cases only."""
    parts = [run.of(model) for run in history if model in run.models and run.rows[0].watch]
    original, nights = originals(parts), dict[str, Run]()
    for part in parts:
        night = nights.setdefault(original[part.id], part)
        if night is not part:
            rescored = {row.case: replace(row, time=night.time) for row in part.rows if row.passed is not None}
            nights[original[part.id]] = replace(night, rows=tuple(rescored.get(row.case, row) for row in night.rows))
    return list(nights.values())


def _still_counting(nights: Sequence[Run], live: Container[str]) -> list[Run]:
    """An accepted night ends the earlier ones for the cases that it ran, unless it has no verdict at all."""
    accepted: set[str] = set()
    kept = []
    for night in reversed(nights):
        if rows := tuple(row for row in night.rows if row.case in live and row.case not in accepted):
            kept.append(replace(night, rows=rows))
        if night.rows[0].watch == ACCEPTED and _counted([night]).rows:
            accepted.update(row.case for row in night.rows)
    return kept[::-1]


def _version(row: Row) -> _Version:
    return row.case, row.case_hash or "", row.judging_hash or ""


def _changed(nights: Sequence[Run]) -> tuple[str, ...]:
    earlier = {_version(row) for night in nights[:-1] for row in night.rows if row.passed is not None}
    names = {name for name, *_ in earlier}
    tonight = _counted(nights[-1:]).rows
    return tuple(sorted(row.case for row in tonight if row.case in names and _version(row) not in earlier))


def _counted(runs: Sequence[Run]) -> Run:
    """The runs' verdicts as one run."""
    rows = (row for run in runs if not _is_an_outage(run) for row in run.rows if row.passed is not None)
    return replace(runs[0], rows=tuple(rows))


def _is_an_outage(run: Run) -> bool:
    """The endpoint gave every case one and the same notice."""
    return bool(outages(run.rows)) and not any(row.patch for row in run.rows)


def _fall(night: Night, before: Run, since: Run) -> Fall:
    old, new = _verdicts(before), _verdicts(since)
    versions = sorted(old.keys() & new.keys())
    cases = [FallenCase(it[0], sum(old[it]), len(old[it]), sum(new[it]), len(new[it])) for it in versions]
    shared = {case.case for case in cases}
    rate_before = statistics.fmean(case.passed_before / case.judged_before for case in cases)
    rate = statistics.fmean(case.passed / case.judged for case in cases)
    fallen = sorted((case for case in cases if case.drop > 0), key=lambda case: -case.drop)
    moved = (*differences_between(before, since, shared), *_moved_means(before.rows, since.rows, shared))
    return Fall(night, rate_before, rate, tuple(fallen), moved)


def _verdicts(run: Run) -> dict[_Version, list[bool]]:
    by_case: dict[_Version, list[bool]] = {}
    for row in run.rows:
        by_case.setdefault(_version(row), []).append(bool(row.passed))
    return by_case


def _moved_means(before: Sequence[Row], since: Sequence[Row], cases: set[str]) -> Iterator[Difference]:
    def known(rows: Sequence[Row], field: str) -> list[int]:
        return [getattr(row, field) for row in rows if row.case in cases and getattr(row, field) is not None]

    for name, field in _MEANS.items():
        if known(before, field) and known(since, field):
            old, new = (statistics.fmean(known(rows, field)) for rows in (before, since))
            if abs(new - old) > _MOVED * old:
                yield Difference(f"{name} an attempt", f"{old:,.1f}", f"{new:,.1f}")
