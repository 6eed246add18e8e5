"""Finds the diffs in a reply, among its prose and fences."""

import re
from dataclasses import dataclass
from functools import partial

from runner import limits
from runner.failures import Reason
from runner.patch import headers
from runner.patch.body import Body, Setting, read_body
from runner.patch.edits import BinaryHunk, Budget, Edit, Hunk, Rejected
from runner.patch.paths import Paths
from runner.patch.repairs import Repair

_BINARY_HUNK = re.compile(r"(literal|delta) \d+$")
_TOOL_NOISE = re.compile(r"={67}$|Only in .+: |Common subdirectories: ")
_OPENINGS = re.compile(
    r"[@`~<*=]|--- |\+\+\+ |(?:From|commit|diff|Index:|Only|Common|Binary|GIT) |" + headers.EXTENDED.pattern
)
"""How the lines begin that may be more than prose."""
_ABOUT_HUNKS = re.compile(r"@@ (?:[^@]*+@@ )?[a-z]++ [a-z]++ ")
"""A sentence such as "@@ -2,3 +2,3 @@ means that…"."""
_DIFF_FENCES = ("diff", "patch", "udiff")


@dataclass(frozen=True)
class Scan:
    edits: list[Edit]
    repairs: set[Repair]
    closed: bool
    """The reply ends outside any diff, so cutting it there took nothing from one."""


def scan(answer: str, paths: Paths, budget: Budget) -> Scan:
    return _Scanner(answer, paths, budget).scan()


def _split(answer: str) -> list[str]:
    """The reply's lines. An opening tag, or the closing one at the very end, gets a line of its own."""
    answer = re.sub(r"(?m)^(<(?:patch|diff)>) ?(?=diff |--- )", "\\1\n", answer)
    text = answer.rstrip()
    for opening, closing in (("<patch>", "</patch>"), ("<diff>", "</diff>"), ("```", "```")):
        before, _, last = text.rpartition("\n")
        if last.endswith(closing) and last[1:].removesuffix(closing).strip(" `"):
            marks = [line for line in before.split("\n") if line.startswith((opening, closing))]
            if len(marks) % 2:
                answer = f"{text.removesuffix(closing)}\n{closing}"
    return answer.removesuffix("\n").split("\n")


