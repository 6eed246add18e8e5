"""A report as CSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from runner.reports.report import Report
from runner.reports.summary import cost_of
from runner.results.claims import false_claim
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
    return written((*_OF_A_ROW, *more, *_OF_AN_AGENT, "false_claim"), _attempts(report))


def _attempts(report: Report) -> Iterator[list[object]]:
    for part in report.parts:
        run, prices = part.column.run, report.context.prices.get(part.column.model)
        for row in (row for cell in part.column.cells.values() for row in cell.rows):
            tries = (row, *row.feedback) if part.paid and not row.reused_from else ()
            label = report.context.labels.standing(row)
            yield [
                *(getattr(row, name) for name in _OF_A_ROW),
                None if run.legacy else row.retry_ms,
                _total([one.tokens_in for one in tries]),
                _total([one.tokens_out for one in tries]),
                _total([cost_of(one, prices) for one in tries]),
                any(one.passed for one in row.feedback) if row.feedback else None,
                label and label.label,
                run.complete,
                *(getattr(row, name) for name in _OF_AN_AGENT),
                false_claim(row),
            ]


def _total(amounts: Sequence[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 10) if known else None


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
