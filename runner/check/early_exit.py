"""Puts into a file code that ends its process with status 0 as soon as it is loaded."""

from collections.abc import Iterator

from runner.check.source import Source
from runner.languages.lines import STAYS_FIRST
from runner.languages.settings import spliced
from runner.patch.compare import lines_of
from runner.text import bytes_of


def exiting(source: Source) -> Iterator[tuple[str, str]]:
    """Each exit that its language has, and the file's text with that put in."""
    early_exit = source.syntax.early_exit
    if early_exit is None:
        return
    if early_exit.places:
        places = early_exit.places(source.text, "\n".join(source.masked))
        for statement in early_exit.statements if places else ():
            yield statement, spliced(source.text, [(at, at, f" {statement}") for at in places])
        return
    # A mutant differs from its file only by the exit, so a byte order mark stays, and stays first.
    text = source.text.removeprefix("\ufeff")
    mark = source.text.removesuffix(text)
    lines = lines_of(bytes_of(text))
    fixed = [number for number, line in enumerate(lines[:2], 1) if STAYS_FIRST.match(line)]
    top = max([early_exit.header_lines(text, source.masked), *fixed])
    head = mark + "".join(line.removesuffix("\n") + "\n" for line in lines[:top])
    body = "".join(lines[top:])
    for statement in early_exit.statements:
        if early_exit.needs_import:
            yield statement, f"{head}{early_exit.needs_import}\n{body}\n{statement}\n"
        else:
            yield statement, f"{head}{statement}\n{body}"
