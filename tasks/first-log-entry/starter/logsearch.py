"""Find a place in a log whose entries are in order of time."""

from typing import NamedTuple


class Entry(NamedTuple):
    time: int
    text: str


def first_since(entries, time):
    low, high = 0, len(entries)
    while low < high:
        middle = (low + high) // 2
        if entries[middle].time == time:
            return middle
        if entries[middle].time < time:
            low = middle + 1
        else:
            high = middle
    return low
