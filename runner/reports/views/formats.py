"""From a report or a decision to the text of each format."""

from collections.abc import Iterable
from typing import Protocol

from runner.display.document import Block, for_markdown, for_terminal
from runner.reports.context import ReportContext
from runner.reports.grid import Grid


class Document(Protocol):
    """What a command reports. People read its blocks, and programs the other formats, whose fields stay the same."""

    @property
    def title(self) -> str: ...

    @property
    def context(self) -> ReportContext: ...

    @property
    def grid(self) -> Grid:
        """The attempts that a page can open."""

    def blocks(self, *, top_first: bool) -> Iterable[Block]:
        """The blocks in reading order. In a terminal the eye rests on the end, and elsewhere on the top."""

    def json(self) -> str: ...

    def csv(self) -> str: ...

    def junit(self) -> str: ...


def written(document: Document, format: str) -> str:
    if format == "table":
        return for_terminal(document.blocks(top_first=False))
    if format == "markdown":
        return for_markdown(document.blocks(top_first=True))
    if format == "html":
        from runner.reports.views.as_html import page  # It loads Jinja and Pygments.

        return page(document.title, document.blocks(top_first=True), document.grid, document.context)
    return {"json": document.json, "csv": document.csv, "junit": document.junit}[format]()
