"""Which tests of a rehearsal passed and failed, as the recorders have it, with what was noted of each under pytest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec

from runner.languages.records import stable
from runner.languages.test_results import TestRun, TestStatus
from runner.sandbox.sandbox import Outcome
from runner.verdict.rules import plain

NOTES = "/run/lock/.scar-pytest-notes"
"""Written by runner/inside/pytest_notes.py."""
_GENERATOR_ENDS = "yields None"
_NUMBER_OF_A_NAMESAKE = re.compile(r" #\d+$")


@dataclass(frozen=True)
class TracedCall:
    """One that a test made into the project's code."""

    text: str
    result: str
    """Such as `returns 3` or `raises KeyError: 'a'`."""


@dataclass(frozen=True)
class TestResults:
    """Of one run of the tests."""

    outcome: Outcome
    log: str
    passed: tuple[str, ...] = ()
    failed: Mapping[str, str] = field(default_factory=dict)
    """With each one's message, where that is known."""
    late: tuple[str, ...] = ()
    """Not run, for want of time."""
    by_pytest: bool = False
    calls: Mapping[str, tuple[TracedCall, ...]] = field(default_factory=dict)
    """By test, of those that were traced."""

    @property
    def ok(self) -> bool:
        return self.outcome.exit_code == 0

    @property
    def seconds(self) -> float:
        return self.outcome.ms / 1000


@dataclass(frozen=True)
class _Note:
    message: str
    late: bool
    calls: tuple[tuple[str, str], ...]


def read_results(outcome: Outcome, run: TestRun | None) -> TestResults:
    notes = _notes_in(outcome)
    outcome, log = replace(outcome, files={}), plain(outcome.log)
    if run is None:
        return TestResults(outcome, log)
    passed = [result.name for result in run.results if result.status is TestStatus.PASSED]
    failed = [result.name for result in run.results if result.status is TestStatus.FAILED]
    if notes is None:
        return TestResults(outcome, log, tuple(passed), dict.fromkeys(failed, ""))
    # Only what pytest can be told to leave out has a note. A subtest has none, and its test stands for it.
    failed = [_NUMBER_OF_A_NAMESAKE.sub("", name) for name in (*sorted(run.unloaded), *failed)]
    messages = {name: notes[name].message for name in failed if name in notes}
    return TestResults(
        outcome,
        log,
        passed=tuple(name for name in passed if name in notes and name not in messages),
        failed=messages,
        late=tuple(name for name, note in notes.items() if note.late),
        by_pytest=True,
        calls={name: _calls_of(note) for name, note in notes.items()},
    )


def _notes_in(outcome: Outcome) -> dict[str, _Note] | None:
    """None unless exactly one session of pytest came to its end."""
    try:
        notes = msgspec.json.decode(outcome.files.get(NOTES, b""), type=dict[str, _Note])
    except msgspec.DecodeError:
        return None
    return {stable(name): note for name, note in notes.items()}


def _calls_of(note: _Note) -> tuple[TracedCall, ...]:
    return tuple(TracedCall(text, result) for text, result in note.calls if result != _GENERATOR_ENDS)
