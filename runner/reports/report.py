"""A report: the figures of some runs, and what they suggest."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from runner.reports.context import ReportContext
from runner.reports.grid import Column, Grid, cells_of, columns_of, grid_from
from runner.reports.nights import Watch, watch_of
from runner.reports.notices import Notice, notices_of
from runner.reports.signals import Signal, signals_of
from runner.reports.summary import Score, Summary, score_of, summarise
from runner.reports.value import Value, value_of
from runner.results.read import Run, independent, originals


@dataclass(frozen=True)
class Part:
    column: Column
    summary: Summary
    paid: bool
    """False where an earlier part has the same replies, and answers for their cost."""


@dataclass(frozen=True)
class ErrorGroup:
    """One error, and where it happened."""

    message: str
    models: tuple[str, ...]
    cases: tuple[str, ...]
    attempts: int


@dataclass(frozen=True)
class TrendPoint:
    model: str
    run: str
    asked_in: str
    """The run that bought the replies."""
    time: str
    score: Score
    complete: bool


@dataclass(frozen=True)
class Report:
    parts: tuple[Part, ...]
    grid: Grid
    notices: tuple[Notice, ...]
    signals: tuple[Signal, ...]
    errors: tuple[ErrorGroup, ...]
    trend: tuple[TrendPoint, ...]
    latency_limit_ms: float | None
    context: ReportContext
    value: Sequence[Value] = ()
    watches: Sequence[Watch] = ()

    @property
    def complete(self) -> bool:
        return all(part.column.run.complete for part in self.parts)


def report_of(runs: Sequence[Run], context: ReportContext, latency_limit_ms: float | None = None) -> Report:
    columns = columns_of(sorted(runs, key=lambda run: (run.time, run.id)))
    parts = parts_of(columns, context)
    models = dict.fromkeys(column.model for column in columns)
    return Report(
        parts=parts,
        grid=grid_from(columns),
        notices=(*notices_of(columns, context), *_between_parts(parts)),
        signals=tuple(signals_of([(part.column, part.summary) for part in parts], context, latency_limit_ms)),
        errors=errors_of(columns),
        trend=tuple(_trend(columns, context)),
        latency_limit_ms=latency_limit_ms,
        context=context,
        value=value_of(columns, context.prices),
        watches=[watch for model in models if (watch := watch_of(model, context.history, context.suite))],
    )


def parts_of(columns: Sequence[Column], context: ReportContext) -> tuple[Part, ...]:
    original = originals([*context.history, *(column.run for column in columns)])
    parts: list[Part] = []
    for column in columns:
        paid = not any(same_replies(column, part.column, original) for part in parts)
        parts.append(Part(column, summarise(column, context, paid=paid), paid))
    return tuple(parts)


def same_replies(one: Column, other: Column, original: dict[str, str]) -> bool:
    if one.model != other.model or original[one.run.id] != original[other.run.id]:
        return False
    return one.run.id != other.run.id or one.run.rows == other.run.rows


def errors_of(columns: Iterable[Column]) -> tuple[ErrorGroup, ...]:
    """Groups the attempts that ended in an error by its message, the commonest first."""
    places: dict[str, list[tuple[str, str]]] = {}
    for column in columns:
        if not column.run.errors:
            continue
        for row in column.run.rows:
            errors = [one.error or "" for one in row.tries if one.passed is None]
            if errors:
                places.setdefault(errors[0], []).append((column.title, row.case))
    groups = []
    for message, its in places.items():
        titles, cases = zip(*its, strict=True)
        groups.append(ErrorGroup(message, tuple(dict.fromkeys(titles)), tuple(sorted(set(cases))), len(its)))
    return tuple(sorted(groups, key=lambda group: -group.attempts))


def _between_parts(parts: Sequence[Part]) -> Iterator[Notice]:
    for part in parts:
        if not part.paid:
            message = f"{part.column.title} repeats another column's replies: no new evidence, and no further cost."
            yield Notice("same-replies", message)
    suites = [{case: cell.hashes for case, cell in part.column.cells.items()} for part in parts]
    if any(suite != suites[0] for suite in suites):
        message = "These runs differ in their cases, or in the cases' versions, so their rates do not compare."
        yield Notice("different-cases", message, "scar compare BASELINE CANDIDATE")


def _trend(columns: Sequence[Column], context: ReportContext) -> Iterator[TrendPoint]:
    shown = {id(column.run): column for column in columns}
    models = {column.model for column in columns}
    known = {(run.id, model) for run in context.history for model in run.models}
    unknown = [column.run for column in columns if (column.run.id, column.model) not in known]
    runs = sorted([*context.history, *unknown], key=lambda run: (run.time, run.id))
    original, times = originals(runs), {run.id: run.time for run in runs}
    for run in independent(runs):
        if (model := run.models[0]) in models and not all(row.reused_from for row in run.rows):
            cells = shown[id(run)].cells if id(run) in shown else cells_of(run.rows)
            asked_in = original[run.id]
            time = times.get(asked_in, run.time)
            yield TrendPoint(model, run.id, asked_in, time, score_of(cells.values()), run.complete)
