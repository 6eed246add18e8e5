"""A few kinds of block, which each format for people writes in its own way. All their text is untrusted."""

import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from runner.display.diff import highlighted
from runner.display.terminal import COLOURS, styled, table
from runner.text import counted, one_line, printable

_LONGEST = 2000
_WIDEST = 120
_TONES = COLOURS | {"hold": "red", "promote": "green", "ok": "green", "warn": "yellow", "fail": "red"}
_TONES |= {"open": "yellow", "undecided": "yellow"}

# GitHub finds mentions, references and addresses in the rendered text, so only a code span keeps them inert.
_PLAIN_WORD = re.compile(
    r"""["'(]*(?:[^\W_]+(?:[-+/.,'_=][^\W_]+)*|[-+][0-9.]+|\d\d:\d\d|[-/=]|--[a-z-]+)%?["')]*[.,;:]?"""
)
_LINKED_WORD = re.compile(r"(?i)\bwww\.|\bGH-[0-9]")
_STARTS_A_BLOCK = re.compile(r"[-+=]+|[0-9]+[.)]")


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 2
    tone: str | None = None


@dataclass(frozen=True)
class Paragraph:
    """A paragraph, or an item of a list."""

    text: str
    command: str | None = None
    more: str | None = None
    tone: str | None = None


@dataclass(frozen=True)
class Items:
    lines: Sequence[Paragraph]


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: int = 1
    folds: bool = False
    """Its columns are models, so those that do not fit a terminal can go on in a table below."""


@dataclass(frozen=True)
class Checks:
    """A list of checks, each a status, a name and a sentence."""

    rows: Sequence[tuple[str, str, str]]


@dataclass(frozen=True)
class Verbatim:
    text: str
    diff: bool = False


TextBlock = Heading | Paragraph | Items | Table | Checks | Verbatim


@dataclass(frozen=True)
class Drawn:
    """What only a page can show, such as a chart, and the blocks that stand for it elsewhere."""

    macro: str
    values: Sequence[object]
    otherwise: Iterable["Block"] = ()
    alone: bool = False
    """It makes cards of its own, and is no part of the section before it."""


Block = TextBlock | Drawn


def _as_text(blocks: Iterable[Block]) -> Iterator[TextBlock]:
    for block in blocks:
        yield from _as_text(block.otherwise) if isinstance(block, Drawn) else [block]


def at_most(most: int, lines: Sequence[Paragraph]) -> Items:
    more = [Paragraph(f"and {len(lines) - most:,} more; --format json has them all")] if len(lines) > most else []
    return Items([*lines[:most], *more])


def cut_table(most: int, whole: Table, noun: str) -> Iterator[Block]:
    yield replace(whole, rows=whole.rows[:most])
    if len(whole.rows) > most:
        yield Paragraph(f"And {counted(len(whole.rows) - most, f'more {noun}')}; --format json has them all.")


def for_terminal(blocks: Iterable[Block]) -> str:
    parts: list[str] = []
    glued = False
    for block in _as_text(blocks):
        parts += ["\n" if glued else "\n\n", _in_terminal(block)]
        glued = isinstance(block, Heading) and block.level > 1
    return "".join(parts[1:]) + "\n"


def _in_terminal(block: TextBlock) -> str:
    match block:
        case Heading():
            return styled(one_line(block.text, _LONGEST), _TONES.get(block.tone or ""), bold=True)
        case Paragraph():
            return _terminal_line(block, "", "")
        case Items():
            return "\n".join(_terminal_line(line, "  - ", "    ") for line in block.lines)
        case Table():
            return _terminal_table(block, shutil.get_terminal_size().columns if sys.stdout.isatty() else None)
        case Checks():
            width = max(len(name) for _, name, _ in block.rows)
            return "\n".join(_check(status, name.ljust(width), words) for status, name, words in block.rows)
        case Verbatim():
            return highlighted(block.text, sys.maxsize) if block.diff else printable(block.text).strip("\n")


