"""A report as a document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.display.document import Block, Drawn, Heading, Items, Paragraph, Table, at_most, cut_table
from runner.display.phrases import amount, between, moment, percent, some
from runner.reports.context import ReportContext
from runner.reports.grid import Column, Grid
from runner.reports.notices import Notice
from runner.reports.report import ErrorGroup, Report
from runner.reports.signals import Signal
from runner.reports.value import Value
from runner.reports.views import as_csv, as_json, as_junit, figures, nights
from runner.text import counted

MOST_LINES = 60
MOST_ITEMS = 30


@dataclass(frozen=True)
class ReportDocument:
    report: Report

    @property
    def title(self) -> str:
        return f"scar report: {some(dict.fromkeys(column.model for column in self.grid.columns), 3)}"

    @property
    def context(self) -> ReportContext:
        return self.report.context

    @property
    def grid(self) -> Grid:
        return self.report.grid

    def blocks(self, *, top_first: bool) -> Iterator[Block]:
        report = self.report
        yield from warnings(report.notices)
        yield Heading(f"Report: {counted(len(report.grid.lines), 'case')}", level=1)
        whence = [Paragraph(f"{column.model}: {provenance(column, report.context)}") for column in self.grid.columns]
        yield Drawn("overview", [report], [Items(whence)], alone=True)
        yield Heading("Figures")
        yield figures.measures(report.parts)
        if report.signals:
            yield Heading("What stands out")
            lines = [Paragraph(whose(it, report) + it.message, it.command, it.move) for it in report.signals]
            yield at_most(MOST_ITEMS, lines)
        yield from _value(report.value)
        yield from _agent_files(report)
        for watch in report.watches:
            yield from nights.blocks(watch)
        yield from errors(report.errors)
        for table in figures.groups(report.parts):
            yield Heading(f"By {table.headers[0]}")
            yield from cut_table(MOST_LINES, table, "line")
        yield Drawn("cases_card", [], _grid(report), alone=True)
        yield from notes(report.notices)

    def json(self) -> str:
        return as_json.report(self.report)

    def csv(self) -> str:
        return as_csv.report(self.report)

    def junit(self) -> str:
        return as_junit.report(self.report)


def whose(signal: Signal, report: Report) -> str:
    """The models that a signal is about, as a prefix. Empty where it is said of every column."""
    return "" if len(signal.models) == len(report.parts) else f"{some(map(figures.short, signal.models), 3)}: "


def provenance(column: Column, context: ReportContext) -> str:
    run = column.run
    repeats = sorted({len(cell.rows) for cell in column.cells.values()})
    times = counted(repeats[0], "repeat") if len(repeats) == 1 else f"{repeats[0]} to {repeats[-1]} repeats"
    where = f" in {context.outside[run.path]}" if run.path in context.outside else ""
    when = f"{moment(run.time)} UTC" if moment(run.time) != run.time else run.time
    others = len({row.run for row in run.rows}) - 1
    where += f" and {counted(others, 'other run')}" if others > 0 else ""
    return ", ".join(filter(None, (f"run {run.id}{where}", when, counted(len(column.cells), "case"), times)))


def warnings(notices: Sequence[Notice]) -> Iterator[Block]:
    return (Paragraph(notice.message, notice.command, tone="hold") for notice in notices if notice.grave)


def notes(notices: Sequence[Notice]) -> Iterator[Block]:
    if lines := [Paragraph(notice.message, notice.command) for notice in notices if not notice.grave]:
        yield Heading("Notes")
        yield at_most(MOST_ITEMS, lines)


def errors(groups: Sequence[ErrorGroup]) -> Iterator[Block]:
    if groups:
        yield Heading("Errors (not the model's fault, and in no rate)")
        yield at_most(MOST_ITEMS, [Paragraph(error_scope(group), more=group.message[:600]) for group in groups])


def error_scope(group: ErrorGroup) -> str:
    return f"{counted(group.attempts, 'attempt')} of {some(group.models, 3)} at {some(group.cases, 3)}:"


def _value(values: Sequence[Value]) -> Iterator[Block]:
    if not values:
        return
    yield Heading("Pass rate against cost")
    yield Drawn("value", [values])
    rows = [
        [
            *(figures.short(each.model), percent(each.rate), between(each.rate_interval)),
            None if each.cost_per_pass is None else amount(each.cost_per_pass),
            " to ".join(map(amount, each.cost_interval or ())) or None,
        ]
        for each in values
    ]
    yield Table(["", "pass rate", "95% interval", "cost for each pass", "95% interval"], rows)
    if unbeaten := [figures.short(each.model) for each in values if each.unbeaten]:
        yield Paragraph(f"Beaten by no other on both, as measured on the cases that all tried: {some(unbeaten, 30)}.")


def _agent_files(report: Report) -> Iterator[Block]:
    rows = [
        [figures.short(part.column.title), file.path, f"{file.loaded:,}/{file.attempts:,}"]
        for part in report.parts
        for file in part.summary.agent_files
    ]
    if rows:
        yield Heading("Files that reached the model")
        yield from cut_table(MOST_LINES, Table(["", "file", "attempts"], rows, left=2), "file")


def _grid(report: Report) -> Iterator[Block]:
    lines = report.grid.lines
    listed = lines if len(lines) <= MOST_LINES else [line for line in lines if not line.green]
    yield Heading("Cases")
    if listed:
        headers = ["case", *(figures.short(column.title) for column in report.grid.columns)]
        rows = [
            [line.case, *(figures.cell_words(cell, report.context) for cell in line.cells)]
            for line in listed[:MOST_LINES]
        ]
        yield Table(headers, rows, left=len(headers), folds=True)
    if more := len(listed[MOST_LINES:]):
        yield Paragraph(f"And {counted(more, 'more case')} with a failure or an error; --format json has them all.")
    if len(listed) < len(lines):
        yield Paragraph(f"Not listed: {counted(len(lines) - len(listed), 'case')} that passed at every attempt.")
