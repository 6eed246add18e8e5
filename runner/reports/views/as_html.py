"""A document's blocks as one HTML file, with no script and no outside asset."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from runner import __version__
from runner.display import phrases
from runner.display.document import Block, Checks, Drawn, Heading, Table
from runner.display.html import render
from runner.reports.context import ReportContext
from runner.reports.grid import Cell, Column, Grid
from runner.reports.summary import latency_ms
from runner.reports.views import attempts, charts, figures
from runner.reports.views.report import provenance
from runner.reports.views.steps import ShownSteps, shown_steps
from runner.results.claims import claim_sentence
from runner.results.named_tests import sentences_on_tests
from runner.results.row import Row

MOST_MARKS = 12_000
MOST_PANELS = 1200
MOST_PANEL_CHARS = 2_000_000
MOST_PANEL_LINES = 30_000
MOST_DIFF_LINES = 400
MOST_STEP_CHARS = 1_500_000
_STEP_CHARS_IN_A_PANEL = 40_000
_MARKUP_OF_A_STEP = 250
_MARKS_IN_A_CELL = 8
_COLUMNS_IN_HALF_A_PAGE = 4


@dataclass(frozen=True)
class Panel:
    """An attempt to read, and the other repeats that gave just the same."""

    anchor: str
    column: Column
    rows: list[Row]


class Panels:
    """The attempts whose texts are in the page. A big run has room only for some, and its failures come first."""

    def __init__(self, grid: Grid) -> None:
        self._anchors: dict[int, str] = {}
        groups = [
            (column, rows)
            for line in grid.lines
            for column, cell in zip(grid.columns, line.cells, strict=True)
            for rows in _alike(cell)
        ]
        self.kept: list[Panel] = []
        chars = lines = 0
        for column, rows in sorted(groups, key=lambda group: bool(group[1][0].passed)):
            for one in (rows[0], *rows[0].feedback):
                answer = attempts.head(one.patch or one.reply or "")
                chars += len(answer) + len(attempts.head(one.log_tail))
                chars += sum(map(len, sentences_on_tests(one)))
                lines += min(MOST_DIFF_LINES, answer.count("\n"))
            if len(self.kept) == MOST_PANELS or chars > MOST_PANEL_CHARS or lines > MOST_PANEL_LINES:
                break
            self.kept.append(Panel(f"attempt-{len(self.kept) + 1}", column, rows))
            self._anchors |= {id(row): f"#{self.kept[-1].anchor}" for row in rows}
        self.whole = len(self.kept) == len(groups)

    def link(self, row: Row) -> str | None:
        return self._anchors.get(id(row))


class PageSteps:
    """Agents' steps for the panels, in their order, for as long as the page has room."""

    def __init__(self, context: ReportContext) -> None:
        self._folders = context.step_folders
        self._room = MOST_STEP_CHARS

    def of(self, row: Row) -> ShownSteps | None:
        if row.agent and self._room <= 0:
            return ShownSteps((), ("To stay small, this page leaves these steps out.",))
        steps = shown_steps(row, self._folders, _STEP_CHARS_IN_A_PANEL)
        if steps:
            self._room -= steps.size + _MARKUP_OF_A_STEP * len(steps.steps)
        return steps


def _alike(cell: Cell) -> Iterable[list[Row]]:
    """Groups the attempts that are alike. Of a large cell only each outcome's first is kept, unless it is a suspect."""
    all_marked = len(cell.rows) <= _MARKS_IN_A_CELL or any(row.extra for row in cell.rows)
    rows = cell.rows if all_marked else [each[0] for each in cell.outcomes.values()]
    groups: dict[object, list[Row]] = {}
    for row in rows:
        texts = (row.outcome, row.reason, row.error, row.patch or row.reply, row.log_tail, row.repairs, row.dropped)
        tests = tuple(sentences_on_tests(row))
        groups.setdefault(id(row) if row.feedback else (texts, tests, row.trajectory), []).append(row)
    return groups.values()


@dataclass(frozen=True)
class Card:
    """A heading and its blocks. With no heading, blocks that stand on the page itself."""

    heading: Heading | None
    blocks: list[Block] = field(default_factory=list)

    @property
    def anchor(self) -> str:
        return "-".join(re.findall("[a-z]+", self.heading.text.partition(":")[0].lower())) if self.heading else ""

    @property
    def is_wide(self) -> bool:
        tables = [block for block in self.blocks if isinstance(block, Table)]
        is_drawn = any(isinstance(block, Drawn | Checks) for block in self.blocks)
        return not self.heading or is_drawn or any(len(each.headers) > _COLUMNS_IN_HALF_A_PAGE for each in tables)


def _cards(blocks: Iterable[Block]) -> list[Card]:
    cards = [Card(None)]
    for block in blocks:
        if isinstance(block, Heading) and block.level == 2:
            cards.append(Card(block))
        elif (isinstance(block, Drawn) and block.alone) or (isinstance(block, Heading) and block.level == 1):
            cards.append(Card(None, [block]))
        else:
            cards[-1].blocks.append(block)
    return cards


def page(title: str, blocks: Iterable[Block], whole: Grid, context: ReportContext) -> str:
    grid = _fitted(whole)
    return render(
        "reports/document.html",
        title=title,
        cards=_cards(blocks),
        version=__version__,
        context=context,
        grid=grid,
        cases=len(whole.lines),
        outcomes=Counter(row.outcome for column in grid.columns for row in column.run.regular),
        panels=Panels(grid),
        page_steps=PageSteps(context),
        claim_sentence=claim_sentence,
        latency_ms=latency_ms,
        most_diff_lines=MOST_DIFF_LINES,
        sentences_on_tests=sentences_on_tests,
        phrases=phrases,
        figures=figures,
        placed=charts,
        provenance=provenance,
        texts=attempts,
    )


def _fitted(grid: Grid) -> Grid:
    """The grid cut to as many lines as a browser lays out at ease. Lines with a failure are kept first."""
    kept, marks = set[str](), 0
    for line in sorted(grid.lines, key=lambda line: line.green):
        marks += 2 + _marks(line.cells)
        if kept and marks > MOST_MARKS:
            break
        kept.add(line.case)
    return replace(grid, lines=tuple(line for line in grid.lines if line.case in kept))


def _marks(cells: Sequence[Cell]) -> int:
    return sum(len(cell.rows) if len(cell.rows) <= _MARKS_IN_A_CELL else len(cell.outcomes) for cell in cells)
