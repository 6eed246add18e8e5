"""A diff as numbered lines, with the changed words marked: what the terminal and the HTML pages both draw."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING, Literal

from runner.display.terminal import styled
from runner.text import counted, printable

if TYPE_CHECKING:
    from unidiff.patch import Hunk, PatchedFile

MOST_LINES = 2000
_LONGEST_LINE = 2000
_MOST_WORDS = 200
_WORD = re.compile(r"\w+|\s+|.")

Kind = Literal["added", "removed", "same", "hunk", "note"]
SIGNS: dict[Kind, str] = {"added": "+", "removed": "-", "same": " ", "hunk": "", "note": ""}
_KINDS: dict[str, Kind] = {"+": "added", "-": "removed", " ": "same"}
_COLOURS: dict[Kind, str] = {"added": "green", "removed": "red", "hunk": "cyan"}


@dataclass(frozen=True)
class DiffLine:
    kind: Kind
    text: str
    """Printable, and without its sign."""
    old: int | None = None
    new: int | None = None
    changed: tuple[tuple[int, int], ...] = ()
    """The stretches of `text` that differ from the line that it replaces, or that replaces it."""

    @property
    def sign(self) -> str:
        return SIGNS[self.kind]


@dataclass(frozen=True)
class FileDiff:
    path: str
    """Empty for text that does not parse as a diff, which is then shown line for line."""
    lines: tuple[DiffLine, ...]
    note: str = ""
    added: int = 0
    removed: int = 0

    def pairs(self) -> Iterator[tuple[DiffLine | None, DiffLine | None]]:
        """The lines side by side: each removed line faces the added line that took its place."""
        for differs, group in groupby(self.lines, lambda line: line.kind in ("added", "removed")):
            lines = list(group)
            if differs:
                yield from zip_longest(*([one for one in lines if one.kind == kind] for kind in ("removed", "added")))
            else:
                yield from zip(lines, lines, strict=True)


def files_of(diff: str, most: int = MOST_LINES) -> list[FileDiff]:
    """Splits a diff, or any other text, into files. Past `most` lines, a note says how many are left out."""
    files = _parsed(diff) or ([_unparsed(diff)] if diff.strip() else [])
    kept: list[FileDiff] = []
    for file in files:
        kept.append(replace(file, lines=_with_changed_words(file, most)))
        most -= max(1, len(file.lines))
        if most <= 0:
            break
    if left := sum(max(1, len(file.lines)) for file in files) - sum(max(1, len(file.lines)) for file in kept):
        kept[-1] = replace(kept[-1], lines=(*kept[-1].lines, DiffLine("note", f"… {counted(left, 'more line')}")))
    return kept


def highlighted(diff: str, most: int = MOST_LINES) -> str:
    """A diff, or any other text, coloured for the terminal. It reads as a diff without its colour too."""
    lines = []
    for file in files_of(diff, most):
        if file.path:
            lines.append(styled(file.path, bold=True) + styled(f"  ({file.note})" if file.note else "", dim=True))
        lines += map(_coloured, file.lines)
    return "\n".join(lines)


def _coloured(line: DiffLine) -> str:
    colour, parts, at = _COLOURS.get(line.kind), [], 0
    if colour is None:
        return line.sign + line.text
    for start, end in line.changed:
        parts += [styled(line.text[at:start], colour), styled(line.text[start:end], colour, bold=True)]
        at = end
    return "".join([styled(line.sign, colour), *parts, styled(line.text[at:], colour)])


def _parsed(diff: str) -> list[FileDiff]:
    from unidiff.errors import UnidiffParseError

    from runner.patch import diff_objects

    try:
        files = [_file(file) for file in diff_objects(diff)]
    except (UnidiffParseError, ValueError, LookupError, AttributeError):
        return []
    # Where a hunk's counts are too small, the parser drops lines without a word. A reader must see them all.
    signed = len(re.findall(r"^[-+]", diff, re.MULTILINE))
    headers = 2 * len(re.findall(r"^--- .*\n\+\+\+ .*\n@@ -\d", diff, re.MULTILINE))
    return files if signed == headers + sum(file.added + file.removed for file in files) else []


def _file(file: "PatchedFile") -> FileDiff:
    from runner.patch.formats.headers import name_of

    names = (name_of(name) or "/dev/null" for name in (file.source_file, file.target_file))
    old, new = (re.sub("^[ab]/", "", _text(name)) for name in names)
    modes = re.findall(r"^(?:old|new) mode (\d+)", "".join(map(str, file.patch_info or ())), re.MULTILINE)
    notes = {
        "new": old == "/dev/null",
        "deleted": new == "/dev/null",
        f"was {old}": "/dev/null" not in (old, new) and old != new,
        "binary": file.is_binary_file,
        f"mode {' to '.join(modes)}": bool(modes),
    }
    lines = tuple(line for hunk in file for line in _hunk(hunk))
    note = ", ".join(words for words, holds in notes.items() if holds)
    return FileDiff(old if new == "/dev/null" else new, lines, note, file.added, file.removed)


def _hunk(hunk: "Hunk") -> Iterator[DiffLine]:
    ranges = f"-{hunk.source_start},{hunk.source_length} +{hunk.target_start},{hunk.target_length}"
    yield DiffLine("hunk", f"@@ {ranges} @@ {_text(hunk.section_header)}".rstrip())
    for line in hunk:
        if kind := _KINDS.get(line.line_type):
            yield DiffLine(kind, _text(line.value), line.source_line_no, line.target_line_no)
        elif line.value.strip():
            yield DiffLine("note", "\\" + _text(line.value))


def _unparsed(text: str) -> FileDiff:
    def line_of(raw: str) -> DiffLine:
        if raw.startswith(("@@", "--- ", "+++ ")):
            return DiffLine("hunk", _text(raw))
        return DiffLine(_KINDS[raw[0]], _text(raw[1:])) if raw[:1] in _KINDS else DiffLine("note", _text(raw))

    return FileDiff("", tuple(map(line_of, text.removesuffix("\n").split("\n"))))


def _text(raw: str) -> str:
    text = printable(raw.removesuffix("\n").removesuffix("\r"))
    return text if len(text) <= _LONGEST_LINE else text[:_LONGEST_LINE] + "…"


def _with_changed_words(file: FileDiff, most: int) -> tuple[DiffLine, ...]:
    lines = file.lines[:most]
    marked: dict[int, DiffLine] = {}
    for old, new in replace(file, lines=lines).pairs():
        if old and new and old is not new:
            before, after = _changes(_WORD.findall(old.text), _WORD.findall(new.text))
            marked[id(old)], marked[id(new)] = replace(old, changed=before), replace(new, changed=after)
    return tuple(marked.get(id(line), line) for line in lines)


def _changes(old: Sequence[str], new: Sequence[str]) -> tuple[tuple[tuple[int, int], ...], ...]:
    """The spans that differ in each of two lines. Lines with little in common get none, or all would be marked."""
    if max(len(old), len(new)) > _MOST_WORDS:
        return (), ()
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    if matcher.ratio() < 0.6:
        return (), ()
    edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]

    def stretches(words: Sequence[str], spans: list[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
        return tuple((len("".join(words[:start])), len("".join(words[:end]))) for start, end in spans if start < end)

    return stretches(old, [edit[1:3] for edit in edits]), stretches(new, [edit[3:5] for edit in edits])
