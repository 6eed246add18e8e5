"""The lines under a hunk's header.

The header's counts are often wrong, so they only settle doubts. So does the file: a line that it holds is no prose.
`counted_end` is the number of lines after which the counts are met exactly, or None if they never are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from runner.patch.edits import HunkLine
from runner.patch.formats import headers, hunk_end
from runner.patch.formats.hunk_context import (
    MARKS,
    NO_NEWLINE_MARKS,
    HunkContext,
    is_blank,
    is_change,
    is_unmarked_text,
)
from runner.patch.repairs import Repair
from runner.patch.replacement import SEARCH

_OTHER_HEADERS = (headers.TAG, headers.COMMAND, headers.COMMIT, headers.ENVELOPE, SEARCH)


@dataclass(frozen=True)
class HunkBody:
    lines: list[HunkLine]
    lines_used: int
    """How many lines of the reply it is."""
    lines_seen: int
    """How many lines of the reply there are before the next header or fence."""
    complete: bool
    """It has as many lines as its header says, or more."""
    repairs: set[Repair]
    flaw: str | None


def read_body(reply: Sequence[str], at: int, context: HunkContext) -> HunkBody:
    section, counted_end = _up_to_next_header(reply, at, context)
    after = at + len(section)
    next_header = reply[after].strip() if after < len(reply) else ""
    # A fence that is never closed does not keep prose out.
    fenced = context.fenced and bool(next_header)

    start = 1 if section and _is_ellipsis(section[0], context) else 0
    end = hunk_end.after_marked_lines(section, start, counted_end, context)
    fills_section = 0 < end == len(section) and not is_blank(section[-1])
    runs_into_next_hunk = fills_section and headers.HUNK.match(next_header)
    if not runs_into_next_hunk:
        end = hunk_end.before_prose(section, end, counted_end, context, fenced=fenced)
    end = hunk_end.before_padding(section, end, None if context.new_file else counted_end)

    lines = _parse(section[start:end], context)
    old_count = sum(line.mark != "+" for line in lines)
    new_count = sum(line.mark != "-" for line in lines)
    repairs = _repairs(lines, context)
    complete = False
    if context.counts is not None:
        complete = old_count >= context.counts[0] and new_count >= context.counts[1]
        if context.counts != (old_count, new_count):
            repairs.add(Repair.COUNTS)
    flaw = hunk_end.why_broken(section[:end], section[end:], context, fenced=fenced, counts_met=end == counted_end)
    return HunkBody(lines, lines_used=end, lines_seen=len(section), complete=complete, repairs=repairs, flaw=flaw)


class _Countdown:
    """Counts a hunk's lines against its header, to find their `counted_end`."""

    def __init__(self, context: HunkContext) -> None:
        self.counted_end: int | None = None
        self.expects_more = context.counts is not None
        self._old_left, self._new_left = context.counts or (0, 0)
        self._lines_seen = 0
        self._context = context

    def count(self, line: str) -> None:
        self._lines_seen += 1
        if line.startswith(NO_NEWLINE_MARKS):
            # The mark belongs to the line before it.
            if self.counted_end == self._lines_seen - 1:
                self.counted_end = self._lines_seen
            return
        if not self.expects_more:
            return
        if is_unmarked_text(line) and not self._context.in_file(line):
            self.expects_more = False
            return

        is_added = line.startswith("+") or (self._context.new_file and is_blank(line))
        if not is_added:
            self._old_left -= 1
        if not line.startswith("-"):
            self._new_left -= 1
        if self._old_left == self._new_left == 0:
            self.counted_end = self._lines_seen
        self.expects_more = self.counted_end is None and min(self._old_left, self._new_left) >= 0


