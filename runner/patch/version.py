"""One version of a file, and the edits that have been placed against it."""

import re
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property

from runner.edit_format import EditFormat
from runner.failures import Reason
from runner.patch import encoding
from runner.patch.binary import apply_binary
from runner.patch.compare import lines_of
from runner.patch.edits import Budget, Edit, Rejected, quote
from runner.patch.file_text import FileText
from runner.patch.place import place_hunks
from runner.patch.repairs import Repair
from runner.patch.replacement import hunk_for
from runner.patch.splice import Splice, apply_splices
from runner.text import lossy_text
from runner.tree import File

_MODE = re.compile(r"100[0-7]{3}|120000")


@dataclass(eq=False)
class PlacedEdit:
    edit: Edit
    splices: list[Splice] = field(default_factory=list)
    repairs: set[Repair] = field(default_factory=set)
    """Those that placing it took. The edit has those that reading it took."""

    @property
    def replaces_file(self) -> bool:
        return self.edit.creates or self.edit.deletes or self.edit.binary is not None

    @cached_property
    def positions(self) -> set[int]:
        return {position for splice in self.splices for position in splice.positions}


class FileVersion:
    def __init__(self, file: File | None, budget: Budget) -> None:
        self.file = file
        self.edits: dict[PlacedEdit, None] = {}
        """In the reply's order."""
        self._data = file.data if file else b""
        self._by_position: dict[int, dict[PlacedEdit, Splice]] = defaultdict(dict)
        self._outcomes: dict[Hashable, tuple[list[Splice], set[Repair]] | Rejected] = {}
        self._budget = budget

    @cached_property
    def text(self) -> FileText:
        return FileText(self._data, self._budget)

    @property
    def last(self) -> PlacedEdit:
        return next(reversed(self.edits))

    @property
    def repairs(self) -> set[Repair]:
        repairs: set[Repair] = set()
        for placed in self.edits:
            repairs |= placed.repairs | placed.edit.repairs
        return repairs

    def place(self, edit: Edit) -> PlacedEdit:
        """Work out what the edit would do here, without adding it."""
        if edit.flaw:
            raise Rejected(Reason.MALFORMED_DIFF, edit.flaw)
        if edit.mode and not _MODE.fullmatch(edit.mode):
            raise Rejected(Reason.MALFORMED_DIFF, f"{quote(edit.mode)} is not the mode of a file or a link")
        if self.file is None and not edit.creates:
            if not _only_adds_at_top(edit):
                raise Rejected(Reason.DOES_NOT_APPLY, "there is no such file")
            edit = replace(edit, creates=True)

        placed = PlacedEdit(edit)
        if edit.creates or edit.binary:
            self._place_whole_file(placed)
        elif edit.hunks:
            self._place_hunks(placed)
            self._check_link(placed)
        if edit.deletes and self._data:
            self._check_deletion(placed)
        return placed

    def _place_hunks(self, placed: PlacedEdit) -> None:
        """A model that loops sends the same hunks thousands of times, so each outcome is kept."""
        edit = placed.edit
        key = edit.replacement or tuple(edit.hunks)
        if key not in self._outcomes:
            repairs: set[Repair] = set()
            try:
                hunks = [hunk_for(edit.replacement, self.text, repairs)] if edit.replacement else edit.hunks
                self._outcomes[key] = place_hunks(hunks, self.text, repairs), repairs
            except Rejected as error:
                self._outcomes[key] = error
        outcome = self._outcomes[key]
        if isinstance(outcome, Rejected):
            raise Rejected(outcome.reason, outcome.detail)
        placed.splices, repairs = outcome
        placed.repairs |= repairs

    def _place_whole_file(self, placed: PlacedEdit) -> None:
        edit = placed.edit
        if edit.binary:
            lines = lines_of(apply_binary(edit.binary, self._data, edit.old_blob, self._budget))
        else:
            lines = _lines_of_new_file(edit)
        if edit.creates and self.file:
            may_overwrite = edit.format is EditFormat.APPLY_PATCH and not self.file.link
            if self._data and lines != self.text.lines and not may_overwrite:
                raise Rejected(Reason.DOES_NOT_APPLY, "the diff creates it, but it is there already")
            placed.repairs.add(Repair.FILE_HEADER)
        placed.splices = [Splice(0, len(self.text.lines), tuple(lines))]

    def _check_link(self, placed: PlacedEdit) -> None:
        """A link's one line is its target. A hunk that does not replace that was meant for the file it leads to."""
        edit = placed.edit
        stays_link = self.file and self.file.link and not edit.deletes and edit.mode in (None, "120000")
        if not stays_link or not edit.changes_lines:
            return
        marks = sorted(line.mark for hunk in edit.hunks for line in hunk.lines)
        if marks != ["+", "-"]:
            target = quote(lossy_text(self._data))
            raise Rejected(Reason.DOES_NOT_APPLY, f"it is a link to {target}, and has no lines of its own to change")

    def _check_deletion(self, placed: PlacedEdit) -> None:
        """A deletion need not quote the file, but one that does must quote all of it."""
        if not placed.edit.hunks and not placed.edit.binary:
            placed.repairs.add(Repair.HUNK_HEADER)
            return
        remains = lossy_text(apply_splices(self.text, placed.splices))
        first_line = encoding.stripped(remains).partition("\n")[0]
        if first_line:
            raise Rejected(
                Reason.DOES_NOT_APPLY, f"the diff deletes it, but not all of its lines: {quote(first_line)} is left"
            )

    def drafts_of(self, placed: PlacedEdit) -> set[PlacedEdit]:
        """The earlier edits that touch any of the same lines."""
        if placed.replaces_file or (self.edits and self.last.replaces_file):
            return set(self.edits)
        drafts = set()
        for splice in placed.splices:
            positions = splice.positions
            for position in range(positions.start - 1, positions.stop + 1):
                neighbours = self._by_position.get(position, {})
                self._budget.spend(1 + len(neighbours))
                for earlier, earlier_splice in neighbours.items():
                    if position in positions or _repeats_insertion(splice, earlier_splice):
                        drafts.add(earlier)
        return drafts

    def add(self, placed: PlacedEdit) -> bool:
        """Take the edit in the place of its drafts, and say whether it had any."""
        drafts = self.drafts_of(placed)
        for draft in drafts:
            del self.edits[draft]
            for position in draft.positions:
                self._by_position[position].pop(draft, None)
        self.edits[placed] = None
        if not placed.replaces_file:
            for splice in placed.splices:
                for position in splice.positions:
                    self._by_position[position][placed] = splice
        return bool(drafts)

    def result(self) -> File | None:
        if not self.edits:
            return self.file
        if self.last.edit.deletes:
            return None
        file = self.file or File(b"")
        if splices := [splice for placed in self.edits for splice in placed.splices]:
            file = replace(file, data=apply_splices(self.text, splices))
        for placed in self.edits:
            if mode := placed.edit.mode:
                file = replace(file, executable=mode[3] in "1357", link=mode == "120000")
        return file


def _only_adds_at_top(edit: Edit) -> bool:
    """Such an edit can create a file, though its header does not say so."""
    if edit.deletes or not edit.hunks:
        return False
    return all(not hunk.old and hunk.start in (None, 0, 1) for hunk in edit.hunks)


def _lines_of_new_file(edit: Edit) -> list[str]:
    lines = []
    for hunk in edit.hunks:
        if hunk.old:
            expected = quote(hunk.old[0].text)
            raise Rejected(Reason.DOES_NOT_APPLY, f"it is a new file, yet a hunk expects the line {expected}")
        lines += [line.text_with_end for line in hunk.lines]
    return lines


def _repeats_insertion(first: Splice, second: Splice) -> bool:
    """An insertion touches no line, so it shows as redone only by its lines being added again right beside it."""
    insertion, other = (first, second) if first.is_insertion else (second, first)
    has_text = any(line.strip() for line in insertion.lines)
    return has_text and set(insertion.lines) <= set(other.lines)
