"""What a reader must know before trusting the figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.display.phrases import some
from runner.reports.context import ReportContext
from runner.reports.edit_formats import format_notes
from runner.reports.grid import Column
from runner.results.provider_notes import cache_use, settings_not_applied
from runner.results.read import Run
from runner.text import counted


@dataclass(frozen=True)
class Notice:
    rule: str
    message: str
    command: str | None = None

    @property
    def grave(self) -> bool:
        """Whether it says that the figures leave something out. Such a notice goes above them."""
        return self.rule in ("incomplete", "newer-unfinished-run", "damaged-lines")


def shortfall(run: Run) -> str:
    """Why a run is incomplete."""
    missing = f"{counted(run.missing, 'attempt')} never made" if run.missing else ""
    errors = f"{counted(run.errors, 'attempt')} ended in an error" if run.errors else ""
    return " and ".join(filter(None, (missing, errors)))


def notices_of(columns: Sequence[Column], context: ReportContext) -> list[Notice]:
    notices: list[Notice] = []
    for column in columns:
        notices += [*_of_gaps(column, context), *_of_rows(column, context), *_of_model(column)]
    notices += [*_of_cases(columns, context), *_unproven(columns, context)]
    return sorted(dict.fromkeys(notices), key=lambda notice: not notice.grave)


def _of_gaps(column: Column, context: ReportContext) -> Iterator[Notice]:
    """What the figures leave out."""
    run, model = column.run, column.model
    if not run.complete:
        message = f"Incomplete: {model} in run {run.id}: {shortfall(run)}."
        yield Notice("incomplete", message, resume_command(run, context))
    for newer in context.passed_over:
        if newer.models == [model]:
            message = f"{model} has a newer run, {newer.id}, which is unfinished and left out: {shortfall(newer)}."
            yield Notice("newer-unfinished-run", message, resume_command(newer, context))
    if damaged := context.damaged.get(run.path):
        yield Notice("damaged-lines", f"Skipped {counted(damaged, 'damaged line')} of {run.path.name}.")


def _of_rows(column: Column, context: ReportContext) -> Iterator[Notice]:
    """How the rows came about, where that is not the usual way."""
    run, model = column.run, column.model
    if run.rescored_from:
        yield Notice("rescored", f"Run {run.id} judges the replies of run {run.rescored_from} again; it paid for none.")
    if any(row.settings.get("no_controls") for row in run.rows):
        message = f"Run {run.id} skipped its controls, so a case that passes or fails every patch was judged too."
        yield Notice("no-controls", message, context.command("check"))
    if reused := sum(bool(row.reused_from) for row in run.rows):
        yield Notice("reused", f"{model} had {counted(reused, 'try', 'tries')} from earlier runs, at no cost here.")
    if extra := len(run.rows) - len(run.regular):
        message = (
            f"{model} had {counted(extra, 'extra repeat')} of cases that looked worse: in the cost, and in no rate."
        )
        yield Notice("extra-repeats", message, context.command("decide", options=("--from", context.name_of(run))))


def _of_model(column: Column) -> Iterator[Notice]:
    """How the model was asked, and what its endpoint did with that."""
    run, model = column.run, column.model
    for rule, message in format_notes(model, run.regular):
        yield Notice(rule, message)
    for note in settings_not_applied(model, run.rows):
        yield Notice("setting-dropped", note)
    if not run.rescored_from:
        for note in cache_use(model, run.rows):
            yield Notice("prompt-cache", note)
    if run.legacy:
        yield Notice(
            "legacy",
            f"{run.path.name} is from an older script: it has no times, case hashes, patches or failure modes, "
            'and its latency is whatever the script timed as "sec".',
        )


def resume_command(run: Run, context: ReportContext) -> str | None:
    if run.rescored_from or not any(row.input_hash for row in run.rows):
        return None
    out = ("--out", context.outside[run.path]) if run.path in context.outside else ()
    return context.command("decide" if run.decide else "run", options=("--resume", run.id, *out))


def _of_cases(columns: Sequence[Column], context: ReportContext) -> Iterator[Notice]:
    hashes: dict[str, set[str | None]] = {}
    for column in columns:
        for case, cell in column.cells.items():
            hashes.setdefault(case, set()).update(cell.hashes)
    here = {case: context.cases[case] for case in sorted(hashes) if case in context.cases}
    groups = {
        ("retired-cases", "Retired since, and still counted"): [case for case in here if here[case].retired],
        ("changed-cases", "Changed since they were judged"): [c for c in here if hashes[c] - {None, here[c].hash}],
        ("absent-cases", "Not among this workspace's cases, and still counted"): sorted(hashes.keys() - here.keys()),
    }
    for (rule, words), cases in groups.items():
        if cases and context.cases:
            yield Notice(rule, f"{words}: {some(cases)}.")


def _unproven(columns: Sequence[Column], context: ReportContext) -> Iterator[Notice]:
    """A notice of the cases that nothing shows can be passed, whose failures may thus be the verifier's."""
    unproven = {case for column in columns for case in column.cells if context.case(case).lacks_solution}
    if not unproven:
        return
    for run in (*context.history, *(column.run for column in columns)):
        for row in run.rows:
            is_current = row.case in unproven and row.case_hash == context.case(row.case).hash
            if is_current and any(one.passed for one in row.tries):
                unproven.remove(row.case)
    if unproven:
        yield Notice(
            "unproven-cases",
            f"Unproven: {some(sorted(unproven))}. With no solution, and no attempt that has passed the case as it is "
            "today, a failure may be the verifier's fault. Add solution.patch to show that it can be passed.",
        )
