"""Where a hunk ends. Too early, and half a fix is judged as the whole; too late, and prose is taken for code.

`lines` are all the lines before the next header or fence, and an end is an index into them. `counted_end` is where the
header's counts are met exactly, or None if they never are.
"""

import re

from runner.patch.edits import quote
from runner.patch.formats.hunk_context import MARKS, HunkContext, is_blank, is_change, is_unmarked_text

LIST_ITEM_IN_WORDS = re.compile(r"[-+] (?:[\w`]|\*\*\w)[^\s=;{}]*+(?:(?: [^\s=;{}]++)++\s*$|(?: [A-Za-z]++,?){2} )")
_LIST_ITEM = re.compile(r"[-+] \S")
_INDENTED_BY_ONE = re.compile(r"[-+ ] \S")
_HORIZONTAL_RULE = re.compile(r"-{2,}+\s*$|-{3,}+ [\w ]{1,80} -{3,}\s*$")
_SENTENCE = re.compile(r"(?:-\S++|\+1)(?: [^\s=;{}]++){3,}+\s*$|-> \S")
_CODE = re.compile(
    r"(?![A-Z][\w']*+[ :,]|[#(\[*>`<]|//|\d+\. ).*(?:\w\(|[=;{}])"
    r"|(?:return|raise|yield|import|from \S++ import) |(?:pass|break|continue|else:|end|fi|done|esac)\s*+$"
    r"|['\")\],]++\s*+$"
)


def after_marked_lines(lines: list[str], start: int, counted_end: int | None, context: HunkContext) -> int:
    """Where the marked lines end. One with no mark is context if the file has it, and the hunk goes on after it."""
    # The first unmarked line that neither the counts nor a later change show to be context.
    unconfirmed = None
    end = len(lines)
    for at in range(start, len(lines)):
        line = lines[at]
        if is_change(line) and not _is_prose(line, context):
            unconfirmed = None
        elif is_unmarked_text(line):
            if not context.in_file(line):
                end = at
                break
            is_counted = counted_end is not None and at < counted_end
            if unconfirmed is None and not is_counted:
                unconfirmed = at
    return end if unconfirmed is None else unconfirmed


def before_prose(lines: list[str], end: int, counted_end: int | None, context: HunkContext, *, fenced: bool) -> int:
    """Leave off a list, a rule or a mail signature, if a blank line or the header's counts set it apart."""
    if counted_end is not None and counted_end < end:
        if counted_end == end - 1 and _is_mail_signature(lines, counted_end):
            return counted_end
        if not fenced and _is_list_after(lines[:counted_end], lines[counted_end:end], context):
            return counted_end

    prose_start = _start_of_trailing_prose(lines, counted_end or 0, end, context)
    if not any(map(is_change, lines[:prose_start])):
        return end
    for at in range(prose_start, end):
        if is_change(lines[at]):
            return at if _is_set_apart(lines, at, prose_start, counted_end, fenced=fenced) else end
    return end


def _is_set_apart(
    lines: list[str], first_item: int, prose_start: int, counted_end: int | None, *, fenced: bool
) -> bool:
    """Whether a marked line that reads as prose stands apart from the hunk, which ends at `prose_start`."""
    item = lines[first_item]
    hunk_looks_like_list = _looks_like_list(lines[:prose_start])
    if hunk_looks_like_list and item.startswith("+"):
        return False
    if _HORIZONTAL_RULE.match(item):
        return True

    follows_empty_line = _is_empty(lines[first_item - 1])
    follows_counted_end = counted_end is not None and all(map(is_blank, lines[counted_end:first_item]))
    if fenced:
        return follows_empty_line and follows_counted_end
    starts_list = follows_empty_line and _LIST_ITEM.match(item) is not None
    is_plain_words = _is_dash_and_words(item) and not hunk_looks_like_list
    return follows_counted_end or starts_list or is_plain_words


def before_padding(lines: list[str], end: int, counted_end: int | None) -> int:
    """Leave off blank lines that the counts don't ask for, and indented text that follows them."""
    if counted_end is not None and counted_end < end:
        surplus = lines[counted_end:end]
        if not surplus[0] and not any(map(is_change, surplus)):
            return counted_end
    while end > 0 and end != counted_end and is_blank(lines[end - 1]):
        end -= 1
    return end