class _Scanner:
    """Each `_take` method is offered the current line, without its indent, and says whether it took it."""

    def __init__(self, answer: str, paths: Paths, budget: Budget) -> None:
        self.lines = _split(answer)
        self.paths = paths
        self.budget = budget
        self.at = 0
        self.edits: list[Edit] = []
        self.snippets: list[Edit] = []
        """Diff fences with no header of any kind. Beside a real diff they only illustrate it."""
        self.repairs: set[Repair] = set()
        self.block = 0
        self.fences: list[str] = []
        self.in_header: Edit | None = None
        """The edit whose `diff --git` line has been read, but not yet its `---` line."""
        self.envelope = self.mail = False
        self.last_words = self.git_line = ""
        self.closed = self.complete = False
        budget.allow(len(self.lines))

    def scan(self) -> Scan:
        takers = (
            self._take_hunk,
            self._take_fence,
            self._take_commit,
            self._take_git,
            self._take_extended,
            self._take_binary,
            self._take_names,
            self._take_envelope,
        )
        while self.at < len(self.lines):
            line = self._peek(0)
            self.at += 1
            if line and not (_OPENINGS.match(line) and any(take(line) for take in takers)):
                self._note_prose(line)
        return Scan(self.edits or self.snippets, self.repairs, self.closed)

    def _peek(self, ahead: int) -> str:
        at = self.at + ahead
        return self.lines[at].lstrip(" \t").rstrip(" \r") if at < len(self.lines) else ""

    def _with_trailing_spaces(self) -> str:
        return self.lines[self.at - 1].lstrip(" \t").rstrip("\r")

    def _begin(self, edit: Edit) -> Edit:
        if len(self.edits) >= limits.CASE_FILES:
            raise Rejected(Reason.TOO_LARGE, f"the diff has more than {limits.CASE_FILES:,} file headers")
        self.edits.append(edit)
        self.closed = self.complete = False
        return edit

    def _take_fence(self, line: str) -> bool:
        fence, tag = headers.FENCE.match(line), headers.TAG.fullmatch(line)
        if not fence and not tag:
            return False
        self.repairs.add(Repair.FENCE)
        self.block += 1
        self.in_header = None
        info = fence[2].strip() if fence else "" if "/" in line[:2] else "diff"
        kind = "fence" if fence else "tag"
        if not info and kind in self.fences:
            del self.fences[self.fences.index(kind) :]
            self.closed = True
            return True
        self.fences += [kind] if kind not in self.fences and (fence or info) else []
        self.last_words = f"{self.last_words} {info}"[-500:]
        is_diff = info.lower().startswith(_DIFF_FENCES)
        self.closed &= bool(info) and not is_diff and not any(name.startswith(info) for name in _DIFF_FENCES)
        if is_diff:
            self._take_snippet(line)
        return True

    def _take_snippet(self, fence: str) -> None:
        raw = self.lines[self.at - 1]
        ahead = self._peek(0)
        if not ahead or ahead.startswith(("--- ", "+++ ", "diff ", "@@", "*** ")):
            return
        edit = Edit(self.block, repairs={Repair.FILE_HEADER, Repair.HUNK_HEADER})
        at, closed = self.at, self.closed
        self._read_hunk(edit, "", raw[: raw.index(fence)], raw.endswith("\r"))
        self.closed = closed
        if any(hunk.size for hunk in edit.hunks) and self._name(edit):
            self.snippets.append(edit)
            self.closed &= bool(self.edits)
        else:
            self.at = at

    def _take_commit(self, line: str) -> bool:
        """Pass over the message of `git show` or `git format-patch`, which may quote anything."""
        if not headers.COMMIT.match(line) or not self._peek(0).startswith(("From:", "Author:", "Merge:")):
            return False
        at = self.at
        while at < len(self.lines) and not self.lines[at].startswith("diff --git "):
            at += 1
        self.budget.spend(at - self.at)
        if at < len(self.lines):
            self.at, self.mail = at, True
        return at < len(self.lines)

    def _take_git(self, line: str) -> bool:
        if line.startswith("diff --git "):
            self.git_line = self._with_trailing_spaces()
            old, new = headers.git_names(self.git_line.removeprefix("diff --git "))
            self.in_header = self._begin(Edit(self.block, old, new, git=True, creates=old is None, deletes=new is None))
            return True
        if headers.COMMAND.match(line) and self._peek(0).startswith(("--- ", "====")):
            self.closed = False
            return True
        return _TOOL_NOISE.match(line) is not None

    def _take_extended(self, line: str) -> bool:
        match = headers.EXTENDED.fullmatch(self._with_trailing_spaces())
        if match and not self.in_header and line.startswith("rename from") and self._peek(0).startswith("rename to "):
            self.in_header = self._begin(Edit(self.block, git=True, repairs={Repair.FILE_HEADER}))
        if match and self.in_header:
            headers.note_extended(self.in_header, match[1], match[2], self.git_line)
        return bool(match and self.in_header)

    def _take_binary(self, line: str) -> bool:
        edit = self.in_header
        if line.startswith("Binary files ") and line.endswith(" differ"):
            edit = edit or self._begin(Edit(self.block, new_name=headers.name_of(line[:-7].rpartition(" and ")[2])))
            if not edit.deletes:
                edit.flaw = "the diff says that a binary file differs, but not how; make it with git diff --binary"
            return True
        if not edit or line != "GIT binary patch":
            return False
        while match := _BINARY_HUNK.match(self._peek(0)):
            rows = []
            self.at += 1
            while self._peek(0)[:1].isalpha() and " " not in self._peek(0):
                rows.append(self._peek(0))
                self.at += 1
            self.at += not self._peek(0)
            # The second hunk is the way back.
            edit.binary = edit.binary or BinaryHunk(match[1] == "delta", tuple(rows))
        edit.flaw = edit.flaw if edit.binary else "the binary patch has no data"
        return True

    def _take_names(self, line: str) -> bool:
        if not line.startswith(("--- ", "+++ ")) or line.endswith((" ---", " +++")):
            return False
        both = line.startswith("--- ") and self._peek(0).startswith("+++ ")
        if not both and not headers.HUNK.match(self._peek(0)):
            return False
        old, new = (line[4:], self._peek(0)[4:]) if both else (line[4:], line[4:])
        self.at += both
        edit = self.in_header or self._begin(Edit(self.block))
        self.in_header = None
        if both or headers.name_of(old):
            edit.creates |= headers.is_absent(old) and (not headers.name_of(old) or "-0,0 " in self._peek(0))
            edit.deletes |= headers.is_absent(new) and (not headers.name_of(new) or "+0,0 " in self._peek(0))
        if not (edit.renames or edit.copies):
            edit.old_name, edit.new_name = headers.name_of(old) or edit.old_name, headers.name_of(new) or edit.new_name
        if not both:
            edit.repairs.add(Repair.FILE_HEADER)
        self._take_headless(edit)
        return True

    def _take_headless(self, edit: Edit) -> None:
        """Lines that follow a file header with no `@@` line between."""
        raw, at = self.lines[self.at - 1], self.at
        if headers.HUNK.match(self._peek(0)):
            return
        body = self._read_hunk(edit, "", raw[: len(raw) - len(raw.lstrip(" \t"))], raw.endswith("\r"))
        if any(hunk.size for hunk in edit.hunks):
            edit.repairs.add(Repair.HUNK_HEADER)
            return
        if not edit.deletes and body.looked_at and self.lines[at].strip():
            edit.flaw = edit.flaw or "its header is followed by text that is not a hunk"
        edit.hunks.clear()
        self.at = at

    def _take_envelope(self, line: str) -> bool:
        """The `*** Begin Patch` format, whose hunks are those of a diff with no line numbers."""
        match = headers.ENVELOPE.match(line)
        if not match:
            return False
        self.repairs.add(Repair.ENVELOPE)
        self.envelope = "End Patch" not in line
        self.closed = not self.envelope
        self.block += "Begin Patch" in line
        action, name = match[1], match[2]
        if action == "Move to" and self.edits:
            edit = self.edits[-1]
            edit.new_name, edit.renames = name, True
            self._take_headless(edit)
        elif action:
            edit = Edit(self.block, name, name, creates=action == "Add File", deletes=action == "Delete File")
            self._take_headless(self._begin(edit))
        return True

    def _take_hunk(self, line: str) -> bool:
        if not headers.HUNK.match(line):
            return False
        raw = self.lines[self.at - 1]
        last = self.edits[-1] if self.edits else None
        if last and (last.block == self.block or last.empty or (last.creates and not last.hunks)):
            edit = last
        elif not self.fences and _ABOUT_HUNKS.match(line) and not self._peek(0):
            return False
        else:
            edit = Edit(self.block, repairs={Repair.FILE_HEADER})
            edit.old_name = edit.new_name = self.paths.guess([], self.last_words, last)
        self.in_header = None
        if line.startswith("@@@ -"):
            edit.flaw = "it is a combined diff of a merge, which cannot be applied"
        self._read_hunk(edit, line, raw[: raw.index("@@")], raw.endswith("\r"))
        if edit is not last and (edit.hunks or edit.flaw):
            if not self._name(edit):
                edit.flaw = "a hunk has no --- and +++ lines before it to say which file it changes"
            self.edits.append(edit)
        return True

    def _name(self, edit: Edit) -> bool:
        old = [line.text for hunk in edit.hunks for line in hunk.old]
        edit.old_name = edit.new_name = self.paths.guess(old, self.last_words, self.edits[-1] if self.edits else None)
        return edit.new_name is not None

    def _read_hunk(self, edit: Edit, header: str, indent: str, crlf: bool) -> Body:
        ranges = headers.ranges_of(header)
        in_file = partial(self.paths.has_line, edit)
        setting = Setting(
            ranges.counts, in_file, partial(in_file, as_indented=True), indent, crlf, bool(self.fences), edit.creates
        )
        body = read_body(self.lines, self.at, setting)
        self.budget.spend(40 + 4 * body.looked_at)
        self.at += body.taken
        self.closed, self.complete = False, body.complete
        edit.flaw = edit.flaw or body.flaw
        if header and not ranges.proper:
            edit.repairs.add(Repair.HUNK_HEADER)
        if body.lines:
            anchor = header.strip("@ ") if self.envelope else ""
            edit.hunks.append(Hunk(tuple(body.lines), ranges.start, anchor))
            edit.repairs |= body.repairs
            edit.repairs |= {repair for repair, made in ((Repair.INDENT, indent), (Repair.LINE_ENDS, crlf)) if made}
        elif (
            edit.creates
            and ranges.counts in ((0, 0), (0, 1))
            and not "".join(self.lines[self.at : self.at + min(body.looked_at, 1)]).strip()
        ):
            edit.repairs.add(Repair.COUNTS)
        elif ranges.counts not in (None, (0, 0)):
            edit.flaw = edit.flaw or "a hunk has a header but no lines"
        return body

    def _note_prose(self, line: str) -> None:
        if self.mail and line == "--":
            self.at += 1
            self.closed = True
            return
        self.repairs.add(Repair.PROSE)
        self.in_header = None
        self.block += not headers.ELLIPSIS.match(line)
        self.last_words = line[-500:]
        header_begun = self.at == len(self.lines) and any(
            mark.startswith(line[: len(mark)]) for mark in ("diff --git ", "--- ", "+++ ", "@@ ", "```", "<patch>")
        )
        if header_begun or line.startswith(("--- a/", "--- /dev/null")):
            self.closed = False
        elif self.complete and not self.fences:
            self.closed = True
