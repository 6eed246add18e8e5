"""Bytes to text on the way in, and untrusted text made harmless on the way out.

What a user saved is read with `decode`. What must keep its bytes, such as a starter's file, goes through `text_of` and
`bytes_of`. What is only read or searched, such as a log, goes through `lossy_text` and `lossy_bytes`.
"""

import codecs
import io
import json
import os
import re
import string
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError

BOM = "\ufeff"
ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")
"""Those that `encoding_of` can give."""

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
_DIRECTION_MARKS = "\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069"
"""All of Unicode's Bidi_Control characters, which reorder the text around them."""
_PUNCTUATION = string.punctuation.replace("_", "").encode()
_PUNCTUATION_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_UNPRINTABLE = re.compile(f"[\x00-\x08\x0b-\x1f\x7f-\x9f{_DIRECTION_MARKS}\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def decode(data: bytes, errors: str = "strict") -> str:
    """Text from UTF-8, UTF-16 or UTF-32, with or without a BOM. Line ends are left as they are."""
    return data.decode(json.detect_encoding(data), errors)


def text_of(data: bytes | bytearray) -> str:
    """Text that `bytes_of` turns back into the same bytes: those that are not UTF-8 become surrogate escapes."""
    return data.decode(errors="surrogateescape")


def bytes_of(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def lossy_text(data: bytes | bytearray) -> str:
    """Decodes UTF-8, with a replacement character for whatever is not."""
    return data.decode(errors="replace")


def lossy_bytes(text: str) -> bytes:
    """Encodes as UTF-8, with `?` for a lone surrogate."""
    return text.encode(errors="replace")


def encoding_of(data: bytes) -> str:
    """A codec that leaves the BOM in the text and keeps the byte order."""
    name = json.detect_encoding(data).removesuffix("-sig")
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if data.startswith(codecs.BOM_UTF16_LE) else f"{name}-be"
    return name


@dataclass(frozen=True)
class SavedText:
    """A file's text and how it was saved, so that it can be written back in the same way."""

    text: str
    encoding: str
    bom: str = ""

    @classmethod
    def of(cls, data: bytes) -> "SavedText":
        encoding = encoding_of(data)
        text = data.decode(encoding)
        return cls(text.removeprefix(BOM), encoding, BOM if text.startswith(BOM) else "")

    def encode(self, text: str) -> bytes:
        return (self.bom + text).encode(self.encoding)


def open_text(path: Path) -> io.TextIOWrapper:
    """Opens a file that may be large or damaged. Line ends become LF, and bytes that are not text are replaced."""
    file = open(path, "rb")  # noqa: SIM115
    start = file.peek(4)[:4]
    # A power cut can leave zeros where a line was, and those do not make the file UTF-32.
    return io.TextIOWrapper(file, json.detect_encoding(start) if any(start) else "utf-8", errors="replace")


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot read it: {error.strerror}") from None


def ends_lines_in_cr(text: str) -> bool:
    """Whether the lines end in CR alone, as on the old Mac OS. Among LF line ends, a CR may be meant."""
    body = text.rstrip("\n")
    return "\r" in body.removesuffix("\r") and "\n" not in body


def with_lf_if_cr(text: str) -> str:
    """The text with LF line ends if it had CR alone. A script's or a patch's other line ends must stay as they are."""
    return re.sub(r"\r\n?", "\n", text) if ends_lines_in_cr(text) else text


def as_text(data: bytes, path: Path) -> str:
    """The content of a file that a user wrote, with LF line ends."""
    try:
        return re.sub(r"\r\n?", "\n", decode(data))
    except UnicodeDecodeError as error:
        line = len(re.split(rb"\r\n?|\n", data[: error.start]))
        raise InputError(f"{shown(path)}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


def read_text(path: Path) -> str:
    return as_text(read_bytes(path), path)


def retype(rest: str) -> str | None:
    """The fix, if a parser stopped at something that came with pasted text, and that may not even show."""
    if rest.startswith("```"):
        return "remove the Markdown fence"
    if rest.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
        return "this is a conflict marker from git; finish the merge"
    if not rest[:1].isascii() and not rest[:1].isalnum():
        return f"retype the {unicodedata.name(rest[0], 'character').lower()} there as plain ASCII"
    return None


def shown(path: Path) -> str:
    """A path as the user would type it: relative when it lies under the current folder."""
    whole = Path(os.path.abspath(path))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


def without_colour(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text)


def printable(text: str) -> str:
    """Text that can do nothing to a terminal or an XML parser: other controls than LF and tab are spelled out."""
    plain = without_colour(text).replace("\r\n", "\n")
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], plain)


def one_line(text: str, most: int = 300) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= most else line[: most - 1] + "…"


def words_in(texts: Iterable[bytes]) -> set[str]:
    """Each distinct `\\w+`. Splitting is five times as quick as the regex, which is left only the distinct pieces."""
    pieces: set[bytes] = set()
    for text in texts:
        pieces.update(text.translate(_PUNCTUATION_TO_SPACES).split())
    return set(re.findall(r"\w+", lossy_text(b" ".join(pieces))))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def last_lines(log: str, count: int) -> str:
    """The end of a log as one line, for an error."""
    lines = [line for line in printable(log[-4000:]).splitlines() if line.strip(" ^~")]
    return " | ".join(one_line(line, 200) for line in lines[-count:])


def fenced(text: str, language: str = "text") -> str:
    """The text as a block of Markdown that nothing in it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"
