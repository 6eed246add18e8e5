"""Plain bytes that every match of a regex must hold.

Looking for bytes is some fifty times faster than most regexes, which decides whether a verifier that prints a
gigabyte can finish in its time.
"""

import importlib
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

Needles = tuple[bytes, ...]
"""A match holds at least one of these."""

_UNKNOWN: Needles = (b"",)


@lru_cache(maxsize=64)
def needles(pattern: re.Pattern[str]) -> Needles:
    if pattern.flags & re.IGNORECASE:
        return _UNKNOWN
    try:
        return _best(importlib.import_module("re._parser").parse(pattern.pattern, pattern.flags))
    except (ImportError, AttributeError, TypeError, ValueError):
        # The parser is not a public part of Python. Without it, searching is only slower.
        return _UNKNOWN


def _best(sequence: Any) -> Needles:
    return max(_required(sequence), key=lambda each: min(map(len, each)), default=_UNKNOWN)


def _required(sequence: Any) -> Iterator[Needles]:
    # U+FFFD stands for any bytes that are not UTF-8.
    for plain, items in groupby(sequence, lambda item: item[0].name == "LITERAL" and item[1] != 0xFFFD):
        if plain:
            yield ("".join(chr(code) for _, code in items).encode(),)
            continue
        for operation, argument in items:
            match operation.name, argument:
                case "SUBPATTERN", (_, 0, 0, inside):
                    yield _best(inside)
                case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (least, _, inside) if least > 0:
                    yield _best(inside)
                case "BRANCH", (_, choices):
                    yield tuple(needle for choice in choices for needle in _best(choice))
