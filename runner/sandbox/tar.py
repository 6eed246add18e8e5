"""Writes the members of a GNU tar. `tarfile` takes ten times as long, most of an attempt on a large starter."""

import zlib

from runner.text import bytes_of
from runner.tree import File

_BLOCK = 512
END = bytes(2 * _BLOCK)
_NAME_BYTES = 100
_AFTER_TARGET = b"ustar  ".ljust(255, b"\0")
_BLANK_CHECKSUM = b" " * 8
_FILE, _LINK, _FOLDER, _LONG_NAME, _LONG_TARGET = b"0", b"2", b"5", b"L", b"K"


def member(path: str, file: File | None, mode: int, owner: int, mtime: int) -> list[bytes]:
    """One tar member, in pieces so that a file's bytes are not copied. With no `file`, a folder."""
    name = bytes_of(path)
    if file is None:
        return _record(_FOLDER, name + b"/", b"", b"", mode, owner, mtime)
    if file.link:
        return _record(_LINK, name, file.data, b"", mode, owner, mtime)
    return _record(_FILE, name, b"", file.data, mode, owner, mtime)


def _record(kind: bytes, name: bytes, target: bytes, data: bytes, mode: int, owner: int, mtime: int) -> list[bytes]:
    start = b"%s%07o\0%07o\0%07o\0%011o\0%011o\0" % (_field(name), mode, owner, owner, len(data), mtime)
    end = kind + _field(target) + _AFTER_TARGET
    # The low half of an Adler-32 is one more than the sum of the bytes, up to a bound that no header reaches.
    checksum = (zlib.adler32(start + _BLANK_CHECKSUM + end) & 0xFFFF) - 1
    header = b"%s%06o\0 %s" % (start, checksum, end)
    return [*_if_long(_LONG_TARGET, target), *_if_long(_LONG_NAME, name), header, data, bytes(-len(data) % _BLOCK)]


def _field(name: bytes) -> bytes:
    return name[:_NAME_BYTES].ljust(_NAME_BYTES, b"\0")


def _if_long(kind: bytes, name: bytes) -> list[bytes]:
    """The extra record that goes before a name too long for its field. Nothing for a shorter one."""
    return _record(kind, b"././@LongLink", b"", name + b"\0", 0, 0, 0) if len(name) > _NAME_BYTES else []
