"""An agent's steps in one try: a JSONL file beside the rows, to which each is appended as it arrives."""

import contextlib
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from runner.cases.hashing import hash_of
from runner.errors import StorageError
from runner.jsonl import read_objects
from runner.models.model import Reply
from runner.results.appender import Appender
from runner.results.journal import Journal
from runner.results.row import VERSION, Key, Row, now
from runner.text import shown


@dataclass(frozen=True)
class AgentStart:
    """The start of an agent's try. What comes before a later start is from a try that was cut short."""

    agent: str
    model: str
    prompt: str
    system: str = ""
    time: str = field(default_factory=now)


@dataclass(frozen=True)
class ModelTurn:
    reply: Reply
    time: str = field(default_factory=now)
    request: str | None = None
    quotes: tuple[str, ...] = ()
    """A hash of the request, and the times and ids in it that the reply names, by which a resume finds this turn."""
    response: str | None = None
    """Through the relay: the response's body."""
    is_void: bool = False
    """It came blank, or with its call left in the text."""


@dataclass(frozen=True)
class CallResult:
    """What the model was told of one of its calls, or, with no `call_id`, after a turn that made none."""

    call_id: str | None
    output: str
    exit_code: int | None = None
    ms: int | None = None
    """None unless scar itself ran the command."""


@dataclass(frozen=True)
class AgentEnd:
    limit: str | None = None
    exit_code: int | None = None
    log: str = ""
    """What a user's own agent printed."""


Event = AgentStart | ModelTurn | CallResult | AgentEnd
_EVENTS: dict[str, type[Event]] = {"start": AgentStart, "turn": ModelTurn, "result": CallResult, "end": AgentEnd}


@dataclass(frozen=True)
class AgentStep:
    """One model call, and what came of it."""

    turn: ModelTurn
    results: list[CallResult] = field(default_factory=list)


@dataclass
class Trajectory:
    start: AgentStart | None = None
    steps: list[AgentStep] = field(default_factory=list)
    end: AgentEnd | None = None

    def add(self, event: Event) -> None:
        if isinstance(event, AgentStart):
            self.start, self.steps, self.end = event, [], None
        elif isinstance(event, AgentEnd):
            self.end = event
        elif isinstance(event, ModelTurn):
            if not event.reply.fault:  # Such a reply is stored, but never acted on.
                self.steps.append(AgentStep(event))
        elif self.steps:
            self.steps[-1].results.append(event)


class TrajectoryFile:
    def __init__(self, folder: Path, name: str, journal: Journal | None = None) -> None:
        """Takes a `name` relative to the results file's `folder`. The journal keeps a turn that the file cannot."""
        self.name = name
        self._path = folder / name
        self._journal = journal

    def events(self) -> list[Event]:
        """The events of every try, with those that the journal had to keep."""
        strays = self._journal.stray_steps(self.name) if self._journal else ()
        lines = [*(line for _, line in _lines(self._path, lambda _: None)), *strays]
        return [event for event in map(_event, lines) if event]

    def append(self, event: Event) -> None:
        kind = next(name for name, type_ in _EVENTS.items() if isinstance(event, type_))
        line, is_paid_for = {"v": VERSION, "event": kind, **asdict(event)}, isinstance(event, ModelTurn)
        try:
            with contextlib.closing(Appender(self._path)) as file:
                file.append(line, durable=is_paid_for)
        except StorageError as error:
            if not (is_paid_for and self._journal):
                raise
            raise StorageError(f"{error}; {self._journal.keep_step(self.name, line)}") from None


def trajectory_name(run: str, key: Key, *question: object) -> str:
    """The name of a trajectory's file. It changes with `question`, so that only steps that answer it are resumed."""
    _, case, repeat = key
    safe_case = re.sub(r"[^A-Za-z0-9_-]", "_", case)[:80]
    return f"{run}.steps/{safe_case}.{repeat}.{hash_of(key, *question)[:8]}.jsonl"


def read_trajectory(row: Row, folders: list[Path], warn: Callable[[str], None]) -> Trajectory | None:
    """The row's trajectory, from the first folder that has it. None with no agent, or if the steps are gone."""
    if not row.trajectory or not re.fullmatch(r"[\w-]+\.steps/[\w.-]+\.jsonl", row.trajectory):
        return None
    path = next((folder / row.trajectory for folder in folders if (folder / row.trajectory).is_file()), None)
    if path is None:
        return None
    trajectory = Trajectory()
    for number, line in _lines(path, warn):
        if event := _event(line):
            trajectory.add(event)
        else:
            warn(f"{shown(path)}:{number}: skipped a damaged line: it is not an agent's step")
    return trajectory


def _lines(path: Path, warn: Callable[[str], None]) -> Iterable[tuple[int, Mapping[str, Any]]]:
    return read_objects(path, warn) if path.exists() else ()


def _event(line: Mapping[str, Any]) -> Event | None:
    try:
        event: Event = msgspec.convert(line, _EVENTS[line["event"]])
    except (ValueError, KeyError, TypeError):
        return None
    return event
