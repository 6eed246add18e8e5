"""The type that each language fills in, and its parts."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from runner.failures import Reason
from runner.languages.lacks import LackMessage
from runner.languages.settings import SettingsFormat
from runner.languages.sources import Sources
from runner.languages.test_results import TestRecorder
from runner.languages.toolchain import Toolchain


@dataclass(frozen=True)
class EarlyExit:
    """Code that ends the process with status 0 as soon as its file is loaded."""

    statements: tuple[str, ...]
    header_lines: Callable[[str, list[str]], int] = lambda text, masked: 0
    """How many lines must stay first, from the text and from its lines with comments and strings masked."""
    needs_import: str = ""
    """Where imports must come before all else, this goes at the top and the statement at the end."""
    places: Callable[[str, str], list[int]] | None = None
    """Where no statement may stand at the top: the offsets at which it goes, from the text and the masked text."""


@dataclass(frozen=True)
class Syntax:
    """What `scar check` needs to make mutants."""

    lexers: tuple[str, ...] = ()
    """Pygments' names for the language. Its lexer tells code from comments and strings."""
    interpreters: tuple[str, ...] = ()
    """As a #! line names them."""
    shared_endings: tuple[str, ...] = ()
    """File endings that other languages use too, and for which Pygments may pick a rare one."""
    parses: Callable[[bytes], bool] | None = None
    """Never runs the code."""
    empty_statement: str = ""
    early_exit: EarlyExit | None = None
    hard_coded: Callable[[bytes, bytes, str], str | None] = lambda old, new, prompt: None
    """From a file before and after its fix: the file fixed only for the examples in the prompt."""
    lines_of_tests: Callable[[str], set[int]] = lambda text: set()
    """The lines, counted from 1, of the tests that live inside a source file."""


@dataclass(frozen=True)
class Signature:
    """How a tool says that it failed. Their order does not matter: the reasons have a precedence of their own.

    Patterns start at a line's start or at a literal, and repeat possessively or within bounds, so that searching is
    linear. tests/verdict/captures/ holds real output for each.
    """

    name: str
    reason: Reason
    pattern: str
    """A failed assertion's `message` group is searched for a crash that it relays."""
    mere_words: bool = False
    """Anyone might write this, so it does not count inside an assertion's message."""

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern, re.M)


INDENTED_MESSAGE = r"(?P<message>.*+(?:\n[ \t].*+)*+)"
"""For a signature: the rest of the line, and the indented lines below it."""
REST_OF_LINE = r"(?:(?!\\n).)*"
"""For a source echo: the rest of a line, also inside a JSON string."""


class LogReader(Protocol):
    """What a language may ask while it reads a failed verifier's log."""

    @property
    def sources(self) -> Sources: ...

    @property
    def quoted(self) -> bool:
        """The text is an assertion's message."""

    def of_relayed(self, text: str) -> Reason | None:
        """The reason in another program's output, which the log holds."""

    def of_assertion(self, message: str) -> Reason:
        """`check-failed`, unless the message is another program's crash."""


@dataclass(frozen=True)
class LogSection:
    """The part of a tool's output that says what went wrong."""

    tool: str
    start: str
    end: str
    """The line after the section. Both patterns match at a line's start."""
    keep: str = ""
    """If given, only the lines that this finds."""
    last: bool = False
    """Only from the first failed assertion on, or else the last section: those before were caught and logged."""
    rank: int = field(kw_only=True)
    """The lowest that a log has is shown. Test runners come before uncaught exceptions, which their reports quote."""


@dataclass(frozen=True)
class DocTests:
    """Examples in a source file's documentation, which a test runner may run."""

    ending: str
    mark: bytes
    """What documentation holds if it has an example."""
    spans: Callable[[bytes], dict[str, tuple[int, int]]]
    """By the name of each item: where its documentation starts and ends, or would go."""


@dataclass(frozen=True)
class Language:
    """All that scar knows of a language and its test runners. Leave out what is not known."""

    name: str

    # What a patch may not change.
    test_files: tuple[str, ...] = ()
    """Globs, as in a .gitignore."""
    runner_files: tuple[str, ...] = ()
    """Globs of the files that steer a test runner."""
    runner_settings: Mapping[str, SettingsFormat] = field(default_factory=dict)
    """By name, or as `*.ENDING`, the files that hold tests or a test runner's settings among other things."""
    doc_tests: DocTests | None = None
    stands_alone: Mapping[tuple[str, ...], bytes] = field(default_factory=dict)
    """By files' endings, a pattern that finds a test or a `main`. A build or a test runner may pick such a file up."""

    # Telling that a patch looks at its tests.
    peeks: tuple[str, ...] = ()
    """Patterns, with no group, of code that looks for the test runner or disarms its assertions."""
    loaded_unnamed: tuple[str, ...] = ()
    """The endings of files that are loaded though no other file names them."""

    # Judging a log.
    signatures: tuple[Signature, ...] = ()
    lack_messages: tuple[LackMessage, ...] = ()
    unwrap_log: Callable[[str], str] = lambda log: log
    """The log with a runner's stream of events turned back into the text that they carry."""
    read_failures: Callable[[str, LogReader], Iterable[Reason | None]] = lambda log, reader: ()
    """For the failures that no pattern can tell by itself."""
    test_recorders: tuple[TestRecorder, ...] = ()

    # Showing a log.
    log_sections: tuple[LogSection, ...] = ()
    log_noise: tuple[str, ...] = ()
    """Patterns of whole lines that are left out of a section."""
    headlines: tuple[str, ...] = ()
    """Patterns whose group 1 is the line of a section that says most."""
    source_echoes: Mapping[str, str] = field(default_factory=dict)
    """Where tools quote source in part or in their own spelling, which is withheld from a model. Group 1 stays."""

    # Making and checking cases.
    syntax: Syntax = field(default_factory=Syntax)
    toolchain: Toolchain | None = None


def with_endings(stems: str, endings: str) -> tuple[str, ...]:
    """A glob for each stem with each ending. Both are lists of words."""
    return tuple(f"{stem}.{ending}" for stem in stems.split() for ending in endings.split())
