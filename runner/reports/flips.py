"""Whose fault it is when a case both passes and fails."""

from collections.abc import Hashable, Iterable, Sequence
from enum import StrEnum

from runner.failures import Reason
from runner.reports.context import ReportContext
from runner.reports.grid import Cell
from runner.results.read import Run
from runner.results.row import Row


class Blame(StrEnum):
    VERIFIER = "flaky verifier"
    MODEL = "unstable model"
    UNKNOWN = "cause unknown"


class Flips:
    """Knows which patches have had two verdicts, from whichever model and in whichever run."""

    def __init__(self, runs: Sequence[Run], context: ReportContext) -> None:
        self._verbatim = {name for name, case in context.cases.items() if case.verbatim}
        rows = [row for run in {id(run): run for run in (*runs, *context.history)}.values() for row in run.rows]
        failed = {self._trial(row) for row in rows if row.passed is False}
        suspects = {row.patch for row in rows if row.passed is False}
        passed = {self._trial(row) for row in rows if row.passed and (row.patch in suspects or self._verbatim)}
        self._flaky = (failed & passed) - {None}

    def flaky(self, rows: Iterable[Row]) -> list[Row]:
        """The rows whose patch has also had the other verdict."""
        if not self._flaky:
            return []
        return [row for row in rows if row.passed is not None and self._trial(row) in self._flaky]

    def blame(self, cell: Cell) -> Blame:
        if self.flaky(cell.rows):
            return Blame.VERIFIER
        judged = [row for row in cell.rows if row.passed is not None]
        if all(row.patch is not None or row.reply is not None for row in judged):
            return Blame.MODEL
        # Rows from other tools may lack the texts, but patches of different sizes are different patches.
        sizes = [{row.diff_size for row in judged if row.passed is verdict} for verdict in (True, False)]
        return Blame.MODEL if None not in sizes[0] and not sizes[0] & sizes[1] else Blame.UNKNOWN

    def _trial(self, row: Row) -> Hashable:
        """A key that two attempts share only if the verifier judged the same thing, under the same limits."""
        text = row.reply if row.patch is None or row.case in self._verbatim else row.patch
        if text is None or row.reason in _NOT_THE_VERIFIERS or row.refusal is not None:
            return None
        version = row.case_hash or row.run, row.judging_hash
        return row.case, version, text, str(row.settings.get("timeout")), row.sandbox, row.image


_NOT_THE_VERIFIERS = (Reason.NEEDED_REPAIR, Reason.TRUNCATED)
"""Failures that turn on how the reply came, and not on what it says."""
