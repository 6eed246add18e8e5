"""Reads a hunk into the edit that it belongs to. The unified diff and `apply_patch` share this."""

from functools import partial

from runner.patch.edits import Edit, Hunk
from runner.patch.formats import headers
from runner.patch.formats.hunk_body import HunkBody, read_body
from runner.patch.formats.hunk_context import HunkContext, is_blank
from runner.patch.formats.scanner import Scanner
from runner.patch.repairs import Repair


def take_headings(scanner: Scanner, header: str) -> tuple[str, tuple[str, ...]]:
    """Several `@@` lines in a row lead to one place, as a class and then its method. The last is the hunk's header."""
    headings = list(headers.headings_of(header))
    while headers.ranges_of(header).start is None and headers.HUNK.match(scanner.peek()):
        if not scanner.lines[scanner.at].startswith(scanner.indent + "@@"):
            break
        header = scanner.peek()
        headings += headers.headings_of(header)
        scanner.at += 1
    return header, tuple(headings)


def take_hunk(scanner: Scanner, header: str, headings: tuple[str, ...]) -> None:
    """Read the hunk under the current line, which starts with `@@`."""
    last = scanner.last_edit
    if last and _takes_more_hunks(last, scanner.block):
        edit = last
    else:
        edit = Edit(scanner.block, repairs={Repair.FILE_HEADER})
        # A first guess, since the file's lines help to tell where the hunk ends.
        _guess_file(scanner, edit)
    scanner.open_header = None
    if header.startswith("@@@ -"):
        edit.flaw = "it is a combined diff of a merge, which cannot be applied"
    _read_hunk(
        scanner,
        edit,
        indent=scanner.raw_line.partition("@@")[0],
        header=header,
        headings=headings,
    )
    if edit is not last and (edit.hunks or edit.flaw):
        if not _guess_file(scanner, edit):
            edit.flaw = "a hunk has no --- and +++ lines before it to say which file it changes"
        scanner.edits.append(edit)


def _takes_more_hunks(edit: Edit, block: int) -> bool:
    """After prose or a fence, only a header that is still without its hunk does."""
    if edit.replacement:
        return False
    awaits_content = edit.creates and not edit.hunks
    return edit.block == block or edit.empty or awaits_content


def take_hunk_without_header(scanner: Scanner, edit: Edit) -> None:
    """Read the lines that follow a file header with no `@@` line between, if there are any."""
    if headers.HUNK.match(scanner.peek()):
        return
    start = scanner.at
    body = _read_hunk(scanner, edit, indent=scanner.indent)
    if edit.changes_lines:
        edit.repairs.add(Repair.HUNK_HEADER)
        return
    text_follows = body.lines_seen > 0 and not is_blank(scanner.lines[start])
    if text_follows and not edit.deletes:
        edit.flaw = edit.flaw or "its header is followed by text that is not a hunk"
    edit.hunks.clear()
    scanner.at = start


def _guess_file(scanner: Scanner, edit: Edit) -> bool:
    """Name the file of an edit that has no file header, and say whether one was found."""
    old_lines = [line.text for hunk in edit.hunks for line in hunk.old]
    name = scanner.paths.guess(old_lines, scanner.recent_prose, scanner.last_edit)
    edit.old_name = edit.new_name = name
    return name is not None


def _read_hunk(
    scanner: Scanner, edit: Edit, *, indent: str, header: str = "", headings: tuple[str, ...] = ()
) -> HunkBody:
    """Add the hunk that starts on the next line to the edit, and move past it."""
    ranges = headers.ranges_of(header)
    context = HunkContext(
        counts=ranges.counts,
        in_file=partial(scanner.paths.has_line, edit),
        in_file_as_indented=partial(scanner.paths.has_line, edit, as_indented=True),
        indent=indent,
        crlf=scanner.raw_line.endswith("\r"),
        fenced=bool(scanner.open_fences),
        new_file=edit.creates,
    )
    body = read_body(scanner.lines, scanner.at, context)
    scanner.budget.spend(40 + 4 * body.lines_seen)
    scanner.at += body.lines_used
    scanner.closed = False
    scanner.edit_is_complete = body.complete

    edit.flaw = edit.flaw or body.flaw
    if header and not ranges.well_formed:
        edit.repairs.add(Repair.HUNK_HEADER)
    if body.lines:
        edit.hunks.append(Hunk(tuple(body.lines), ranges.start, headings))
        edit.repairs |= body.repairs
        return body

    text_follows = body.lines_seen > 0 and not is_blank(scanner.peek())
    creates_empty_file = edit.creates and ranges.counts in ((0, 0), (0, 1)) and not text_follows
    if creates_empty_file:
        edit.repairs.add(Repair.COUNTS)
    elif ranges.counts not in (None, (0, 0)):
        edit.flaw = edit.flaw or "a hunk has a header but no lines"
    return body
