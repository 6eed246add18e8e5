"""Whole files: a path, and the file's new text in a fence. Read only when asked for, since a snippet looks the same."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

from runner.edit_format import EditFormat
from runner.patch import encoding
from runner.patch.answer import declines
from runner.patch.edits import Edit
from runner.patch.formats.fenced_text import FencedText, read_fenced
from runner.patch.formats.path_lines import name_in_fence, name_in_sentence, name_on
from runner.patch.formats.scanner import FormatReader, Scanner
from runner.patch.repairs import Repair
from runner.patch.replacement import SEARCH
from runner.patch.rewrite import hunk_between, why_elided
from runner.tree import File

_OPENING_FENCE = re.compile(r"```|~~~")
_OTHER_FORMAT = re.compile(r"diff --git |--- \S.*\n\+\+\+ |@@[ \n]|(?:.*<<.*\n)?\*\*\* (?:Begin Patch|\w+ File: )")
_SHORT_EXTENSION = re.compile(r"\.[a-z]{1,4}$")
_COMMAND_LANGUAGES = ("sh", "bash", "shell", "console", "zsh", "output")


@dataclass(frozen=True)
class _Listing:
    text: FencedText
    language: str
    has_path: bool
    """Its path was given as asked, and not guessed."""


class WholeFileReader(FormatReader):
    def __init__(self, scanner: Scanner) -> None:
        super().__init__(scanner)
        self._name: str | None = None
        """The path that was given for the next fence."""
        self._listings: dict[str | None, list[_Listing]] = defaultdict(list)
        """By path. Under None are those that nothing ties to a file."""
        self._has_given_path = False
        self._prose_lines_before = 0

    def take_line(self, line: str) -> bool:
        scanner = self.scanner
        following = [each.strip() for each in scanner.lines[scanner.at : scanner.at + 3] if each.strip()]
        is_above_fence = bool(following) and _OPENING_FENCE.match(following[0]) and not scanner.open_fences
        self._name = name_on(line, scanner.paths.starter) if is_above_fence else None
        return self._name is not None

    def is_partial_header(self, line: str) -> bool:
        return name_on(line, self.scanner.paths.starter) is not None

    def enter_fence(self, fence: str, info: str) -> bool:
        scanner = self.scanner
        name = self._name or name_in_fence(info, scanner.paths.starter)
        self._name = None
        is_patch_file = name is not None and name.endswith((".diff", ".patch"))
        if not is_patch_file and self._holds_other_format(info):
            return False
        name = name or self._take_name_inside()
        has_path = name is not None
        self._has_given_path |= has_path
        if name is None and scanner.prose_lines > self._prose_lines_before:
            name = name_in_sentence(scanner.recent_prose, scanner.paths.starter) or self._name_above_prose()
        self._prose_lines_before = scanner.prose_lines

        text = read_fenced(scanner, fence, _edit_of(name))
        self._listings[name].append(_Listing(text, info.partition(" ")[0].lower(), has_path))
        scanner.open_fences.clear()
        scanner.closed = scanner.edit_is_complete = text.surely_closed
        return True

    def finish(self) -> None:
        scanner = self.scanner
        closed = scanner.closed
        nameless = self._listings.pop(None, [])
        for listing in nameless:
            if name := self._guess_name(listing):
                self._listings[name].append(listing)
            else:
                scanner.repairs.add(Repair.PROSE)
        edits = [edit for name, listings in self._listings.items() if (edit := self._edit_for(name, listings))]
        # A file that comes back as it was is no change, not even to a protected file.
        changes = [edit for edit in edits if edit.changes_lines or edit.creates or edit.flaw]
        for edit in changes if changes or scanner.edits else edits:
            scanner.begin(edit)
        scanner.closed = closed

    def _holds_other_format(self, info: str) -> bool:
        scanner = self.scanner
        first_lines = [line.strip() for line in scanner.lines[scanner.at : scanner.at + 3]]
        if info.lower() in ("diff", "patch", "udiff") or any(map(SEARCH.fullmatch, first_lines)):
            return True
        return _OTHER_FORMAT.match("\n".join(first_lines).lstrip()) is not None

    def _take_name_inside(self) -> str | None:
        """Read a path on the fence's first line, bare or as a comment. The line stays only if the file has it."""
        scanner = self.scanner
        line = scanner.peek()
        name = name_on(line, scanner.paths.starter)
        if name is None:
            return None
        is_new_path = _SHORT_EXTENSION.search(name) and (name == line or "/" in name)
        is_all_there_is = _OPENING_FENCE.match("".join(scanner.lines[scanner.at + 1 : scanner.at + 2]).strip())
        if is_all_there_is or not (name in scanner.paths.starter or is_new_path):
            return None
        if not scanner.paths.has_line(_edit_of(name), line):
            scanner.at += 1
        return name

    def _name_above_prose(self) -> str | None:
        """A path as a heading, with a sentence between it and the fence."""
        scanner = self.scanner
        above = [line.strip() for line in scanner.lines[max(scanner.at - 5, 0) : scanner.at - 1] if line.strip()]
        name = name_on(above[-2], scanner.paths.starter) if len(above) > 1 else None
        is_last_line_of_code = name is not None and _OPENING_FENCE.match(above[-1])
        return name if name and _SHORT_EXTENSION.search(name) and not is_last_line_of_code else None

    def _guess_name(self, listing: _Listing) -> str | None:
        paths = self.scanner.paths
        if len(paths.starter) == 1:
            return next(iter(paths.starter))
        return paths.only_file_mostly_in(listing.text.lines)

    def _edit_for(self, name: str | None, listings: list[_Listing]) -> Edit | None:
        scanner = self.scanner
        edit = _edit_of(name, scanner.block)
        with_path = [listing for listing in listings if listing.has_path]
        listing = with_path[-1] if with_path else self._likeliest(edit, listings)
        if len(with_path) > 1:
            edit.repairs.add(Repair.DRAFT)
        if listing is None or len(listings) > max(len(with_path), 1):
            scanner.repairs.add(Repair.PROSE)
        if listing is None:
            return None
        if not listing.has_path:
            edit.repairs.add(Repair.FILE_HEADER)
        edit.repairs |= listing.text.repairs
        _fill(edit, scanner.paths.file_of(edit), listing.text.lines)
        edit.flaw = listing.text.flaw or edit.flaw
        return edit

    def _likeliest(self, edit: Edit, listings: list[_Listing]) -> _Listing | None:
        """Which fence with no path holds the file's new text. Others quote the old, show one change, or run it."""
        scanner = self.scanner
        if any(other.new_name in (edit.new_name, f"b/{edit.new_name}") for other in scanner.edits):
            return None
        file = scanner.paths.file_of(edit)
        old_lines = _shown_lines(file) if file else []
        candidates = _possible_new_texts(listings, str(edit.new_name), old_lines)
        old_texts = _distinct_texts(old_lines)
        if alike := _last_alike(candidates, old_texts):
            return alike
        if old_texts and (self._has_given_path or declines(" ".join(scanner.lines[:3]))):
            return None
        return max(candidates, key=lambda listing: len(listing.text.lines), default=None)


