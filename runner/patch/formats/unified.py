"""The unified diff, as models write it and as `git diff`, `git show`, `git format-patch` and `diff -u` print it."""

import re

from runner.patch.edits import BinaryHunk, Edit
from runner.patch.formats import headers
from runner.patch.formats.hunks import take_headings, take_hunk, take_hunk_without_header
from runner.patch.formats.scanner import FormatReader, may_begin
from runner.patch.repairs import Repair

_HEADER_START = re.compile(
    r"=|--- |\+\+\+ |(?:From|commit|diff|Index:|Only|Common|Binary|GIT) |" + headers.EXTENDED.pattern
)
_BINARY_HUNK = re.compile(r"(literal|delta) \d+$")
_TOOL_NOISE = re.compile(r"={67}$|Only in .+: |Common subdirectories: ")
_DIFF_FENCES = ("diff", "patch", "udiff")


class UnifiedDiffReader(FormatReader):
    _in_mail = False
    _git_line = ""
    """The last `diff --git` line."""

    def take_line(self, line: str) -> bool:
        if headers.HUNK.match(line):
            take_hunk(self.scanner, *take_headings(self.scanner, line))
            return True
        if self._in_mail and line == "--":
            self._skip_signature()
            return True
        if not _HEADER_START.match(line):
            return False
        return (
            self._take_commit_message(line)
            or self._take_command(line)
            or self._take_extended_header(line)
            or self._take_binary(line)
            or self._take_file_names(line)
        )

    def enter_fence(self, fence: str, info: str) -> bool:
        if info.lower().startswith(_DIFF_FENCES) or may_begin(info, _DIFF_FENCES):
            self.scanner.closed = False
        return False

    def is_partial_header(self, line: str) -> bool:
        if line.startswith(("--- a/", "--- /dev/null")):
            return True
        return self.scanner.at_end and may_begin(line, ("diff --git ", "--- ", "+++ ", "@@ "))

    def _line_with_trailing_spaces(self) -> str:
        """A file's name may end in a space."""
        return self.scanner.raw_line.lstrip(" \t").rstrip("\r")

    def _take_commit_message(self, line: str) -> bool:
        """Pass over the message of `git show` or `git format-patch`, which may quote anything."""
        scanner = self.scanner
        if not headers.COMMIT.match(line) or not scanner.peek().startswith(("From:", "Author:", "Merge:")):
            return False
        end = scanner.at
        while end < len(scanner.lines) and not scanner.lines[end].startswith("diff --git "):
            end += 1
        scanner.budget.spend(end - scanner.at)
        if end == len(scanner.lines):
            return False
        scanner.at = end
        self._in_mail = True
        return True

    def _skip_signature(self) -> None:
        """`git format-patch` ends a mail with `-- ` and then git's version."""
        self.scanner.at += 1
        self.scanner.closed = True

    def _take_command(self, line: str) -> bool:
        """`diff --git`, or what another diff tool prints between files."""
        scanner = self.scanner
        if line.startswith("diff --git "):
            self._git_line = self._line_with_trailing_spaces()
            old, new = headers.git_names(self._git_line.removeprefix("diff --git "))
            edit = Edit(scanner.block, old, new, git=True, creates=old is None, deletes=new is None)
            scanner.open_header = scanner.begin(edit)
            return True
        if headers.COMMAND.match(line) and scanner.peek().startswith(("--- ", "====")):
            scanner.closed = False
            return True
        return _TOOL_NOISE.match(line) is not None

    def _take_extended_header(self, line: str) -> bool:
        scanner = self.scanner
        match = headers.EXTENDED.fullmatch(self._line_with_trailing_spaces())
        if not match:
            return False
        if scanner.open_header is None:
            is_rename = line.startswith("rename from") and scanner.peek().startswith("rename to ")
            if not is_rename:
                return False
            scanner.open_header = scanner.begin(Edit(scanner.block, git=True, repairs={Repair.FILE_HEADER}))
        headers.note_extended(scanner.open_header, match[1], match[2], self._git_line)
        return True

    def _take_binary(self, line: str) -> bool:
        scanner = self.scanner
        edit = scanner.open_header
        if line.startswith("Binary files ") and line.endswith(" differ"):
            if edit is None:
                name = line.removesuffix(" differ").rpartition(" and ")[2]
                edit = scanner.begin(Edit(scanner.block, new_name=headers.name_of(name)))
            if not edit.deletes:
                edit.flaw = "the diff says that a binary file differs, but not how; make it with git diff --binary"
            return True
        if edit is None or line != "GIT binary patch":
            return False
        while hunk := self._read_binary_hunk():
            # The second hunk is the way back.
            edit.binary = edit.binary or hunk
        if not edit.binary:
            edit.flaw = "the binary patch has no data"
        return True

    def _read_binary_hunk(self) -> BinaryHunk | None:
        scanner = self.scanner
        header = _BINARY_HUNK.match(scanner.peek())
        if not header:
            return None
        scanner.at += 1
        rows = []
        while scanner.peek()[:1].isalpha() and " " not in scanner.peek():
            rows.append(scanner.peek())
            scanner.at += 1
        if not scanner.peek():
            scanner.at += 1
        return BinaryHunk(delta=header[1] == "delta", lines=tuple(rows))

    def _take_file_names(self, line: str) -> bool:
        """The `---` and `+++` lines. One of them alone will do, if a hunk follows."""
        scanner = self.scanner
        is_title = line.endswith((" ---", " +++"))
        if not line.startswith(("--- ", "+++ ")) or is_title:
            return False
        old = new = line[4:]
        has_both = line.startswith("--- ") and scanner.peek().startswith("+++ ")
        if has_both:
            new = scanner.peek()[4:]
            scanner.at += 1
        elif not headers.HUNK.match(scanner.peek()):
            return False

        edit = scanner.open_header or scanner.begin(Edit(scanner.block))
        scanner.open_header = None
        if has_both or headers.name_of(old):
            edit.creates |= headers.is_absent(old, hunk_is_empty="-0,0 " in scanner.peek())
            edit.deletes |= headers.is_absent(new, hunk_is_empty="+0,0 " in scanner.peek())
        if not edit.renames_or_copies:
            edit.old_name = headers.name_of(old) or edit.old_name
            edit.new_name = headers.name_of(new) or edit.new_name
        if not has_both:
            edit.repairs.add(Repair.FILE_HEADER)
        take_hunk_without_header(scanner, edit)
        return True
