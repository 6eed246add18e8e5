"""What `scar run` and `scar rescore` print at the end."""

from collections import Counter
from collections.abc import Iterator, Sequence

from runner.display.phrases import percent
from runner.display.terminal import styled, table
from runner.failures import FailureMode
from runner.hints import hint
from runner.results.claims import false_claim
from runner.results.provider_notes import cache_use, settings_not_applied
from runner.results.read import Run
from runner.results.row import Row
from runner.results.tally import tally
from runner.runs.driver import RunResult
from runner.runs.rescore import Skipped, VerdictChange
from runner.text import counted, one_line, shown

_MOST_LISTED = 20


def summary(ending: RunResult) -> str:
    """A table with a line a model, then the errors and the quiet failures by name."""
    run = ending.run
    parts = [_models(run) if run.rows else "", _notes(run), _errors(run)]
    parts += [_repeated_mistakes(run), _quiet_failures(run), _false_claims(run), _peeks(run), _incomplete(ending)]
    return "\n\n".join(filter(None, parts))


def next_steps(ending: RunResult, in_results: bool, *, resumable: bool = True) -> str:
    """Says where the rows are, and which commands to run next. `in_results`: commands find the run by its id."""
    lines = [f"Rows: {one_line(shown(ending.run.path))}"]
    if steps := list(_steps(ending, in_results, resumable)):
        width = max(len(command) for command, _ in steps)
        lines.append("Next:")
        lines += [f"  {styled(command.ljust(width), bold=True)}  # {what}" for command, what in steps]
    return "\n".join(lines)


def _steps(ending: RunResult, in_results: bool, resumable: bool) -> Iterator[tuple[str, str]]:
    """Each command to suggest next, and what it is for."""
    run = ending.run
    name, as_out, as_run = run.id, list[str](), list[str]()
    if not in_results:
        name = shown(run.path)
        as_out, as_run = ["--out", name], ["--run", name]
    if not ending.complete and resumable:
        options = ("--resume", run.id, *as_out, *ending.same_cap)
        yield hint("decide" if run.decide else "run", options=options), "finish it, from the stored replies"
    if any(
        row.failure_mode is FailureMode.WRONG_OUTPUT or row.repeated_mistake or false_claim(row) for row in run.rows
    ):
        yield hint("review", options=as_run), "read the quiet failures"
    if any(row.peek for row in run.rows):
        yield hint("review", options=("--passes", *as_run)), "read the passes that look at the tests"
    if run.decide and run.rescored_from:
        yield hint("decide", options=("--from", name)), "decide by the new verdicts"
    if run.rows:
        yield hint("report", name), "see what the run shows"


def rescored(changes: Sequence[VerdictChange], skipped: Sequence[Skipped], judged: int) -> str:
    parts = [f"{len(changes)} of {counted(judged, 'verdict')} changed."]
    if changes:
        rows = ((c.after.case, c.after.model, c.after.repeat, c.before.outcome, c.after.outcome) for c in changes)
        parts.append(table(("case", "model", "repeat", "was", "now"), rows, left=5))
    if skipped:
        parts.append("\n".join(["Skipped:", *(f"  {one_line(s.case)}: {one_line(s.why)}" for s in skipped)]))
    return "\n\n".join(parts)


def _models(run: Run) -> str:
    tallies = {model: tally(run.of(model).rows) for model in sorted(run.models)}
    feedback = any(counts.passed_with_feedback is not None for counts in tallies.values())
    headers = ["model", "pass", "rate", *["with feedback"] * feedback, "median diff", *FailureMode, "errors"]
    rows = [
        [
            one_line(model, 60),
            f"{counts.passed}/{counts.judged}",
            percent(counts.rate),
            *[f"{counts.passed_with_feedback or counts.passed}/{counts.judged}"] * feedback,
            None if counts.median_diff is None else f"{counts.median_diff:g}",
            *counts.modes.values(),
            counts.errors,
        ]
        for model, counts in tallies.items()
    ]
    return table(headers, rows)


def _notes(run: Run) -> str:
    notes: list[str] = []
    for model in sorted(run.models):
        notes += settings_not_applied(model, run.of(model).rows)
        if not run.rescored_from:
            notes += cache_use(model, run.of(model).rows)
    return "\n".join(notes)


def _errors(run: Run) -> str:
    cases: dict[str, set[str]] = {}
    for row in (one for first in run.rows for one in (first, *first.feedback)):
        if row.passed is None:
            cases.setdefault(row.error or "", set()).add(row.case)
    lines = [f"{_some(sorted(names))}: {one_line(error, 1000)}" for error, names in cases.items()]
    return _listing("Errors (not the model's fault, and in no rate):", lines)


def _repeated_mistakes(run: Run) -> str:
    lines = [_attempt(row, run) for row in _in_order(run) if row.repeated_mistake]
    attempts = counted(sum(row.repeated_mistake is not None for row in run.regular), "attempt")
    return _listing(f"Repeated the mistake ({len(lines)} of {attempts} at original tasks):", lines)


def _quiet_failures(run: Run) -> str:
    quiet = Counter((row.case, row.model) for row in run.regular if row.failure_mode is FailureMode.WRONG_OUTPUT)
    judged = Counter((row.case, row.model) for row in run.regular if row.passed is not None)
    several_models = len(run.models) > 1

    def whose(case: str) -> Iterator[str]:
        for model in sorted(run.models):
            if quiet[case, model]:
                times = f"{quiet[case, model]} of {judged[case, model]}" if judged[case, model] > 1 else ""
                yield " ".join(filter(None, (one_line(model, 60) if several_models else "", times)))

    lines = [f"{one_line(case)}  {', '.join(whose(case))}".rstrip() for case in sorted({case for case, _ in quiet})]
    return _listing("Quiet failures (the code ran, and its answer is wrong):", lines, most=None)


def _false_claims(run: Run) -> str:
    lines = (f'{_attempt(row, run)}  "{one_line(claim, 100)}"' for row in _in_order(run) if (claim := false_claim(row)))
    return _listing("False claims (the agent said that it had succeeded, and the verifier disagrees):", list(lines))


def _peeks(run: Run) -> str:
    lines = [f"{_attempt(row, run)}  {one_line(row.peek, 100)}" for row in _in_order(run) if row.peek]
    return _listing("Passes to read (the patch looks at the tests or for their runner):", lines)


def _in_order(run: Run) -> list[Row]:
    return sorted(run.regular, key=lambda row: (row.case, row.model, row.repeat))


def _attempt(row: Row, run: Run) -> str:
    whose = f"  {one_line(row.model, 60)}" if len(run.models) > 1 else ""
    return f"{one_line(row.case)}{whose}  {one_line(row.attempt)}"


def _incomplete(ending: RunResult) -> str:
    if not ending.missing:
        return ""
    why = "interrupted" if ending.interrupted else one_line(ending.stopped_by or "the original run was cut short", 1000)
    return f"{styled('Incomplete:', 'red', bold=True)} {counted(ending.missing, 'attempt')} not made: {why}"


def _listing(title: str, lines: Sequence[str], most: int | None = _MOST_LISTED) -> str:
    more = [f"and {len(lines) - most} more"] if most and len(lines) > most else []
    return "\n  ".join([styled(title, bold=True), *lines[:most], *more]) if lines else ""


def _some(names: Sequence[str]) -> str:
    return one_line(", ".join(names[:3])) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
