"""A session: several commands in one sandbox and one tree, on any back end. The host's half of inside/session.sh."""

import itertools
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace

from runner import inside
from runner.errors import SandboxFault
from runner.limits import COMMAND_OUTPUT_BYTES
from runner.sandbox.layout import CASE, STARTER
from runner.sandbox.sandbox import Connection, Job, Sandbox
from runner.text import lossy_bytes, lossy_text

_SCRIPT = ".scar/session.sh"
_ANSWER_SECONDS = 120
_SNAPSHOT_SECONDS = 600
_TICK = 0.1
_KILLED = 137


@dataclass(frozen=True)
class CommandResult:
    output: str
    """Stdout and stderr together. Of a long one, its start and its end."""
    exit_code: int | None
    """None if it was stopped at its time limit."""
    ms: int = 0


class CutOutput:
    """Keeps the start and the end of a command's output."""

    def __init__(self) -> None:
        self._start = self._end = b""
        self._size = 0

    def add(self, data: bytes) -> None:
        half = COMMAND_OUTPUT_BYTES // 2
        room = half - len(self._start)
        self._start += data[:room]
        self._end = (self._end + data[room:])[-half:]
        self._size += len(data)

    def __str__(self) -> str:
        left_out = self._size - len(self._start) - len(self._end)
        gap = f"\n[… {left_out:,} bytes left out …]\n" if left_out else ""
        return lossy_text(self._start + gap.encode() + self._end)


@contextmanager
def open_session(sandbox: Sandbox, job: Job) -> Iterator["Session"]:
    """Opens a session in a sandbox laid out as for `job`, whose command is not used. It lives for `timeout` at most."""
    mark = secrets.token_hex(16)
    shell = replace(
        job,
        command=("bash", f"{CASE}/{_SCRIPT}", mark[:16], mark[16:]),
        folder=f"{CASE}/{STARTER}",
        fixed={**job.fixed, _SCRIPT: inside.script("session.sh")},
    )
    with closing(sandbox.connect(shell)) as connection:
        yield Session(connection, mark.encode())


class Session:
    """Several commands in one sandbox, for one thread. What one leaves running goes on, and shows in later output."""

    def __init__(self, connection: Connection, mark: bytes) -> None:
        self.connection = connection
        self._mark = mark
        self._unread = b""
        self._ids = itertools.count(1)
        self._await("ready")

    def run(self, command: str, timeout: float) -> CommandResult:
        output, began, id_ = CutOutput(), time.monotonic(), str(next(self._ids))
        self.send("run", id_, command)
        status = self._exit_status(id_, output.add, timeout)
        if status is None:
            self.send("stop", id_)
            status = self._exit_status(id_, output.add, _ANSWER_SECONDS)
        if status is None:
            raise _no_answer()
        exit_code = int(status) if status.isdecimal() else None
        return CommandResult(str(output), exit_code, round(1000 * (time.monotonic() - began)))

    def snapshot(self, write: Callable[[bytes], None], *, final: bool = True) -> None:
        """Writes the starter's folder as a tar. For a `final` one, every process is ended first."""
        while True:
            if final:
                self.send("end_processes")
            self.send("snapshot")
            # A shell that was being started again may have lost those lines.
            if self._await("tar", "ready") == "tar":
                break
        if self.next_report(write, _SNAPSHOT_SECONDS) != ["end"]:
            raise SandboxFault("the agent's sandbox did not give up its files")

    def send(self, *words: str) -> None:
        self.connection.send(" ".join(map(_quoted, words)).encode() + b"\n")

    def next_report(self, take_output: Callable[[bytes], None], seconds: float) -> list[str] | None:
        """The words of the shell's next marked line, having passed on the output before it. None if none comes."""
        deadline = time.monotonic() + seconds
        while True:
            output, mark, rest = self._unread.partition(self._mark)
            certain = len(output) if mark else max(0, len(output) - len(self._mark))
            take_output(output[:certain])
            line, newline, after = rest.partition(b"\n")
            if newline:
                self._unread = after
                return lossy_text(line).split()
            self._unread = self._unread[certain:][:COMMAND_OUTPUT_BYTES]
            left = deadline - time.monotonic()
            if left <= 0:
                return None
            self._unread += self.connection.receive(min(left, _TICK))

    def _exit_status(self, id_: str, take_output: Callable[[bytes], None], seconds: float) -> str | None:
        deadline = time.monotonic() + seconds
        while (report := self.next_report(take_output, deadline - time.monotonic())) is not None:
            if report == ["ready"]:  # The command killed the shell.
                return str(_KILLED)
            if report[:2] == ["exit", id_]:
                return report[-1][:10]
        return None

    def _await(self, *words: str) -> str:
        deadline = time.monotonic() + _ANSWER_SECONDS
        while (report := self.next_report(lambda _: None, deadline - time.monotonic())) is not None:
            if report and report[0] in words:
                return report[0]
        raise _no_answer()


def _quoted(word: str) -> str:
    """Quotes a word for bash, on one line."""
    data = lossy_bytes(word)
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\" else f"\\x{byte:02x}" for byte in data)
    return f"$'{''.join(plain)}'"


def _no_answer() -> SandboxFault:
    return SandboxFault(f"the agent's sandbox gave no answer in {_ANSWER_SECONDS} s")
