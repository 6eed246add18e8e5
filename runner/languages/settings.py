"""A test runner's settings inside a file that holds other things too."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, AnyStr


@dataclass(frozen=True)
class SettingsFormat:
    parts: Callable[[str], tuple[object, object]]
    """The runner's settings, and all the rest."""
    put_back: Callable[[str, str], str]
    """The new text with the old text's settings."""
    mentions: tuple[str, ...]
    """Words that suggest such settings in a file that does not parse."""
    may_reclaim: bool = False
    """`put_back` may take some of the rest for its own, such as a test that lost its attribute."""


def take(data: Any, keys: tuple[str, ...]) -> object:
    """Remove a nested value, and the tables that this leaves empty."""
    if not isinstance(data, dict):
        return None
    first, *deeper = keys
    if not deeper:
        return data.pop(first, None)
    value = take(data.get(first), tuple(deeper))
    if data.get(first) == {}:
        del data[first]
    return value


def spliced(text: AnyStr, changes: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """The text with these changes made. Each is a start, an end, and what takes their place. They must not overlap."""
    parts: list[AnyStr] = []
    done = 0
    for start, end, replacement in sorted(changes, key=lambda change: change[:2]):
        parts += [text[done:start], replacement]
        done = end
    parts.append(text[done:])
    return text[:0].join(parts)


def settings_in_spans(find: Callable[[str], list[tuple[int, int]]], mentions: tuple[str, ...]) -> SettingsFormat:
    """The format of settings that are stretches of the text, each of which `find` gives a start and an end."""

    def settings_of(text: str) -> list[list[str]]:
        return [text[start:end].split() for start, end in find(text)]

    def parts(text: str) -> tuple[object, object]:
        return settings_of(text), spliced(text, [(*span, "") for span in find(text)]).split()

    def put_back(old: str, new: str) -> str:
        """Each of the old stretches takes the place of the first new one that starts with the same word."""
        kept = [old[start:end] for start, end in find(old)]
        changes = []
        for start, end in find(new):
            is_same = bool(kept) and _first_word(kept[0]) == _first_word(new[start:end])
            changes.append((start, end, kept.pop(0) if is_same else ""))
        return spliced(new, changes)

    return SettingsFormat(parts, put_back, mentions)


def _first_word(text: str) -> list[str]:
    return re.findall(r"[\w.]+", text)[:1]
