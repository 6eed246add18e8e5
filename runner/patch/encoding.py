"""A file's BOM and encoding are content here: a patch keeps them byte for byte, though a reply seldom shows them."""

from collections.abc import Iterable
from contextlib import suppress

from runner.text import BOM, bytes_of, lossy_text, text_of

_LEGACY_CODECS = ("cp1252", "latin-1")


def has_bom(text: str) -> bool:
    return text.startswith(BOM)


def without_bom(text: str) -> str:
    return text.removeprefix(BOM)


def stripped(text: str, characters: str = " \t\r\n") -> str:
    """Like `str.strip`, and a BOM goes too."""
    return text.strip(characters + BOM)


def as_shown(data: bytes) -> tuple[str, bool]:
    """A file as the prompt shows it, and whether it is UTF-8. Any other is shown as Latin-1, which hides no byte."""
    try:
        return without_bom(data.decode()), True
    except UnicodeDecodeError:
        return data.decode("latin-1"), False


def spellings(lines: Iterable[str]) -> dict[str, str]:
    """The lines that are not UTF-8, by each way in which a model may have been shown them."""
    by_spelling: dict[str, str] = {}
    for line in lines:
        if line.isascii():
            continue
        data = bytes_of(line)
        is_utf8 = lossy_text(data) == line
        if not is_utf8:
            by_spelling |= {data.decode(codec, "replace"): line for codec in ("utf-8", *_LEGACY_CODECS)}
    return by_spelling


def in_legacy_encoding(text: str) -> str:
    """A new line for a file that is not UTF-8, in that file's bytes if they can hold it."""
    for codec in _LEGACY_CODECS:
        with suppress(UnicodeEncodeError):
            return text_of(text.encode(codec))
    return text
