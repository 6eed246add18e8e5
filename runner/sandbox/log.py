"""Keeps a job's output in bounded memory: its start, its end, and the watched lines of its middle."""

import re
from collections.abc import Iterable

from runner.limits import KIB, LOG_END_BYTES, LOG_HEAD_BYTES, MIB
from runner.sandbox.log_needles import needles
from runner.text import lossy_text

_BLOCK = MIB
"""The middle is searched and dropped this much at a time."""
_CONTEXT = 32 * KIB
"""A block is searched with this much of its neighbours, so that a line across the border is seen whole."""
_MATCHES = 32
"""Kept for each pattern. Counting them apart stops a flood of one from hiding another."""


class LogKeeper:
    def __init__(self, watch: Iterable[str] = ()) -> None:
        self._room = {re.compile(pattern, re.MULTILINE): _MATCHES for pattern in watch}
        self._head = bytearray()
        self._end = bytearray()
        self._before = b""
        self._dropped = 0
        self._watched: dict[str, None] = {}

    def add(self, data: bytes) -> None:
        room = LOG_HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._end += data[room:]
        while len(self._end) >= LOG_END_BYTES + _BLOCK:
            self._drop(_BLOCK)

    def text(self) -> str:
        if len(self._end) > LOG_END_BYTES:
            self._drop(len(self._end) - LOG_END_BYTES)
        if not self._dropped:
            return _decode(self._head + self._end)
        # A line that the last cut runs through may match only in its second half.
        seam = _decode(self._before)
        line = seam + _decode(self._end[:_CONTEXT].partition(b"\n")[0])
        self._search(self._likely(line.encode()), line, seam.rfind("\n") + 1, len(line))
        gap = f"[… {self._dropped:,} bytes left out …]"
        middle = [gap, *self._watched, "[…]"] if self._watched else [gap]
        return "\n".join([_decode(self._head), *middle, _decode(self._end)])

    def _drop(self, count: int) -> None:
        before = self._before or bytes(self._head[-_CONTEXT:])
        window = before + self._end[: count + _CONTEXT]
        if likely := self._likely(window):
            text = _decode(window)
            lead = _decode(before)
            start = len(lead) if self._dropped else lead.rfind("\n") + 1
            # Characters split by a border decode differently on their own, hence the slack.
            stop = len(text) - len(_decode(self._end[count : count + _CONTEXT]))
            self._search(likely, text, max(0, start - 4), stop + 4)
        self._before = (before + self._end[max(0, count - _CONTEXT) : count])[-_CONTEXT:]
        del self._end[:count]
        self._dropped += count

    def _likely(self, data: bytes) -> list[re.Pattern[str]]:
        return [each for each, room in self._room.items() if room and any(needle in data for needle in needles(each))]

    def _search(self, patterns: list[re.Pattern[str]], text: str, start: int, stop: int) -> None:
        for pattern in patterns:
            at = start
            while self._room[pattern] and at < len(text) and (match := pattern.search(text, at)):
                if match.start() >= stop:
                    break
                first, last = _lines_around(text, match.start(), match.end())
                self._watched[text[first:last]] = None
                self._room[pattern] -= 1
                at = max(last, at + 1)


def _lines_around(text: str, start: int, end: int) -> tuple[int, int]:
    floor, ceiling = max(0, start - _CONTEXT), min(end, start + _CONTEXT) + _CONTEXT
    first = text.rfind("\n", floor, start) + 1 or floor
    last = text.find("\n", min(end, ceiling), ceiling)
    return first, last if last >= 0 else ceiling


def _decode(data: bytes | bytearray) -> str:
    return lossy_text(data)
