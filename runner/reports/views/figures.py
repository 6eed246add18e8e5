"""The tables of figures that the terminal, Markdown and HTML all show."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from runner.display.document import Table
from runner.display.phrases import amount, between, duration, percent
from runner.failures import FailureMode
from runner.reports.comparison import Shift
from runner.reports.context import ReportContext
from runner.reports.grid import Cell
from runner.reports.report import Part
from runner.reports.summary import NO_MODE, Score, Share, Summary, in_order
from runner.results.claims import false_claim
from runner.results.labels import Finding
from runner.text import counted, one_line

_WIDEST_TITLE = 48


def _share(share: Share | None) -> str | None:
    return f"{percent(share.rate)} ({share.count:,}/{share.of:,})" if share and share.of else None


def _count(count: int | None) -> str | None:
    return None if count is None else f"{count:,}"


def _time(ms: float | None) -> str | None:
    return None if ms is None else duration(ms)


def _cost(summary: Summary) -> str | None:
    spending = summary.spending
    if spending.cost is None:
        return None
    notes = [f"{spending.unpriced:,} unpriced"] if spending.unpriced else []
    notes += [f"{amount(spending.abandoned)} on abandoned tries"] if spending.abandoned else []
    return amount(spending.cost) + (f" ({', '.join(notes)})" if notes else "")


def _mode(mode: str) -> Callable[[Summary], str | None]:
    return lambda summary: _count(summary.modes.get(mode))


def _label(finding: Finding) -> Callable[[Summary], str | None]:
    return lambda summary: _count(summary.labels.get(finding))


def _with_retries(summary: Summary) -> str | None:
    return (
        None
        if summary.latency.p95_with_retries_ms == summary.latency.p95_ms
        else _time(summary.latency.p95_with_retries_ms)
    )


MEASURES: dict[str, Callable[[Summary], str | None]] = {
    "pass rate": lambda summary: percent(summary.score.rate),
    "95% interval": lambda summary: between(summary.score.interval),
    "attempts passed": lambda summary: f"{summary.score.passed:,}/{summary.score.judged:,}",
    "cases passed every time": lambda summary: f"{summary.score.every_time:,}/{summary.score.cases:,}",
    "cases passed at least once": lambda summary: f"{summary.score.at_least_once:,}/{summary.score.cases:,}",
    "passed after feedback": lambda summary: _share(summary.with_feedback),
    "original tasks: repeated the mistake": lambda summary: _share(summary.repeated_mistakes),
    "original tasks: failed otherwise": lambda summary: _share(summary.failed_otherwise),
    **{str(mode): _mode(mode) for mode in FailureMode},
    "failed, mode not recorded": _mode(NO_MODE),
    **{f"labelled {finding}": _label(finding) for finding in Finding},
    "passes labelled model-wrong": lambda summary: _count(summary.wrong_passes or None),
    "failures that claimed success": lambda summary: _share(summary.false_claims),
    "median diff, lines": lambda summary: None if summary.median_diff is None else f"{summary.median_diff:g}",
    "diff against the reference": lambda summary: (
        None if summary.diff_to_reference is None else f"{summary.diff_to_reference:.2f}x"
    ),
    "clean diffs": lambda summary: _share(summary.clean_diffs),
    "clean JSON": lambda summary: _share(summary.clean_json),
    "latency p50": lambda summary: _time(summary.latency.p50_ms),
    "latency p95": lambda summary: _time(summary.latency.p95_ms),
    "p95 with retries": _with_retries,
    "tokens in": lambda summary: _count(summary.spending.tokens_in),
    "tokens out": lambda summary: _count(summary.spending.tokens_out),
    "cost": _cost,
}


def _per_attempt(name: str, written: Callable[[float], str]) -> Callable[[Summary], str | None]:
    def figure(summary: Summary) -> str | None:
        mean = getattr(summary.per_attempt, name)
        return None if mean is None else written(mean)

    return figure


_BESIDE_AN_AGENT = {
    "steps per attempt": _per_attempt("steps", "{:,.1f}".format),
    "cost per attempt": _per_attempt("cost", amount),
    "time per attempt": _per_attempt("ms", duration),
}


def short(title: str) -> str:
    """The title cut to fit. It loses its middle, because long names tend to differ at their ends."""
    line, half = one_line(title, 10**6), _WIDEST_TITLE // 2
    return line if len(line) <= _WIDEST_TITLE else f"{line[: half - 1]}…{line[-half:]}"


def measures(parts: Sequence[Part]) -> Table:
    """The table of figures, with a column a model. A figure that no model has is left out."""
    wanted = MEASURES | _BESIDE_AN_AGENT if any(part.summary.agent for part in parts) else MEASURES
    rows: list[list[str | None]] = [[name, *(get(part.summary) for part in parts)] for name, get in wanted.items()]
    for at, part in enumerate(parts, 1):
        if part.column.run.legacy:
            for row in rows:
                row[at] = None if row[0] in tuple(FailureMode) else row[at]
    rows.append(["errors, in no rate", *(f"{part.column.run.errors:,}" for part in parts)])
    return Table(["", *(short(part.column.title) for part in parts)], [row for row in rows if any(row[1:])], folds=True)


def groups(parts: Sequence[Part]) -> Iterator[Table]:
    """Each model's score by family, and by slice, where the cases have any."""
    kinds = {"family": [part.summary.families for part in parts], "slice": [part.summary.slices for part in parts]}
    for kind, by_model in kinds.items():
        if any(names := in_order(name for scores in by_model for name in scores)):
            rows = [[name or "(none)", *(_group(scores.get(name)) for scores in by_model)] for name in names]
            yield Table([kind, *(short(part.column.title) for part in parts)], rows, folds=True)


def _group(score: Score | None) -> str | None:
    return f"{percent(score.rate)} of {counted(score.cases, 'case')}" if score and score.cases else None


def shifts(kind: str, by_group: Mapping[str | None, Shift]) -> Table:
    rows = [
        [name or "(none)", shift.after.cases, percent(shift.before.rate), percent(shift.after.rate), points(shift)]
        for name, shift in by_group.items()
    ]
    return Table([kind, "cases", "baseline", "candidate", "points"], rows)


def points(shift: Shift) -> str:
    return f"{shift.points:+.3g}" if shift.points else "0"


def cell_words(cell: Cell, context: ReportContext) -> str | None:
    """A cell in words, such as `1/3 wrong-output, flips`. None for an empty one."""
    if not cell.rows:
        return None
    words = [outcome for outcome in cell.outcomes if outcome != "pass"] + ["flips"] * cell.flips
    if any(row.repeated_mistake for row in cell.rows):
        words.append("repeated the mistake")
    if any(map(false_claim, cell.rows)):
        words.append("claimed success")
    labels = [context.labels.standing(row) for row in cell.rows if row.passed is False]
    labels += map(context.labels.wrong_pass, cell.rows)
    words += sorted({f"labelled {label.label}" for label in labels if label})
    return " ".join(filter(None, (f"{cell.passed}/{cell.judged}" if cell.judged else "", ", ".join(words))))
