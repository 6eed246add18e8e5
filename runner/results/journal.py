"""A run's journal: what it set out to do, then each reply as it arrived. `--resume` works from it."""

import contextlib
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from runner.errors import InputError, StorageError
from runner.jsonl import as_line, read_objects
from runner.models.model import Reply
from runner.models.usage import money
from runner.results.appender import Appender
from runner.results.row import VERSION, Key, now
from runner.text import shown

SUFFIX = ".journal"
_REPLY_FIELDS = tuple(entry.name for entry in fields(Reply))


@dataclass(frozen=True)
class StoredReply:
    key: Key
    turn: int
    input_hash: str
    reply: Reply


@dataclass(frozen=True)
class JournalContents:
    replies: list[StoredReply]
    """In the order of their arrival."""
    paid: defaultdict[Key, float]
    """For each attempt, in all its tries."""


def journal_path(results: Path, run: str) -> Path:
    return results.with_name(run + SUFFIX)


class Journal:
    """A run's journal, open for as long as the run is live. No second process can open it meanwhile."""

    def __init__(self, path: Path, run: str) -> None:
        self.run = run
        self.path = path
        self._file = Appender(self.path)
        self._stray_steps: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)
        if not self._file.claim():
            self._file.close()
            raise InputError(f"{shown(self.path)}: run {run} is still going on in another process; wait, or stop that")

    def write_plan(self, plan: Mapping[str, Any]) -> None:
        self._file.append({"v": VERSION, "run": self.run, "time": now(), "plan": plan}, durable=True)

    def store(self, stored: StoredReply, *, paid: bool) -> None:
        """Appends a reply. If the journal cannot take it, keeps it somewhere else and raises StorageError."""
        reply = {name: getattr(stored.reply, name) for name in _REPLY_FIELDS}
        entry = self._about(stored.key) | {"turn": stored.turn, "input_hash": stored.input_hash, "reply": reply}
        try:
            self._file.append(entry, durable=paid)
        except StorageError as error:
            raise StorageError(f"{error}; {self._keep_elsewhere(entry)}") from None

    def charge(self, key: Key, cost: float) -> None:
        """Records the cost of a call that leaves no reply here: an agent's step, or a failed call. It never raises."""
        entry = self._about(key) | {"cost": cost}
        try:
            self._file.append(entry)
        except StorageError:
            self._keep_elsewhere(entry)

    def keep_step(self, trajectory: str, line: Mapping[str, Any]) -> str:
        """Keeps elsewhere a step that its trajectory's file had no room for, and says where it is."""
        return self._keep_elsewhere({"trajectory": trajectory, "line": line})

    def stray_steps(self, trajectory: str) -> Sequence[Mapping[str, Any]]:
        """The steps that `keep_step` kept, once the journal has been read."""
        return self._stray_steps.get(trajectory, ())

    def read(self, warn: Callable[[str], None]) -> JournalContents:
        self._take_back(warn)
        bought = JournalContents([], defaultdict(float))
        for number, entry in read_objects(self.path, warn):
            try:
                self._take_in(entry, bought)
            except (KeyError, TypeError, AttributeError):
                warn(f"{shown(self.path)}:{number}: skipped a damaged line: it is not a stored reply")
        return bought

    def _take_in(self, entry: Mapping[str, Any], bought: JournalContents) -> None:
        if "trajectory" in entry:
            self._stray_steps[entry["trajectory"]].append(entry["line"])
        elif "cost" in entry:
            bought.paid[_key_of(entry)] += money(entry["cost"]) or 0
        elif "reply" in entry:
            reply = Reply(**{name: value for name, value in entry["reply"].items() if name in _REPLY_FIELDS})
            bought.replies.append(StoredReply(_key_of(entry), entry["turn"], entry["input_hash"], reply))
            bought.paid[_key_of(entry)] += 0 if reply.agent else money(reply.cost) or 0

    def _about(self, key: Key) -> dict[str, Any]:
        model, case, repeat = key
        return {"v": VERSION, "run": self.run, "time": now(), "model": model, "case": case, "repeat": repeat}

    def close(self) -> None:
        self._file.close()

    def _refuges(self) -> list[Path]:
        """The files for what the journal cannot take, in places that may be on another disk."""
        state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
        folders = [Path(state, "scar"), Path("/dev/shm")]
        with contextlib.suppress(OSError):
            folders.insert(1, Path(tempfile.gettempdir()))
        return [folder / f"scar-{self.run}{SUFFIX}" for folder in folders]

    def _keep_elsewhere(self, entry: Mapping[str, Any]) -> str:
        for path in self._refuges():
            if not os.path.lexists(path) or _is_ours(path):
                with contextlib.suppress(StorageError), contextlib.closing(Appender(path, mode=0o600)) as refuge:
                    refuge.append(entry, durable=True)
                    return f"the reply is safe in {path}"
        sys.stderr.write(as_line(entry).decode())
        return f"the reply could only be printed: add that line to {shown(self.path)}"

    def _take_back(self, warn: Callable[[str], None]) -> None:
        for path in filter(_is_ours, self._refuges()):
            for _, entry in read_objects(path, warn):
                self._file.append(entry, durable=True)
            path.unlink()


def latest_plan(path: Path) -> dict[str, Any] | None:
    """The latest plan in a journal: each resume writes it anew."""
    plans = [entry["plan"] for _, entry in read_objects(path, lambda _: None) if isinstance(entry.get("plan"), dict)]
    return plans[-1] if plans else None


def _key_of(entry: Mapping[str, Any]) -> Key:
    return entry["model"], entry["case"], entry["repeat"]


def _is_ours(path: Path) -> bool:
    """Whether it is a plain file of this user's. Others must not plant or read replies in a temporary folder."""
    return not path.is_symlink() and path.is_file() and path.stat().st_uid == os.getuid()
