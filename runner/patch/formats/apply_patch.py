"""The `*** Begin Patch` envelope of `apply_patch`. Its hunks are those of a diff with no line numbers."""

from dataclasses import replace

from runner.edit_format import EditFormat
from runner.failures import Reason
from runner.patch.edits import Edit, Hunk, HunkLine, Rejected
from runner.patch.formats import headers
from runner.patch.formats.hunks import take_headings, take_hunk, take_hunk_without_header
from runner.patch.formats.scanner import FormatReader
from runner.patch.repairs import Repair
from runner.text import one_line


class ApplyPatchReader(FormatReader):
    _in_envelope = False
    _lost_line: str | None = None
    """A change that a stray fence has parted from its hunk. It may be prose, unless the envelope is then closed."""

    def take_line(self, line: str) -> bool:
        scanner = self.scanner
        if self._in_envelope and headers.HUNK.match(line):
            self._take_hunk(line)
            return True
        match = headers.ENVELOPE.match(line)
        if not match:
            if self._in_envelope and self._is_cut_off_by_a_fence(line):
                self._lost_line = line
            return False
        if line.startswith("*** Begin Patch"):
            self._lost_line = None
        elif self._lost_line and line.startswith("*** End Patch"):
            raise Rejected(Reason.MALFORMED_DIFF, f"a code fence inside a hunk cuts off: {one_line(self._lost_line)}")
        scanner.repairs.add(Repair.ENVELOPE)
        self._in_envelope = not line.startswith("*** End Patch")
        scanner.closed = not self._in_envelope
        action, name = match.groups()
        if action:
            self._take_file(action, name.strip())
        elif line.startswith("*** Begin Patch"):
            scanner.block += 1
        elif line.startswith("*** End of File") and scanner.edits and scanner.edits[-1].hunks:
            hunks = scanner.edits[-1].hunks
            hunks[-1] = replace(hunks[-1], at_end=True)
        return True

    def is_partial_header(self, line: str) -> bool:
        return self.scanner.at_end and "*** Begin Patch".startswith(line)

    def finish(self) -> None:
        """Added lines with nothing to place them by go to the file's end, as `apply_patch` has it."""
        for edit in self.scanner.edits:
            if edit.format is not EditFormat.APPLY_PATCH:
                continue
            for at, hunk in enumerate(edit.hunks):
                is_unplaced = not hunk.old and not hunk.headings and hunk.start is None
                edit.hunks[at] = replace(hunk, at_end=hunk.at_end or is_unplaced, follows_last=True)

    def _is_cut_off_by_a_fence(self, line: str) -> bool:
        if self._lost_line or not line.startswith(("+", "-")) or line.startswith(("+++ ", "--- ")):
            return False
        lines, at = self.scanner.lines, self.scanner.at - 2
        while at > 0 and lines[at].startswith(" ") and not lines[at].lstrip().startswith(("+", "-", "`")):
            at -= 1
        return bool(headers.FENCE.match(lines[at].strip()))

    def _take_file(self, action: str, name: str) -> None:
        scanner = self.scanner
        if action == "Move to" and scanner.edits:
            edit = scanner.edits[-1]
            edit.new_name = name
            edit.renames = True
        else:
            edit = scanner.begin(Edit(scanner.block, name, name, format=EditFormat.APPLY_PATCH))
            edit.creates = action == "Add File"
            edit.deletes = action == "Delete File"
        if not self._take_well_formed_lines(edit, ()):
            take_hunk_without_header(scanner, edit)

    def _take_hunk(self, header: str) -> None:
        scanner = self.scanner
        header, headings = take_headings(scanner, header)
        edit = scanner.last_edit
        has_line_numbers = headers.ranges_of(header).start is not None
        is_in_open_file = edit is not None and edit.block == scanner.block
        if edit and is_in_open_file and not has_line_numbers and self._take_well_formed_lines(edit, headings):
            return
        take_hunk(scanner, header, headings)

    def _take_well_formed_lines(self, edit: Edit, headings: tuple[str, ...]) -> bool:
        """Marked lines up to the envelope's next line are a hunk, however much like prose or a fence they look."""
        scanner = self.scanner
        if scanner.indent or scanner.raw_line.endswith("\r"):
            return False
        marks = ("+",) if edit.creates else (" ", "+", "-")
        end = scanner.at
        while end < len(scanner.lines) and scanner.lines[end].startswith(marks):
            end += 1
        scanner.budget.spend(end - scanner.at)
        next_line = scanner.lines[end] if end < len(scanner.lines) else ""
        if not (headers.ENVELOPE.match(next_line) or headers.HUNK.match(next_line)):
            return False
        lines = scanner.lines[scanner.at : end]
        has_diff_header = len(lines) > 1 and lines[0].startswith("--- a/") and lines[1].startswith("+++ b/")
        if has_diff_header:
            return False
        if lines:
            edit.hunks.append(Hunk(_parsed(lines), headings=headings))
            edit.repairs.add(Repair.HUNK_HEADER)
        scanner.at = end
        return True


def _parsed(lines: list[str]) -> tuple[HunkLine, ...]:
    """With no counts to say otherwise, blank context at the end may be padding."""
    end = len(lines)
    while end and lines[end - 1] == " ":
        end -= 1
    return tuple(HunkLine(line[0], line[1:], unmarked=at >= end) for at, line in enumerate(lines))
