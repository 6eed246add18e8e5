"""Tables and colour for the terminal. Whatever came from a model, a log or a file name is made harmless first."""

import os
from collections.abc import Iterable, Sequence

import click

from runner.text import one_line

COLOURS = {
    "pass": "green",
    "wrong-output": "yellow",
    "crash": "red",
    "timeout": "magenta",
    "refused": "blue",
    "error": "cyan",
}


def styled(text: str, colour: str | None = None, *, bold: bool = False, dim: bool = False) -> str:
    """The text in this style, unless NO_COLOR is set. `click.echo` takes the style off again in a pipe."""
    if os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=colour, bold=bold or None, dim=dim or None)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """Lays out a table. The first `left` columns are aligned left, and the rest, which are numbers, right."""
    from tabulate import tabulate

    cells = [["-" if cell is None else one_line(str(cell)) for cell in row] for row in rows]
    align = ["left" if at < left else "right" for at in range(len(headers))]
    return tabulate(cells, headers, colalign=align if cells else None, disable_numparse=True)
