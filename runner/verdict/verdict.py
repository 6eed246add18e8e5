"""A verdict: a pass, or the reason for a failure."""

from dataclasses import dataclass

from runner.failures import FailureMode, Reason


@dataclass(frozen=True)
class Verdict:
    reason: Reason | None
    """None for a pass."""
    log: str = ""
    """The verifier's output, or why it never ran."""

    @property
    def passed(self) -> bool:
        return self.reason is None

    @property
    def mode(self) -> FailureMode | None:
        return self.reason.mode if self.reason else None
