"""The lines of a diff that are not content: what they look like, and what they say."""

import re
from typing import NamedTuple

from runner.patch.compare import bytes_of
from runner.patch.edits import Edit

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
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*+)"')
_ESCAPES = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
_STAMP = re.compile(r" (?:\d{4}-\d\d-\d\d[ T]\d\d:\d\d|\w{3} \w{3} [ \d]\d \d\d:\d\d)")
_EPOCH = re.compile(r"\t(?:1970-01-01|1969-12-31) \d\d:\d\d:00(?:\.0+)? [-+]")


class Ranges(NamedTuple):
    start: int | None = None
    counts: tuple[int, int] | None = None
    proper: bool = False


def ranges_of(line: str) -> Ranges:
    if match := _RANGES.match(line):
        first, old, new = int(match[1]), int(match[2] or 1), int(match[3] or 1)
        return Ranges(max(first - bool(old), 0), (old, new), line.startswith("@@ ") and match[0].endswith(" @@"))
    match = _START.match(line)
    return Ranges(max(int(match[1]) - 1, 0) if match else None)


def name_of(text: str) -> str | None:
    """The name after `---`, `+++` or `rename to`, without quotes or a time stamp. None for /dev/null."""
    text = text.strip(" \r")
    if match := _QUOTED.match(text):
        return re.sub(rb"\\([0-3][0-7]{2}|.)", _unescape, bytes_of(match[1])).decode(errors="surrogateescape")
    name = text.partition("\t")[0] if "\t" in text else _STAMP.split(text, maxsplit=1)[0].rstrip(" ")
    return None if name in ("/dev/null", "dev/null", "a/dev/null", "b/dev/null", "a//dev/null", "b//dev/null") else name


def _unescape(match: re.Match[bytes]) -> bytes:
    code = match[1]
    return bytes([int(code, 8) if len(code) == 3 else _ESCAPES.get(code[0], code[0])])


def is_absent(text: str) -> bool:
    """Whether a `---` or `+++` line says that there is no such file. `diff -N` says so with a time stamp of zero."""
    return name_of(text) is None or _EPOCH.search(text) is not None


def git_names(raw: str) -> tuple[str | None, str | None]:
    """The two names after `diff --git`, either of which may hold spaces, or end in one."""
    for text in (raw, raw.rstrip(" ")):
        middle = len(text) // 2
        if text[middle : middle + 1] == " " and text[2:middle] == text[middle + 3 :] and text[0] != '"':
            return text[:middle], text[middle + 1 :]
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
    elif key.endswith((" from", " to")):
        ends_in_space = raw != value and f"/{raw} " in f"{git_line} "
        name = raw if ends_in_space else name_of(value) or ""
        side, known = ("a/", edit.old_name) if key.endswith("from") else ("b/", edit.new_name)
        # Git leaves the prefix off these lines, but models often put it on.
        name = name if name == known and name.startswith(side) else side + name
        edit.old_name, edit.new_name = (name, edit.new_name) if side == "a/" else (edit.old_name, name)
