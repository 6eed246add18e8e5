"""A report as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from runner.reports.context import ReportContext
from runner.reports.report import Part, Report
from runner.reports.summary import Spending, spending_of
from runner.results.claims import false_claim
from runner.results.row import Row
from runner.text import printable

_OF_A_ROW = (
    *("run", "attempt", "time", "model", "case", "repeat", "family", "slice", "case_hash"),
    *("passed", "failure_mode", "reason", "error", "diff_size", "repairs", "model_ms", "verify_ms", "rescored_from"),
)
_OF_AN_AGENT = ("agent", "steps", "agent_ms", "agent_limit")
# A spreadsheet that splits at semicolons or tabs sees other fields than we wrote, so a formula can start there too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\n]))(?=[ "]*[-=+@\uff0d\uff1d\uff0b\uff20])""")


def report(report: Report) -> str:
    more = ("retry_ms", "tokens_in", "tokens_out", "cost", "passed_after_feedback", "label", "run_complete")
    return written((*_OF_A_ROW, *more, *_OF_AN_AGENT, "false_claim", "repeated_mistake"), _attempts(report))


def _attempts(report: Report) -> Iterator[list[object]]:
    for part in report.parts:
        for cell in part.column.cells.values():
            for row in cell.rows:
                yield _line(row, part, report.context)


def _line(row: Row, part: Part, context: ReportContext) -> list[object]:
    run = part.column.run
    spent = spending_of([row], context.prices.get(row.model)) if part.paid else Spending()
    label = context.labels.standing(row)
    return [
        *(getattr(row, name) for name in _OF_A_ROW),
        None if run.legacy else row.retry_ms,
        spent.tokens_in,
        spent.tokens_out,
        spent.cost,
        any(one.passed for one in row.feedback) if row.feedback else None,
        label and label.label,
        run.complete,
        *(getattr(row, name) for name in _OF_AN_AGENT),
        false_claim(row),
        row.repeated_mistake,
    ]


def written(headers: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(headers)
    writer.writerows(map(_field, line) for line in lines)
    return text.getvalue()


def _field(value: object) -> object:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, tuple):
        value = " ".join(value)
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
