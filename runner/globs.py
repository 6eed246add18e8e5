"""The two kinds of pattern that users write: for paths, lines of a .gitignore; for names, the shell's wildcards."""

import re
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import compress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_NOT_LITERAL = re.compile(r"(?s)[\[\\].*|[*?/!\s]")
"""Splits a glob into words that any path it matches must hold. All from a bracket or an escape on is left out."""


def path_matches(path: str, globs: tuple[str, ...]) -> bool:
    return bool(matching([path], globs))


def matching(paths: Collection[str], globs: tuple[str, ...]) -> set[str]:
    """The paths that match the globs.

    There are 200 default globs. A path can match only those whose literal words it holds, so no others are compiled
    or tried.
    """
    lines = [path.replace("\n", "\0") for path in paths]  # The patterns' `.` would stop at a newline.
    every_line = "/".join(lines)
    words = [word for word in _all_words(globs) if word in every_line]
    found = set()
    for path, line in zip(paths, lines, strict=True):
        possible = _possible(globs, tuple([word for word in words if word in line]))
        if possible and _compiled(possible).match_file(line):
            found.add(path)
    return found


def matches_any(glob: str, paths: Collection[str]) -> bool:
    # `scar new` may write a glob for each of thousands of files.
    if re.fullmatch(r"/?\w[\w./-]*", glob) and glob.removeprefix("/") in paths:
        return True
    return bool(matching(paths, (glob,)))


def is_glob(text: str) -> bool:
    try:
        _compiled((text,))
    except (ValueError, re.error):
        return False
    return True


def name_matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether the name matches any of the patterns. A name with brackets in it matches itself too."""
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def names_among(names: set[str], patterns: Collection[str]) -> set[str]:
    """The names that match. A pattern that is one of the names, as `q[1]` may be, stands for that name alone."""
    others = set(patterns) - names
    return {name for name in names if name in patterns or name_matches(name, others)}


@lru_cache(maxsize=256)
def _words_of_each(globs: tuple[str, ...]) -> list[set[str]]:
    return [set(_NOT_LITERAL.split(glob)) - {""} for glob in globs]


@lru_cache(maxsize=256)
def _all_words(globs: tuple[str, ...]) -> set[str]:
    return set().union(*_words_of_each(globs))


@lru_cache(maxsize=4096)
def _possible(globs: tuple[str, ...], words: tuple[str, ...]) -> tuple[str, ...]:
    """The globs that could match a path which holds only these of their words."""
    return tuple(compress(globs, map(set(words).issuperset, _words_of_each(globs))))


@lru_cache(maxsize=4096)
def _compiled(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(globs, backend="simple")
