"""Tells a test's own panic, which is how it says that an answer is wrong, from a panic in the code under test."""

import re
from collections.abc import Iterator
from functools import cache

from runner.failures import Reason
from runner.languages.language import LogReader
from runner.languages.rust.inline_tests import lines_of_tests
from runner.languages.sources import Sources
from runner.text import lossy_text

_THREAD = r"^(?:test \S++ \.\.\. )?thread '.{1,300}?' (?:\(\d+\) )?panicked at "
_PLACE = r"(?P<file>[^\s:']++):(?P<line>\d{1,9}):\d++"
_PANICS = (
    re.compile(rf"{_THREAD}{_PLACE}:\n(?P<message>.*)", re.M),
    # Before Rust 1.73 the message came first.
    re.compile(rf"{_THREAD}'(?P<message>(?:(?!\nthread ')[\s\S]){{0,10000}}?)', {_PLACE}$", re.M),
)
_RUNTIME_MESSAGES = ("index out of", "attempt to ", "range ", "byte index", "slice index")


def failed_checks(log: str, reader: LogReader) -> Iterator[Reason]:
    """Gives `check-failed` for each panic in a test's own code.

    `assert!` with a message, `expect` and `panic!` all print alike, so only their place in the source tells.
    """
    sources = reader.sources

    @cache
    def test_lines(path: str) -> set[int]:
        return lines_of_tests(lossy_text(sources.files[path].data))

    for panic in (found for pattern in _PANICS for found in pattern.finditer(log)):
        path = _path_of(panic["file"], sources)
        if path is None or panic["message"].startswith(_RUNTIME_MESSAGES):
            continue
        if path in sources.own or int(panic["line"]) in test_lines(path):
            yield Reason.CHECK_FAILED


def _path_of(name: str, sources: Sources) -> str | None:
    """The file that a panic names. Cargo names files from its workspace, which may be a folder of the starter."""
    if path := sources.path_of(name):
        return path
    matches = [path for path in sources.files if path.endswith(f"/{name}")]
    return matches[0] if len(matches) == 1 else None
