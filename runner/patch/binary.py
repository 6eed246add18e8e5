"""Git's binary hunks: base 85 around zlib, around the whole file or a delta."""

import base64
import hashlib
import zlib
from collections.abc import Iterator

from runner import limits
from runner.failures import Reason
from runner.patch.edits import BinaryHunk, Budget, Rejected


def apply_binary(hunk: BinaryHunk, old: bytes, old_blob: str, budget: Budget) -> bytes:
    budget.spend(len(old) // 200)
    blob = hashlib.sha1(b"blob %d\0%b" % (len(old), old), usedforsecurity=False).hexdigest()
    if len(old_blob) == len(blob) and old_blob.strip("0") and old_blob != blob:
        raise Rejected(Reason.DOES_NOT_APPLY, "the binary patch was made for other content")
    try:
        inflater = zlib.decompressobj()
        data = inflater.decompress(b"".join(map(_row, hunk.lines)), limits.REPLY_BYTES + 1)
        _check_size(len(data))
        if not inflater.eof:
            raise ValueError("cut short")
        budget.spend(len(data))
        data = _undelta(iter(data), old) if hunk.delta else data
    except (ValueError, zlib.error, StopIteration):
        raise Rejected(Reason.MALFORMED_DIFF, "the binary patch is corrupt") from None
    budget.spend(len(data) // 4)
    return data


def _check_size(size: int) -> None:
    if size > limits.REPLY_BYTES:
        raise Rejected(Reason.TOO_LARGE, f"the binary patch unpacks to more than {limits.size(limits.REPLY_BYTES)}")


def _row(row: str) -> bytes:
    length = ord(row[0]) - ord("A") + 1 if row[0].isupper() else ord(row[0]) - ord("a") + 27
    return base64.b85decode(row[1:])[:length]


def _undelta(delta: Iterator[int], old: bytes) -> bytes:
    if _number(delta) != len(old):
        raise Rejected(Reason.DOES_NOT_APPLY, "the binary patch was made for other content")
    size = _number(delta)
    _check_size(size)
    new = bytearray()
    for code in delta:
        if code & 0x80:
            fields = bytes([next(delta) if code >> bit & 1 else 0 for bit in range(7)])
            start = int.from_bytes(fields[:4], "little")
            new += old[start : start + (int.from_bytes(fields[4:], "little") or 0x10000)]
        else:
            new += bytes([next(delta) for _ in range(code)])
        if len(new) > size:
            break
    if len(new) != size:
        raise ValueError("wrong size")
    return bytes(new)


def _number(delta: Iterator[int]) -> int:
    number = 0
    for shift in range(0, 64, 7):
        byte = next(delta)
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return number
