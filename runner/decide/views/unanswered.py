"""The document of a decision that stopped before a side had any row."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.decide.views.as_tests import HEADERS
from runner.display.document import Block, Heading, Paragraph
from runner.reports.context import ReportContext
from runner.reports.grid import Grid, grid_from
from runner.reports.views import as_csv
from runner.reports.views.as_json import dumped
from runner.reports.views.as_junit import document, element, testcase, testsuite


@dataclass(frozen=True)
class Unanswered:
    models: Sequence[str]
    settle: str
    context: ReportContext

    @property
    def why(self) -> str:
        return f"there is no verdict of {' or '.join(self.models)} yet"

    @property
    def title(self) -> str:
        return f"UNDECIDED: {self.why}"

    @property
    def grid(self) -> Grid:
        return grid_from([])

    def blocks(self, *, top_first: bool) -> Iterator[Block]:
        yield Heading(self.title, 1, "undecided")
        yield Paragraph("To settle it:", self.settle)

    def json(self) -> str:
        line = {"rule": "complete", "status": "open", "message": self.why}
        return dumped(decision="undecided", settle=self.settle, gate=[line])

    def csv(self) -> str:
        blanks = [None] * (len(HEADERS) - 4)
        return as_csv.written(HEADERS, [["decision", self.models[-1], "undecided", self.why, *blanks]])

    def junit(self) -> str:
        line = testcase("gate", "complete", element("error", message=f"{self.why}. To settle it: {self.settle}"))
        return document("scar decide: undecided", [testsuite("gate", [line])])