def why_broken(hunk: list[str], rest: list[str], context: HunkContext, *, fenced: bool, counts_met: bool) -> str | None:
    """Why the hunk cannot end here: what follows is more of it, behind a line that is not part of a diff."""
    next_text = next((line for line in rest if not is_blank(line)), None)
    if next_text is None:
        return None
    flaw = f"a hunk is broken by a line with no space, + or - before it: {quote(next_text)}"

    ends_in_addition = bool(hunk) and hunk[-1].startswith("+")
    is_adjacent = next_text == rest[0] or (fenced and context.new_file)
    may_have_lost_plus = ends_in_addition and is_adjacent and not counts_met
    if may_have_lost_plus and _is_new_unmarked_code(next_text, context):
        return flaw
    if _has_more_changes(hunk, rest, context, fenced=fenced, counts_met=counts_met):
        return flaw
    return None


def _has_more_changes(
    hunk: list[str], rest: list[str], context: HunkContext, *, fenced: bool, counts_met: bool
) -> bool:
    changed_texts = {line[1:].strip() for line in hunk if is_change(line)}
    in_new_paragraph = False
    for line in rest:
        if is_blank(line) and not fenced:
            in_new_paragraph = True
        if not is_change(line) or _HORIZONTAL_RULE.match(line) or _is_prose(line, context):
            continue
        # Past met counts, a line that would remove what the file does not have is no part of the hunk: `--verbose`.
        removes_nothing = line.startswith("-") and not context.in_file(line[1:])
        is_remark = counts_met and (removes_nothing or _LIST_ITEM.match(line) is not None)
        quotes_hunk = line[1:].strip() in changed_texts
        is_explanation = in_new_paragraph and (is_remark or quotes_hunk)
        if not is_explanation:
            return True
    return False


def _start_of_trailing_prose(lines: list[str], earliest: int, end: int, context: HunkContext) -> int:
    """Go back from `end` over blank lines, list items with one kind of bullet, and the items' indented text."""
    bullets = set()
    start = end
    while start > earliest:
        line = lines[start - 1]
        if is_change(line):
            bullets.add(line[0])
            if len(bullets) > 1 or not _is_prose(line, context):
                break
        elif not is_blank(line):
            continues_item = line.startswith(" ") and not context.in_file(line)
            if not continues_item:
                break
        start -= 1
    return start


def _is_prose(line: str, context: HunkContext) -> bool:
    """Whether a line that starts with `-` or `+` reads as a list item, a rule or a sentence."""
    if line.startswith("+"):
        return bool(LIST_ITEM_IN_WORDS.match(line) or _SENTENCE.match(line))
    reads_as_prose = bool(_HORIZONTAL_RULE.match(line) or _LIST_ITEM.match(line) or _SENTENCE.match(line))
    return reads_as_prose and not context.in_file(line[1:])


def _is_list_after(hunk: list[str], rest: list[str], context: HunkContext) -> bool:
    """Whether all that follows a hunk is an empty line and then list items, whatever they say."""
    if not _is_empty(rest[0]):
        return False
    items = [line for line in rest if not is_blank(line)]
    if not items or not any(map(is_change, hunk)) or _looks_like_list(hunk):
        return False
    return all(_LIST_ITEM.match(item) and not context.in_file_as_indented(item[1:]) for item in items)


def _looks_like_list(hunk: list[str]) -> bool:
    """Whether a hunk has lines that are indented by one space, and so look just like list items."""
    return any(_INDENTED_BY_ONE.match(line) for line in hunk)


def _is_mail_signature(lines: list[str], at: int) -> bool:
    text_follows = at + 1 < len(lines) and not is_blank(lines[at + 1])
    return lines[at].rstrip("\r") == "-- " and text_follows


def _is_dash_and_words(line: str) -> bool:
    return line.startswith("-") and line.count(" ") > 2 and LIST_ITEM_IN_WORDS.match(line) is not None


def _is_new_unmarked_code(line: str, context: HunkContext) -> bool:
    return not line.startswith(MARKS) and _CODE.match(line) is not None and not context.in_file(line)


def _is_empty(line: str) -> bool:
    """Whether a line holds nothing but its end. A line of spaces may be context."""
    return not line.strip("\r")
