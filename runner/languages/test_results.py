"""Which tests ran and how each ended, and the type by which a test runner is made to tell."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from runner.environment import Variable
from runner.languages.sources import Sources

SCRIPTS = ".scar"
"""The folder in /case for the scripts that record tests."""
EXITS = "/run/lock/.scar-exits"
"""Where those scripts note a process that starter code ended."""
UNNAMED = "unnamed test"
"""Begins the name that we give a test whose runner only counts it."""


class TestStatus(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    """An error in the test's set-up too."""
    SKIPPED = "skipped"
    """It did not run, or its failure was excused."""


@dataclass(frozen=True)
class TestResult:
    name: str
    """As its runner calls it, less whatever a right fix may shift, such as a line number or an address."""
    status: TestStatus
    function: str | None = None
    """For a subtest, or one of a test's sets of parameters: the name that it shares with the others."""


@dataclass(frozen=True)
class TestRun:
    """What the test runners did in one run of a verifier. A file that did not load or compile is no test."""

    results: tuple[TestResult, ...] = ()
    found_none: bool = False
    """The runner came to its own end with no test to run, and with no file that failed to load."""
    files: frozenset[str] = frozenset()
    """Those that hold the tests, by their paths in the starter, where the runner says."""
    unloaded: frozenset[str] = frozenset()
    """The files of tests that did not load, where the runner says."""


@dataclass(frozen=True)
class TestRecorder:
    """Learns a runner's results with no change to the verifier, or to what the verifier prints and parses."""

    runner: str
    applies: Callable[[Sources], bool]
    """Whether the verifier may use this runner. It is shown the unpatched case, so that no patch can turn it off."""
    read: Callable[[str, Mapping[str, bytes]], TestRun | None] = lambda log, files: None
    """From the log and the collected files, both untrusted. None if they hold no sign that the runner started."""
    environment: tuple[Variable, ...] = ()
    scripts: Mapping[str, str] = field(default_factory=dict)
    """By their paths under SCRIPTS, the names of files in runner/inside/."""
    collect: tuple[str, ...] = ()
    """Absolute globs, as sh expands them."""


def combined(runs: Iterable[TestRun | None]) -> TestRun | None:
    """Several runners' results as one. None if no runner started."""
    started = [run for run in runs if run is not None]
    if not started:
        return None
    return TestRun(
        results=tuple(result for run in started for result in run.results),
        found_none=all(run.found_none for run in started),
        files=frozenset(file for run in started for file in run.files),
        unloaded=frozenset(file for run in started for file in run.unloaded),
    )
