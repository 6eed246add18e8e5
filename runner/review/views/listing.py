"""The queue as a table, and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from runner.cases.case import Case
from runner.display.terminal import table
from runner.results.labels import Labels
from runner.results.named_tests import fields_on_tests, line_on_tests
from runner.review.loading import ReviewData
from runner.review.queue import QueueItem
from runner.review.views.item_details import failure_of, models_of, notices_for, reasons_for
from runner.review.views.log_excerpt import headline
from runner.text import one_line


def as_table(items: Sequence[QueueItem], data: ReviewData) -> str:
    """The items as a table. A column that is empty all the way down is left out."""
    rows = [_cells(item, data.cases.get(item.row.case), data.labels) for item in items]
    modes = {row["mode"] for row in rows} - {"wrong-output", "pass"}
    headers = [name for name in rows[0] if any(row[name] for row in rows) and (name != "mode" or modes)]
    return table(headers, ([row[name] or None for name in headers] for row in rows), left=len(headers))


def _cells(item: QueueItem, case: Case | None, labels: Labels) -> dict[str, str]:
    row, given = item.row, labels.on(item.row)
    state = _state(item, case)
    return {
        "attempt": row.attempt,
        "case": row.case + ("" if state == "current" else f" ({state})"),
        "mode": row.outcome,
        "given by": one_line(", ".join(models_of(item)), 40),
        "why": ", ".join(reason.short for reason in reasons_for(item, given)),
        "labels": ", ".join(f"{label.label} ({label.author})" for label in given),
        "tests": one_line(line_on_tests(row, most=1), 80),
        "failure": "" if row.passed else one_line(headline(failure_of(row)), 50),
    }


def as_json(item: QueueItem, data: ReviewData) -> dict[str, object]:
    row, case, given = item.row, data.cases.get(item.row.case), data.labels.on(item.row)
    names = ("case", "attempt", "run", "model", "kind", "family", "failure_mode", "reason")
    return {
        **{name: getattr(row, name) for name in names},
        **fields_on_tests(row),
        "subject": item.subject,
        "models": item.models,
        "attempts": [vote.attempt for vote in item.votes],
        "regression": asdict(item.regression) if item.regression else None,
        "false_claim": item.claim,
        "source": item.source,
        "likeness": item.likeness,
        "peek": item.peek,
        "why": [f"{reason.short}: {reason.long}" for reason in reasons_for(item, given)],
        "case_state": _state(item, case),
        "notices": list(notices_for(row, case, data.run_names[row.run])),
        "labels": [asdict(label) for label in given],
        "failure": failure_of(row),
        "patch": row.patch,
    }


def _state(item: QueueItem, case: Case | None) -> str:
    if case is None:
        return "gone"
    if case.retired:
        return "retired"
    return "current" if item.row.case_hash in (None, case.hash) else "changed"