def _possible_new_texts(listings: list[_Listing], name: str, old_lines: list[str]) -> list[_Listing]:
    """The listings that are neither empty nor commands. The file as it was counts only if there is no other."""
    changed, unchanged = [], []
    for listing in listings:
        is_command = listing.language in _COMMAND_LANGUAGES and not name.endswith(".sh")
        if is_command or not listing.text.lines:
            continue
        if listing.text.lines == old_lines:
            unchanged.append(listing)
        else:
            changed.append(listing)
    return changed or unchanged


def _last_alike(listings: list[_Listing], old_texts: set[str]) -> _Listing | None:
    """The last listing that has over half as many of the old lines as the one with the most."""
    shared = [len(old_texts & _distinct_texts(listing.text.lines)) for listing in listings]
    most_shared = max(shared, default=0)
    last = None
    for listing, count in zip(listings, shared, strict=True):
        if 2 * count > most_shared:
            last = listing
    return last


def _distinct_texts(lines: list[str]) -> set[str]:
    return {line.strip() for line in lines} - {""}


def _edit_of(name: str | None, block: int = 0) -> Edit:
    return Edit(block, name, name, format=EditFormat.WHOLE)


def _shown_lines(file: File) -> list[str]:
    text, _ = encoding.as_shown(file.data)
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _fill(edit: Edit, file: File | None, lines: list[str]) -> None:
    """Give the edit the file's new text, as a hunk, so that its line ends, BOM, encoding and mode are kept."""
    if file is None:
        edit.creates = True
        edit.hunks = [hunk_between([], lines)] if lines else []
        return
    if file.link or file.binary:
        edit.flaw = "it is a link or a binary file, which a fence of text cannot replace"
        return
    new_lines = [line.removesuffix("\r") for line in lines]
    if new_lines:
        new_lines[0] = encoding.without_bom(new_lines[0])
    hunk = hunk_between(_shown_lines(file), new_lines)
    edit.flaw = why_elided(hunk)
    _, is_utf8 = encoding.as_shown(file.data)
    if not is_utf8:
        recoded = [line._replace(text=encoding.in_legacy_encoding(line.text)) for line in hunk.lines]
        hunk = replace(hunk, lines=tuple(recoded))
    edit.hunks = [replace(hunk, start=0)]
