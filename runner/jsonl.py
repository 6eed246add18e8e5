"""JSON lines: results, journals and ledgers. All are read, and their lines numbered, in the same way."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.errors import InputError
from runner.text import BOM, SavedText, as_text, open_text, read_bytes, shown

# Legal inside JSON strings, but many tools end a line at them, or a terminal obeys them.
_RISKY = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
# Files that were joined leave a BOM on a line, and a power cut leaves zeros.
_PADDING = BOM + "\0 \t\n"


def as_line(value: Mapping[str, Any]) -> bytes:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return _RISKY.sub(lambda found: f"\\u{ord(found[0]):04x}", text).encode() + b"\n"


def numbered(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    for number, line in enumerate(lines, 1):
        if text := line.strip(_PADDING):
            yield number, text


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with open_text(path) as lines:
            yield from numbered(lines)
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot read it: {error.strerror}") from None


def parse_object(line: str) -> dict[str, Any]:
    """The JSON object on a line. Raises ValueError for a damaged line."""
    try:
        value = json.loads(line)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ValueError("it is not a whole JSON object")
    return value


def read_objects(path: Path, warn: Callable[[str], None]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line number. A damaged line is reported to `warn`, and the rest are read."""
    for number, line in read_lines(path):
        try:
            yield number, parse_object(line)
        except ValueError as error:
            warn(f"{shown(path)}:{number}: skipped a damaged line: {error}")


class EditableLines:
    """A user's file, to put a line into or take one out of. The other lines keep their bytes."""

    def __init__(self, path: Path, encoding_if_empty: str = "utf-8") -> None:
        """Reads the file. One that is not there has no lines. Raises InputError for one that is not text."""
        self.path = path
        self.original = read_bytes(path) if path.exists() else b""
        as_text(self.original, path)
        self.saved = SavedText.of(self.original) if self.original else SavedText("", encoding_if_empty)
        lines = io.StringIO(self.saved.text, newline="").readlines()
        self.texts = [line.rstrip("\r\n") for line in lines]
        self.ends = [line.removeprefix(text) for line, text in zip(lines, self.texts, strict=True)]

    @property
    def usual_end(self) -> str:
        return next(filter(None, self.ends), "\n")

    def insert(self, index: int, text: str, end: str) -> None:
        self.texts.insert(index, text)
        self.ends.insert(index, end)
        usual = self.usual_end
        self.ends[:-1] = [end or usual for end in self.ends[:-1]]  # Only the last line can do without.

    def remove(self, index: int) -> None:
        del self.texts[index], self.ends[index]

    def to_bytes(self) -> bytes:
        return self.saved.encode("".join(text + end for text, end in zip(self.texts, self.ends, strict=True)))
