"""The lines of a diff that are not content: what they look like, and what they say."""

import re
from typing import NamedTuple

from runner.patch.edits import Edit
from runner.text import bytes_of, text_of

HUNK = re.compile(r"@@(?:$|[ \t@.]|-\d)")
FENCE = re.compile(r"(`{3,}+|~{3,}+)([^`]*)$")
TAG = re.compile(r"<(/?)(?:patch|diff)(?: [^<>]{0,200})?>", re.IGNORECASE)
COMMAND = re.compile(r"diff -[-\w]|Index: \S+$")
COMMIT = re.compile(r"From [0-9a-f]{40,64} |commit [0-9a-f]{40,64}\b")
ENVELOPE = re.compile(r"\*\*\* (?:(?:Begin|End) Patch|End of File|(Add File|Update File|Delete File|Move to): (.+))")
ELLIPSIS = re.compile(r"(?:(?:#|//|/\*|--) ?)?[(\[]?(?:\.\.\.|…)")
EXTENDED = re.compile(
    r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.+)"
)

_RANGES = re.compile(r"@@ ?-(\d{1,12})(?:, ?(\d{1,12}))? \+\d{1,12}(?:, ?(\d{1,12}))? ?(@@)?")
_START = re.compile(r"@@ ?-(\d{1,12})\b")
_BEFORE_HEADING = re.compile(r"^@@(?:[-+\d,. …]*+@@)?")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_STAMP = re.compile(r" (?:\d{4}-\d\d-\d\d[ T]\d\d:\d\d|\w{3} \w{3} [ \d]\d \d\d:\d\d)")
_NO_FILE = ("/dev/null", "dev/null", "a/dev/null", "b/dev/null", "a//dev/null", "b//dev/null")
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? [-+]")


class Ranges(NamedTuple):
    start: int | None = None
    counts: tuple[int, int] | None = None
    well_formed: bool = False


def ranges_of(line: str) -> Ranges:
    if match := _RANGES.match(line):
        first_line, old_count, new_count = int(match[1]), int(match[2] or 1), int(match[3] or 1)
        # A hunk with no old lines states the line before it.
        lines_before = first_line - 1 if old_count else first_line
        well_formed = line.startswith("@@ ") and match[0].endswith(" @@")
        return Ranges(max(lines_before, 0), (old_count, new_count), well_formed)
    if match := _START.match(line):
        return Ranges(max(int(match[1]) - 1, 0))
    return Ranges()


def headings_of(line: str) -> tuple[str, ...]:
    """What an `@@` line has besides its ranges, if anything: the line that opens the hunk's function."""
    heading = _BEFORE_HEADING.sub("", line).removesuffix("@@").strip()
    return (heading,) if heading else ()


def name_of(text: str) -> str | None:
    """The name after `---`, `+++` or `rename to`, without quotes or a time stamp. None for /dev/null."""
    text = text.strip(" \r")
    if match := _QUOTED.match(text):
        return text_of(re.sub(rb"\\([0-3][0-7]{2}|.)", _unescape, bytes_of(match[1])))
    name, tab, _ = text.partition("\t")
    if not tab:
        name = _STAMP.split(text, maxsplit=1)[0].rstrip(" ")
    return None if name in _NO_FILE else name


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])


def is_absent(text: str, *, hunk_is_empty: bool) -> bool:
    """Whether a `---` or `+++` line says that there is no such file.

    `diff -N` says so with a time stamp of zero. A real file may have one too, so its side of the hunk must be empty.
    """
    if name_of(text) is None:
        return True
    has_epoch_stamp = _EPOCH.search(text) is not None
    return has_epoch_stamp and (hunk_is_empty or not name_of(text))


def git_names(raw: str) -> tuple[str | None, str | None]:
    """The two names after `diff --git`, either of which may hold spaces, or end in one."""
    for text in (raw, raw.rstrip(" ")):
        middle = len(text) // 2
        old, gap, new = text[:middle], text[middle : middle + 1], text[middle + 1 :]
        same_but_for_prefix = gap == " " and old[2:] == new[2:]
        if same_but_for_prefix and not text.startswith('"'):
            return old, new
    if match := _QUOTED.match(text):
        at = match.end()
    else:
        at = next((text.index(gap) for gap in (' "', " b/", " ") if gap in text), len(text))
    return name_of(text[:at]), name_of(text[at + 1 :] or text)


def note_extended(edit: Edit, key: str, raw: str, git_line: str) -> None:
    """Take in one of git's extended header lines."""
    value = raw.rstrip(" ")
    if key in ("new mode", "new file mode"):
        edit.mode = value
    edit.creates |= key == "new file mode"
    edit.deletes |= key == "deleted file mode"
    edit.renames |= key.startswith("rename")
    edit.copies |= key.startswith("copy")
    if key == "index":
        edit.old_blob = value.partition("..")[0]
    elif key.endswith(" from"):
        edit.old_name = _with_prefix("a/", _extended_name(raw, git_line), edit.old_name)
    elif key.endswith(" to"):
        edit.new_name = _with_prefix("b/", _extended_name(raw, git_line), edit.new_name)


def _extended_name(raw: str, git_line: str) -> str:
    """Trailing spaces are part of the name only if the `diff --git` line has them too."""
    if raw.endswith(" ") and f"/{raw} " in f"{git_line} ":
        return raw
    return name_of(raw) or ""


def _with_prefix(prefix: str, name: str, name_on_git_line: str | None) -> str:
    """Git leaves the prefix off `rename` and `copy` lines, but models often put it on."""
    if name == name_on_git_line and name.startswith(prefix):
        return name
    return prefix + name
