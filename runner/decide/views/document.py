"""A decision as a document."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from runner.decide.gate import Decision
from runner.decide.views import as_json, as_tests, blocks
from runner.display.document import Block
from runner.reports.context import ReportContext
from runner.reports.grid import Grid, grid_from


@dataclass(frozen=True)
class DecisionDocument:
    decision: Decision
    diffs: bool = False

    @property
    def title(self) -> str:
        return blocks.verdict(self.decision)

    @property
    def context(self) -> ReportContext:
        return self.decision.findings.comparison.context

    @property
    def grid(self) -> Grid:
        """The grid of both sides, with the suspects' extra repeats."""
        it = self.decision.findings
        grid = grid_from(list(it.sides.values()))
        tries = {each.tries.case: (each.tries.before, each.tries.after) for each in it.suspects}
        return replace(grid, lines=tuple(replace(line, cells=tries.get(line.case, line.cells)) for line in grid.lines))

    def blocks(self, *, top_first: bool) -> Iterator[Block]:
        return blocks.blocks(self.decision, diffs=self.diffs, top_first=top_first)

    def json(self) -> str:
        return as_json.written(self.decision, diffs=self.diffs)

    def csv(self) -> str:
        return as_tests.csv(self.decision)

    def junit(self) -> str:
        return as_tests.junit(self.decision)