def _terminal_table(whole: Table, width: int | None) -> str:
    def drawn(columns: Sequence[int]) -> str:
        rows = [[row[at] for at in columns] for row in whole.rows]
        return table([one_line(whole.headers[at]) for at in columns], rows, left=whole.left)

    folds = [[0]]
    for at in range(1, len(whole.headers)):
        # The second line, of dashes, is as wide as the table.
        if width and whole.folds and folds[-1][1:] and len(drawn([*folds[-1], at]).split("\n")[1]) > width:
            folds.append([0])
        folds[-1].append(at)
    return "\n\n".join(map(drawn, folds))


def _check(status: str, name: str, words: str) -> str:
    indent = " " * (len(name) + 10)
    word = styled(f"{status.upper() if status == 'hold' else status:<4}", _TONES.get(status), dim=status == "skip")
    return f"  {word}  {name}  {_wrapped(words, indent, indent).lstrip()}"


def _terminal_line(line: Paragraph, first: str, rest: str) -> str:
    parts = [styled(_wrapped(line.text, first, rest), _TONES.get(line.tone or ""), bold=bool(line.tone))]
    parts += [styled(_wrapped(line.more, rest, rest), dim=True)] if line.more else []
    parts += [f"{rest or '  '}$ {styled(_command(line.command), bold=True)}"] if line.command else []
    return "\n".join(parts)


def _wrapped(text: str, first: str, rest: str) -> str:
    """Wraps the text to the terminal's width. In a pipe a sentence stays on one line, for grep."""
    width = max(len(first) + 20, min(shutil.get_terminal_size().columns, _WIDEST)) if sys.stdout.isatty() else 10**6
    line = one_line(text, _LONGEST)
    return textwrap.fill(
        line, width, initial_indent=first, subsequent_indent=rest, break_long_words=False, break_on_hyphens=False
    )


def _command(command: str) -> str:
    return printable(command).replace("\n", "\\n")


def for_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_in_markdown, _as_text(blocks))) + "\n"


def _status_in_markdown(status: str) -> str:
    return f"**{status}**" if status in ("hold", "warn", "open") else status


def _in_markdown(block: TextBlock) -> str:
    match block:
        case Heading():
            return f"{'#' * (block.level + 1)} {inert(block.text)}"
        case Paragraph():
            return ("> " if block.tone else "") + _markdown_line(block)
        case Items():
            return "\n".join(f"- {_markdown_line(line)}" for line in block.lines)
        case Table():
            rules = [":--" if at < block.left else "--:" for at in range(len(block.headers))]
            return _pipes([[*map(_cell, block.headers)], rules, *([*map(_cell, row)] for row in block.rows)])
        case Checks():
            rows = [[_status_in_markdown(status), _cell(name), _cell(why)] for status, name, why in block.rows]
            return _pipes([["", "signal", ""], [":--"] * 3, *rows])
        case Verbatim():
            text = printable(block.text).strip("\n")
            fence = "`" * max(3, _longest_ticks(text) + 1)
            return f"{fence}{'diff' if block.diff else 'text'}\n{text}\n{fence}"


def _markdown_line(line: Paragraph) -> str:
    text = f"**{inert(line.text)}**" if line.tone else inert(line.text)
    return " ".join(filter(None, (text, inert(line.more or ""), line.command and _code(_command(line.command)))))


def inert(text: str) -> str:
    """One line of Markdown that renders as this text, and links to nothing and notifies nobody."""
    words = one_line(text, _LONGEST).split()
    plain = [bool(_PLAIN_WORD.fullmatch(word)) and not _LINKED_WORD.search(word) for word in words]
    if words and words != ["-"] and _STARTS_A_BLOCK.fullmatch(words[0]):
        plain[0] = False
    return " ".join(word if safe else _code(word) for word, safe in zip(words, plain, strict=True))


def _code(text: str) -> str:
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _cell(value: object) -> str:
    return "-" if value is None else inert(str(value)).replace("|", "\\|")


def _pipes(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
