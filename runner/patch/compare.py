"""Which lines differ between two files: the fewest that can be, in time that grows in proportion to the files."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runner.text import text_of

_WINDOW = 6000
"""Stretches up to this many lines are compared exactly. It takes a bit for each pair of lines."""

_Pair = tuple[int, int]


class LineChange(NamedTuple):
    """`old[start:end]` became `new[new_start:new_end]`."""

    start: int
    end: int
    new_start: int
    new_end: int

    @property
    def size(self) -> int:
        return self.end - self.start + self.new_end - self.new_start


def lines_of(data: bytes) -> list[str]:
    """Lines as git sees them: only LF ends one, and it is kept."""
    *whole, rest = text_of(data).split("\n")
    return [line + "\n" for line in whole] + ([rest] if rest else [])


def changes_between(old: Sequence[str], new: Sequence[str]) -> list[LineChange]:
    head = tail = 0
    most = min(len(old), len(new))
    while head < most and old[head] == new[head]:
        head += 1
    while tail < most - head and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    end, new_end = len(old) - tail, len(new) - tail
    # A line that only one side has can match nothing, and leaving such lines out makes most comparisons trivial.
    shared = set(old[head:end]) & set(new[head:new_end])
    left = [at for at in range(head, end) if old[at] in shared]
    right = [at for at in range(head, new_end) if new[at] in shared]
    pairs = _matches([old[at] for at in left], [new[at] for at in right])

    changes: list[LineChange] = []
    start = new_start = head
    for at, new_at in [*((left[i], right[j]) for i, j in pairs), (end, new_end)]:
        if at > start or new_at > new_start:
            _add(changes, LineChange(start, at, new_start, new_at), old, new)
        start, new_start = at + 1, new_at + 1
    return changes


def _add(changes: list[LineChange], change: LineChange, old: Sequence[str], new: Sequence[str]) -> None:
    """Join a pure insertion or removal to the change before it, where only a chance match (a blank line) parts them."""
    if changes:
        last = changes[-1]
        gap = change.start - last.end
        end, new_end = change.end - gap, change.new_end - gap
        pure = change.start == change.end or change.new_start == change.new_end
        if pure and old[end : change.end] == new[new_end : change.new_end]:
            changes[-1] = LineChange(last.start, end, last.new_start, new_end)
            return
    changes.append(change)


def _matches(old: list[str], new: list[str]) -> Iterator[_Pair]:
    anchors = _anchors(old, new) if max(len(old), len(new)) > _WINDOW else []
    start = new_start = 0
    for end, new_end in [*anchors, (len(old), len(new))]:
        while start < end and new_start < new_end:
            stop, new_stop = min(end, start + _WINDOW), min(new_end, new_start + _WINDOW)
            pairs = _common(old[start:stop], new[new_start:new_stop])
            yield from ((start + i, new_start + j) for i, j in pairs)
            start, new_start = _resume(pairs, (start, new_start), (stop, new_stop), (end, new_end))
        if end < len(old):
            yield end, new_end
        start, new_start = end + 1, new_end + 1


def _resume(pairs: list[_Pair], starts: _Pair, stops: _Pair, ends: _Pair) -> _Pair:
    """Where the next window begins: after the last match, unless that would gain too little ground."""
    if stops == ends or not pairs or max(pairs[-1]) < _WINDOW // 4:
        return stops
    return starts[0] + pairs[-1][0] + 1, starts[1] + pairs[-1][1] + 1


def _anchors(old: list[str], new: list[str]) -> list[_Pair]:
    """The longest run, in order, of lines that stand once on each side (as in patience diff)."""
    old_counts, new_counts = Counter(old), Counter(new)
    place = {line: at for at, line in enumerate(new) if new_counts[line] == 1 == old_counts[line]}
    pairs = [(at, place[line]) for at, line in enumerate(old) if line in place]
    tops: list[int] = []
    heights = []
    for _, at in pairs:
        height = bisect_left(tops, at)
        tops[height : height + 1] = [at]
        heights.append(height)
    run: list[_Pair] = []
    for pair, height in zip(reversed(pairs), reversed(heights), strict=True):
        if height == len(tops) - len(run) - 1:
            run.append(pair)
    return run[::-1]


def _common(old: list[str], new: list[str]) -> list[_Pair]:
    """A longest common subsequence, by the bit-parallel method: each row of the usual table is one integer."""
    if old == new:
        return [(at, at) for at in range(len(old))]
    masks: dict[str, int] = {}
    for bit, line in enumerate(reversed(new)):
        masks[line] = masks.get(line, 0) | 1 << bit
    full = row = (1 << len(new)) - 1
    rows = []
    for line in reversed(old):
        hits = row & masks.get(line, 0)
        row = ((row + hits) | (row - hits)) & full
        rows.append(row)
    pairs = []
    i = j = 0
    while i < len(old) and j < len(new):
        if old[i] == new[j]:
            pairs.append((i, j))
            i, j = i + 1, j + 1
        elif rows[-1 - i] >> (len(new) - 1 - j) & 1:
            j += 1
        else:
            i += 1
    return pairs
