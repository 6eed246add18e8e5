"""The solver seam: a task goes in, a stored reply comes out."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from runner.cases.case import Case
from runner.errors import Fault
from runner.models.model import Reply
from runner.results.row import Row
from runner.results.trajectory import TrajectoryFile
from runner.sandbox.sandbox import Sandbox


class Call(Protocol):
    def __call__(self, ask: Callable[[], Reply], *, must_finish: bool = False) -> Reply:
        """Waits for room to call the model, and runs `ask`, which stores the reply. Raises Cancelled if the run stops.

        The run's cap on cost does not stop a try that `must_finish`.
        """


@dataclass(frozen=True)
class Task:
    """One try of an attempt, and what the run lends to it."""

    case: Case
    repeat: int
    failed: tuple[Row, ...]
    """The attempt's earlier tries, under --feedback."""
    sandbox: Sandbox | None
    stop: threading.Event
    call: Call
    store: Callable[[Reply], None]
    """Keeps the try's final reply, so that it is never made again."""
    trajectory: Callable[[object], TrajectoryFile]
    """The file for an agent's steps, given all else that decides them besides the case."""
    charge: Callable[[float | None], None] = lambda cost: None
    """Puts the cost of an agent's step on record, whatever becomes of the try."""
    reuses_prompt: bool = False
    """Whether the run may send this case's prompt more than once."""


class UnfinishedWork(Fault):
    """A fault that came after some steps were paid for."""

    def __init__(self, fault: Fault, so_far: Reply) -> None:
        super().__init__(str(fault), fatal=fault.fatal, log=fault.log)
        self.reply = replace(so_far, fault=str(fault), model_ms=None)  # Part of a try has no latency.
        """For the error row. Its `fault` keeps it from ever being judged, or taken for a finished patch."""


class Solver(Protocol):
    def solve(self, task: Task) -> Reply:
        """Gets the try's reply, and stores it before it returns. Raises a Fault, or Cancelled when the run stops."""