def _up_to_next_header(reply: Sequence[str], start: int, context: HunkContext) -> tuple[list[str], int | None]:
    """The lines up to the next header or fence, and their `counted_end`."""
    section: list[str] = []
    countdown = _Countdown(context)
    for at in range(start, len(reply)):
        has_indent = reply[at].startswith(context.indent)
        line = context.unwrap(reply[at]) if has_indent else reply[at].strip()
        if _is_header_or_fence(line, reply[at + 1 : at + 3], context, expects_more=countdown.expects_more):
            break
        section.append(line)
        countdown.count(line)
    return section, countdown.counted_end


def _is_header_or_fence(line: str, following: Sequence[str], context: HunkContext, *, expects_more: bool) -> bool:
    """Whether a line is a header or a fence, and no line of the hunk. `expects_more`: the counts ask for more."""
    if line.startswith(("--- ", "+++ ")):
        return _is_file_header(line, following, context, expects_more=expects_more)
    if is_change(line):
        return False
    if line.startswith(" "):
        looks_like_one = line.lstrip().startswith(("```", "</patch>", "@@ -"))
        if not looks_like_one or context.in_file(line):
            return False
        hunk_goes_on = expects_more and _nth(following, 0, context).startswith(MARKS)
        return "@@" in line or not hunk_goes_on

    line = line.rstrip()
    if headers.HUNK.match(line):
        return True
    if headers.FENCE.match(line):
        # A Markdown file's own fence, as context that lost its leading space.
        is_context = expects_more and context.in_file(line) and _continues_hunk(_nth(following, 0, context), context)
        return not is_context
    return any(header.match(line) for header in _OTHER_HEADERS) and not context.in_file(line)


def _is_file_header(line: str, following: Sequence[str], context: HunkContext, *, expects_more: bool) -> bool:
    """Whether a `---` or `+++` line names a file. A removed `-- comment` and an added `++ line` look the same."""
    second, third = _nth(following, 0, context), _nth(following, 1, context)
    has_both_names = line.startswith("--- ") and second.startswith("+++ ")
    if not has_both_names:
        is_half_header = line[4:].startswith(("a/", "b/")) and headers.HUNK.match(second) is not None
        return is_half_header and not expects_more and not context.in_file(line[1:])
    if headers.HUNK.match(third):
        removes_comment = expects_more and context.in_file(line[1:])
        return not removes_comment
    if context.in_file(line[1:]):
        return False
    return not expects_more or "/dev/null" in line + second


def _nth(lines: Sequence[str], index: int, context: HunkContext) -> str:
    if index >= len(lines):
        return ""
    return context.unwrap(lines[index]).rstrip()


def _continues_hunk(line: str, context: HunkContext) -> bool:
    if line.startswith("+"):
        return not hunk_end.LIST_ITEM_IN_WORDS.match(line) and not line.startswith("+++ ")
    return not is_blank(line) and context.in_file(line.removeprefix("-"))


def _is_ellipsis(line: str, context: HunkContext) -> bool:
    if line.startswith(MARKS) or not headers.ELLIPSIS.match(line):
        return False
    return not context.in_file(line)


def _parse(section: list[str], context: HunkContext) -> list[HunkLine]:
    lines: list[HunkLine] = []
    for text in section:
        if text.startswith(NO_NEWLINE_MARKS):
            if lines:
                lines[-1] = lines[-1]._replace(ended=False)
        elif context.new_file and is_blank(text):
            lines.append(HunkLine("+", "", unmarked=True))
        elif text.startswith((" ", "+", "-")):
            lines.append(HunkLine(text[0], text[1:]))
        else:
            lines.append(HunkLine(" ", text, unmarked=True))
    return lines


def _repairs(lines: list[HunkLine], context: HunkContext) -> set[Repair]:
    repairs = set()
    if context.indent:
        repairs.add(Repair.INDENT)
    if context.crlf:
        repairs.add(Repair.LINE_ENDS)
    for line in lines:
        # Git itself takes an empty line for empty context.
        is_empty_context = line.mark == " " and not line.text
        if line.unmarked and not is_empty_context:
            repairs.add(Repair.MISSING_MARK)
    return repairs
