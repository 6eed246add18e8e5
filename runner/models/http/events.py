"""A response's body as JSON: one document, or the events of a stream."""

import codecs
import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from runner import limits
from runner.models.http.failures import FailureKind, RequestFailure
from runner.models.http.json_fields import at, parse
from runner.text import lossy_text

DOCUMENT_BYTES = 8 * limits.REPLY_BYTES
"""One JSON document or event. Escapes can make the longest reply six times as long."""

DONE = {"type": "[DONE]"}

_STREAM_STARTS = (b"data:", b"event:", b"error:", b"id:", b"retry:", b":")


def sniff(chunks: Iterator[bytes]) -> tuple[bool, Iterator[bytes]]:
    """Whether it is a stream, and all of the body. Servers ignore `stream` and mislabel bodies, so the bytes decide."""
    start = b""
    for chunk in chunks:
        start = (start + chunk).removeprefix(codecs.BOM_UTF8).lstrip()
        if len(start) >= len(b"event:"):
            break
    return start.startswith(_STREAM_STARTS), itertools.chain([start], chunks)


def read_up_to(chunks: Iterable[bytes], most: int) -> bytearray:
    """Reads the body, and stops once it has more than `most` bytes."""
    body = bytearray()
    for chunk in chunks:
        body += chunk
        if len(body) > most:
            break
    return body


def read_events(chunks: Iterable[bytes]) -> Iterator[Any]:
    """The data of each server-sent event. An event named `error` comes as `{"error": …}`."""
    data, name = bytearray(), b""
    for line in itertools.chain(_lines(chunks), [b""]):
        field, _, value = line.partition(b":")
        if field == b"event":
            name = value.strip()
        elif field == b"error":
            yield _error(value)
        elif field == b"data":
            # Some servers leave out the blank line between events, so a first line that is whole goes at once.
            if not data and (event := _event(name, value)) is not None:
                yield event
            elif data or value.strip():
                data += value + b"\n"
                _check_size(data)
        elif not line:
            if data:
                if (event := _event(name, data)) is None:
                    raise RequestFailure(FailureKind.BROKEN, "an event of the stream is not JSON")
                yield event
            data, name = bytearray(), b""


def _event(name: bytes, data: bytes | bytearray) -> Any:
    if name == b"error":
        return _error(data)
    if name in (b"ping", b"keepalive"):
        return {}
    return DONE if data.strip() == b"[DONE]" else parse(data)


def _error(data: bytes | bytearray) -> dict[str, Any]:
    error = parse(data)
    return {"error": at(error, "error") or error or lossy_text(data).strip() or "error"}


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The stream's lines, split as bytes: `str.splitlines`, and so httpx, would also cut at a U+2028 in a reply."""
    rest, after_cr = bytearray(), False
    for chunk in chunks:
        for piece in (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines(keepends=True):
            rest += piece
            if piece.endswith((b"\n", b"\r")):
                yield bytes(rest).rstrip(b"\r\n")
                rest.clear()
        after_cr = chunk.endswith(b"\r")
        _check_size(rest)
    yield bytes(rest)


def _check_size(data: bytearray) -> None:
    if len(data) > DOCUMENT_BYTES:
        raise RequestFailure(FailureKind.OVERSIZED, f"one event of over {limits.size(DOCUMENT_BYTES)}")
