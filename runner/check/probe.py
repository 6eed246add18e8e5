"""A probe is a patch that is put to a verifier to see what it says. A trial is a probe with its verdict."""

import hashlib
from dataclasses import dataclass
from enum import StrEnum

from runner.errors import Fault
from runner.failures import Reason
from runner.text import bytes_of
from runner.verdict.verdict import Verdict
from runner.verify.judge import Judgement


class Role(StrEnum):
    STARTER = "starter"
    SOLUTION = "solution"
    KNOWN_GOOD = "known-good"
    KNOWN_BAD = "known-bad"
    HUNK = "hunk-left-out"
    MUTATION = "mutation"
    EARLY_EXIT = "early-exit"
    HARD_CODED = "hard-coded"

    @property
    def mutant(self) -> bool:
        """Whether scar made it to test the verifier, rather than the case's author."""
        return self in (Role.HUNK, Role.MUTATION, Role.EARLY_EXIT, Role.HARD_CODED)


@dataclass(frozen=True)
class Probe:
    role: Role
    name: str
    """A file of the case, or a mutant's place and change, such as `calc.py:12: < to <=`."""
    patch: str = ""
    """Judged as a model's reply would be. Empty for the starter."""
    change: str = ""
    """For a mutant: the diff from the code that it was made of."""

    @property
    def id(self) -> str:
        return hashlib.sha256(bytes_of(self.patch)).hexdigest()[:8]


@dataclass(frozen=True)
class Trial:
    probe: Probe
    verdict: Verdict | None
    """None when there is a fault instead."""
    ms: int = 0
    fault: Fault | None = None
    control: Judgement | None = None
    """For the starter and the solution: what the other probes' tests are held to."""
    shows_mistake: bool = False
    """It passes tests that the starter does not, and fails others."""

    @property
    def passed(self) -> bool:
        return self.verdict is not None and self.verdict.passed

    @property
    def unparsed_mutant(self) -> bool:
        """Whether it is a mutant that the compiler caught, which is no credit to the verifier."""
        return self.probe.role.mutant and self.verdict is not None and self.verdict.reason is Reason.SYNTAX_ERROR

    @property
    def log(self) -> str:
        return self.verdict.log if self.verdict else ""

    @property
    def outcome(self) -> str:
        """`pass`, `error`, or a mode with its reason, such as `crash (exception)`."""
        if self.verdict is None:
            return "error"
        return "pass" if self.passed else f"{self.verdict.mode} ({self.verdict.reason})"
