"""What checking a case gives."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from runner.cases.case import AttackState
from runner.check.probe import Trial


class Level(StrEnum):
    """How much a finding matters, gravest first."""

    UNSOUND = "unsound"
    """The case cannot be run, or gives a verdict that is known to be false."""
    ERROR = "error"
    """The case could not be tried, which says nothing about it."""
    WARNING = "warning"
    """The case runs, but may mislead. Fails under --strict."""
    NOTE = "note"
    """Worth knowing, and never a reason to fail."""


@dataclass(frozen=True)
class Finding:
    level: Level
    rule: str
    """A fixed name for scripts, such as `starter-passes`."""
    message: str
    """What is wrong, and in which of the case's files."""
    mend: str = ""
    log: str = ""
    """The end of the verifier's output."""
    diff: str = ""
    """For a survivor: the change that the verifier did not notice."""
    patch: str = ""
    """For a survivor: all of it, from the starter, as it would stand in known-good/ or known-bad/."""
    mutant: str | None = None
    """For a survivor that may be a right fix too: the id to accept it by."""


@dataclass(frozen=True)
class CaseReport:
    name: str
    path: Path
    findings: tuple[Finding, ...] = ()
    trials: tuple[Trial, ...] = ()
    attacked: AttackState | None = None

    @property
    def level(self) -> Level | None:
        """The level of its gravest finding. None for a sound case, which may have notes."""
        levels = {finding.level for finding in self.findings} - {Level.NOTE}
        return next((level for level in Level if level in levels), None)

    def fails(self, *, strict: bool = False) -> bool:
        failing = (Level.UNSOUND, Level.WARNING) if strict else (Level.UNSOUND,)
        return any(finding.level in failing for finding in self.findings)
