"""A diff that a tool made, cut into one section a file, so that its paths can be changed and nothing else."""

import posixpath
import re
from dataclasses import dataclass, field

from runner.patch.formats import headers
from runner.patch.normal import quoted_name

_GIT = "diff --git "
_GIT_PREFIX = re.compile(r"^[abciow12]/")
"""Git's usual two, and those of `diff.mnemonicPrefix`."""
_PLAIN_PREFIX = re.compile(r"^[ab]/")
_MOVE = re.compile(r"((?:rename|copy) (from|to)) (.+)")


@dataclass
class Section:
    """The part of a diff that is about one file. Other text, such as a commit's message, is one with no names."""

    header: list[str] = field(default_factory=list)
    body: list[str] = field(default_factory=list)
    old: str = ""
    new: str = ""
    """Both are without git's prefix. A new or deleted file has its name in both."""
    creates: bool = False
    deletes: bool = False
    moves: bool = False
    """It is a rename or a copy."""

    @property
    def lines(self) -> list[str]:
        return [*self.header, *self.body]

    def lines_with(self, old: str, new: str) -> list[str]:
        """The same change, to other paths."""
        header = []
        for line in self.header:
            text = line.removesuffix("\r")
            header.append(_renamed(text, old, new) + line[len(text) :])
        return [*header, *self.body]


def sections_of(diff: str) -> list[Section]:
    lines = diff.split("\n")
    sections = [Section()]
    at = 0
    while at < len(lines):
        line, section = lines[at], sections[-1]
        following = lines[at + 1] if at + 1 < len(lines) else ""
        names_files = line.startswith("--- ") and following.startswith("+++ ")
        in_header = bool(section.header) and not section.body
        if headers.COMMAND.match(line) or (names_files and not in_header):
            sections.append(Section(header=[line]))
        elif in_header and (line.startswith(("--- ", "+++ ")) or headers.EXTENDED.match(line)):
            section.header.append(line)
        else:
            end = _end_of_hunk(lines, at)
            section.body += lines[at:end]
            at = end
            continue
        at += 1
    for section in sections:
        _read_header(section)
    return sections


def _end_of_hunk(lines: list[str], start: int) -> int:
    """The index after a hunk, by its counts, since its lines may look like a header. For any other line, the next."""
    old, new = headers.ranges_of(lines[start]).counts or (0, 0)
    at = start + 1
    while at < len(lines) and (old > 0 or new > 0):
        mark = lines[at][:1]
        if mark not in ("", "\r", " ", "-", "+", "\\"):
            break
        old -= mark not in ("+", "\\")
        new -= mark not in ("-", "\\")
        at += 1
    return at


def _read_header(section: Section) -> None:
    """Fill in a section's names, and whether it creates, deletes or moves its file."""
    header = [line.removesuffix("\r") for line in section.header]
    first_hunk = section.body[0] if section.body else ""
    moved = {}
    for line in header:
        if line.startswith("--- "):
            section.creates |= headers.is_absent(line[4:], hunk_is_empty="-0,0 " in first_hunk)
        elif line.startswith("+++ "):
            section.deletes |= headers.is_absent(line[4:], hunk_is_empty="+0,0 " in first_hunk)
        elif line.startswith("new file mode"):
            section.creates = True
        elif line.startswith("deleted file mode"):
            section.deletes = True
        elif move := _MOVE.match(line):
            moved[move[2]] = headers.name_of(move[3])
    if names := _names_in(header):
        old, new = names
        section.moves = bool(moved)
        section.old = _tidy(moved.get("from") or old)
        section.new = _tidy(moved.get("to") or new)


def _names_in(header: list[str]) -> tuple[str, str] | None:
    """A header's old and new names, without git's prefix. Where it has only one, that stands for both."""
    prefix = _PLAIN_PREFIX
    old: str | None = None
    new: str | None = None
    for line in header:
        if line.startswith(_GIT):
            prefix = _GIT_PREFIX
            old, new = headers.git_names(line.removeprefix(_GIT))
        elif line.startswith("--- "):
            old = headers.name_of(line[4:])
        elif line.startswith("+++ "):
            new = headers.name_of(line[4:])
    old = old or new
    if not old:
        return None
    return prefix.sub("", old), prefix.sub("", new or old)


def _tidy(name: str) -> str:
    """A name in normal form, with no first slash: git takes that off in some lines, and not in others."""
    return posixpath.normpath(name).lstrip("/")


def _renamed(line: str, old: str, new: str) -> str:
    if line.startswith(_GIT):
        return f"{_GIT}{quoted_name(f'a/{old}')} {quoted_name(f'b/{new}')}"
    if move := _MOVE.match(line):
        return f"{move[1]} {quoted_name(old if move[2] == 'from' else new)}"
    if line.startswith(("--- ", "+++ ")) and headers.name_of(line[4:]):
        name = f"a/{old}" if line.startswith("-") else f"b/{new}"
        _, tab, stamp = line.partition("\t")
        return f"{line[:4]}{quoted_name(name)}{tab}{stamp}"
    return line
