"""What one line of the gate can say."""

from enum import StrEnum
from typing import NamedTuple


class GateStatus(StrEnum):
    OK = "ok"
    HOLD = "hold"
    WARN = "warn"
    SKIP = "skip"
    """There was nothing to check."""
    OPEN = "open"
    """A promote would need evidence that is not there."""


class Answer(NamedTuple):
    status: GateStatus
    message: str
    command: str | None = None
    """What would settle an open line."""
