"""Which tests of a rehearsal passed and failed, as the recorders have it, with what was noted of each under pytest."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import msgspec

from runner.authoring.draft import CPU_TIMES
from runner.languages.python.examples import Failure
from runner.languages.records import stable
from runner.languages.test_results import TestRun, TestStatus
from runner.sandbox.sandbox import Outcome
from runner.verdict.rules import plain

NOTES = "/run/lock/.scar-pytest-notes"
"""Written by runner/inside/pytest_notes.py."""
_NUMBER_OF_A_NAMESAKE = re.compile(r" #\d+$")
"""The recorders tell tests of one name apart as `test_it`, `test_it #2` and so on."""


@dataclass(frozen=True)
class Note(Failure):
    cpu: float = 0
    rank: int = 2
    """0 for a test that the commit changes, 1 for one whose parameters name a changed file, and 2 for the rest."""
    runs_changed_line: bool = False


@dataclass(frozen=True)
class _PytestNotes:
    tests: dict[str, Note]
    not_run: int


@dataclass(frozen=True)
class TestResults:
    """What came of one run of the tests."""

    outcome: Outcome
    log: str
    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    cpu: float = 0
    """In seconds, of the whole run."""
    by_pytest: bool = False
    notes: Mapping[str, Note] = field(default_factory=dict)
    """Under pytest: for each test in the order that they ran, and for each file that did not load."""
    not_run: int = 0
    """How many tests the time ran out for."""
    passed_in_first_command: frozenset[str] = frozenset()

    @property
    def ok(self) -> bool:
        return self.outcome.exit_code == 0

    @property
    def seconds(self) -> float:
        return self.outcome.ms / 1000


def read_results(outcome: Outcome, run: TestRun | None) -> TestResults:
    session = _pytest_notes(outcome)
    results = TestResults(replace(outcome, files={}), plain(outcome.log), cpu=_cpu_seconds(outcome))
    if run is None:
        return results
    passed = [result.name for result in run.results if result.status is TestStatus.PASSED]
    failed = [result.name for result in run.results if result.status is TestStatus.FAILED]
    if session is None:
        return replace(results, passed=tuple(passed), failed=tuple(dict.fromkeys(failed)))
    # Only what pytest can be told to leave out has a note. A subtest has none, and its test stands for it.
    notes = {stable(name): note for name, note in session.tests.items()}
    failing = {_NUMBER_OF_A_NAMESAKE.sub("", name) for name in (*run.unloaded, *failed)}
    passing = set(passed) - failing
    return replace(
        results,
        passed=tuple(name for name in notes if name in passing),
        failed=tuple(name for name in notes if name in failing),
        by_pytest=True,
        notes=notes,
        not_run=session.not_run,
    )


def _pytest_notes(outcome: Outcome) -> _PytestNotes | None:
    """The plugin's notes. None unless exactly one session of pytest came to its end."""
    try:
        return msgspec.json.decode(outcome.files.get(NOTES, b""), type=_PytestNotes)
    except msgspec.DecodeError:
        return None


def _cpu_seconds(outcome: Outcome) -> float:
    """Adds up what bash's `times` printed. A run that was stopped has none, and counts by the clock."""
    times = re.findall(rb"(\d+)m(\d+)[.,](\d+)s", outcome.files.get(CPU_TIMES, b""))
    if not times:
        return outcome.ms / 1000
    return sum(60 * int(minutes) + float(seconds + b"." + rest) for minutes, seconds, rest in times)
