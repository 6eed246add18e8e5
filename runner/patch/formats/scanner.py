"""Walks through a reply. It keeps track of prose and fences, and offers the other lines to the formats' readers."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from runner import limits
from runner.edit_format import EditFormat
from runner.failures import Reason
from runner.patch.edits import Budget, Edit, Rejected
from runner.patch.formats import headers
from runner.patch.paths import Paths
from runner.patch.repairs import Repair

_PROSE_KEPT = 500
_WRAPPERS = (("<patch>", "</patch>"), ("<diff>", "</diff>"), ("```", "```"))


@dataclass(frozen=True)
class Scan:
    edits: list[Edit]
    repairs: set[Repair]
    closed: bool
    """The reply ends outside any edit, so cutting it there took nothing from one."""


class FormatReader(ABC):
    """Reads one edit format. It adds edits with `scanner.begin`, and moves `scanner.at` past the lines that it uses."""

    def __init__(self, scanner: "Scanner") -> None:
        self.scanner = scanner

    @abstractmethod
    def take_line(self, line: str) -> bool:
        """Read the current line, which comes without its indent. False leaves it to the next reader, or as prose."""

    def enter_fence(self, fence: str, info: str) -> bool:
        """The current line opens a code fence, whose info string is `info`. True keeps it from the next reader."""
        return False

    def finish(self) -> None:
        """The reply has no more lines."""
        return

    def is_partial_header(self, line: str) -> bool:
        """Whether a line that no reader took is the start of an edit that was cut off."""
        return False


class Scanner:
    def __init__(self, answer: str, asked: EditFormat, paths: Paths, budget: Budget) -> None:
        self.asked = asked
        self.paths = paths
        self.budget = budget
        self.lines = _split_lines(answer)
        self.at = 0
        """The index of the next line to read."""
        self.edits: list[Edit] = []
        self.repairs: set[Repair] = set()
        self.block = 0
        """Goes up with each fence and each line of prose."""
        self.open_fences: list[str] = []
        self.open_header: Edit | None = None
        """The edit whose header is still being read. Prose or a fence ends a header."""
        self.prose_lines = 0
        self.recent_prose = ""
        """It may name the file of an edit that has no header."""
        self.closed = False
        """As in `Scan`, if the reply were to end here."""
        self.edit_is_complete = False
        """The last edit is as long as it said it would be, so prose after it closes it."""
        budget.allow(len(self.lines))

    def scan(self, readers: Sequence[FormatReader]) -> Scan:
        while not self.at_end:
            line = self.peek()
            self.at += 1
            if not line or self._take_fence(line, readers):
                continue
            if not any(reader.take_line(line) for reader in readers):
                self._take_prose(line, readers)
        for reader in readers:
            reader.finish()
        return Scan(self.edits, self.repairs, self.closed)

    @property
    def at_end(self) -> bool:
        return self.at >= len(self.lines)

    @property
    def raw_line(self) -> str:
        """The current line, with its indent and any CR."""
        return self.lines[self.at - 1]

    @property
    def indent(self) -> str:
        return self.raw_line.removesuffix(self.raw_line.lstrip(" \t"))

    @property
    def last_edit(self) -> Edit | None:
        return self.edits[-1] if self.edits else None

    def peek(self) -> str:
        """The next line, without its indent or trailing spaces."""
        if self.at_end:
            return ""
        return self.lines[self.at].lstrip(" \t").rstrip(" \r")

    def begin(self, edit: Edit) -> Edit:
        if len(self.edits) >= limits.CASE_FILES:
            raise Rejected(Reason.TOO_LARGE, f"the diff has more than {limits.CASE_FILES:,} file headers")
        self.edits.append(edit)
        self.closed = False
        self.edit_is_complete = False
        return edit

    def _take_fence(self, line: str, readers: Sequence[FormatReader]) -> bool:
        """A Markdown fence, or a `<patch>` tag, which counts as a diff fence."""
        if fence := headers.FENCE.match(line):
            kind, info = "fence", fence[2].strip()
        elif tag := headers.TAG.fullmatch(line):
            kind, info = "tag", "" if tag[1] else "diff"
        else:
            return False
        self.repairs.add(Repair.FENCE)
        self.block += 1
        self.open_header = None

        if not info and kind in self.open_fences:
            del self.open_fences[self.open_fences.index(kind) :]
            self.closed = True
            return True

        is_stray_closing_tag = kind == "tag" and not info
        if kind not in self.open_fences and not is_stray_closing_tag:
            self.open_fences.append(kind)
        self.recent_prose = f"{self.recent_prose} {info}"[-_PROSE_KEPT:]
        if not info:
            self.closed = False
        for reader in readers:
            if reader.enter_fence(line, info):
                break
        return True

    def _take_prose(self, line: str, readers: Sequence[FormatReader]) -> None:
        self.repairs.add(Repair.PROSE)
        self.prose_lines += 1
        self.open_header = None
        self.recent_prose = line[-_PROSE_KEPT:]
        if not headers.ELLIPSIS.match(line):
            self.block += 1
        is_partial_fence = self.at_end and may_begin(line, ("```", "<patch>"))
        if is_partial_fence or any(reader.is_partial_header(line) for reader in readers):
            self.closed = False
        elif self.edit_is_complete and not self.open_fences:
            self.closed = True


def may_begin(line: str, marks: Sequence[str]) -> bool:
    """Whether the line starts with one of the marks, or would have if it had not been cut short."""
    return any(line.startswith(mark) or mark.startswith(line) for mark in marks)


def _split_lines(answer: str) -> list[str]:
    """The reply's lines. An opening tag, or the closing one at the very end, gets a line of its own."""
    answer = re.sub(r"(?m)^(<(?:patch|diff)>) ?(?=diff |--- )", "\\1\n", answer)
    text = answer.rstrip()
    before, _, last_line = text.rpartition("\n")
    for opening, closing in _WRAPPERS:
        is_glued_on = last_line.endswith(closing) and last_line[1:].removesuffix(closing).strip(" `")
        if not is_glued_on:
            continue
        marks_before = sum(line.startswith((opening, closing)) for line in before.split("\n"))
        if marks_before % 2 == 1:
            answer = f"{text.removesuffix(closing)}\n{closing}"
    return answer.removesuffix("\n").split("\n")
