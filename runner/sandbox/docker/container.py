"""One container, which serves one job. This is the runner's half of the talk with supervisor.sh."""

import secrets
import shlex
import time
from collections.abc import Callable
from contextlib import suppress

from docker import APIClient

from runner import inside
from runner.errors import SandboxFault
from runner.sandbox.clock import Clock, Sample, wall_cap
from runner.sandbox.docker.attachment import STDOUT, Attachment
from runner.sandbox.launch import MOST_RESTARTS, Reports, launch_script
from runner.sandbox.output import JobOutput
from runner.sandbox.sandbox import Job, Outcome
from runner.text import bytes_of

IDLE_SECONDS = 3600
"""A container that gets no job ends by itself after this long."""
_TICK = 0.1
"""How soon a wait notices that the sandbox is closing."""
_ANSWER_SECONDS = 120
_STOP_SECONDS = 15
_STALL_SECONDS = 3
"""Each time a job has waited this much more for no known reason, we ask whether it is for memory."""
_KILLED = 137
_PIECES_AT_ONCE = 48


class Lost(Exception):
    """The container ended, or the engine went away, before the supervisor had its say."""


class Container:
    def __init__(self, id: str, attachment: Attachment, check: Callable[[], None]) -> None:
        """`check` is called during every wait, and raises to end it."""
        self.id = id
        self._attachment = attachment
        self._check = check
        self._reports = Reports()
        self._said = self._reports.said
        self._mark = secrets.token_hex(16).encode()
        self._held = b""
        self._output = JobOutput(Job(()))
        self._log_is_whole = False
        self._clock: Clock | None = None
        self._received: bytearray | None = None
        """The output of a connected job, until it is taken."""

    @property
    def started(self) -> bool:
        """Whether the job's command has run."""
        return self._clock is not None

    def boot(self, engine: APIClient, *, warm_up: bool, cgroup: str) -> None:
        """Starts it, and returns when the supervisor is ready for a job."""
        arguments = f"set -- {IDLE_SECONDS} {'warm' if warm_up else 'cold'} {cgroup}"
        # In braces, so that the shell has read all of the script before the script reads what follows it.
        self.send(b"{ %s\n%s\nexit; }\n" % (arguments.encode(), inside.script("supervisor.sh").data))
        engine.start(self.id)
        self._wait_for("ready")

    def run(self, job: Job, archive: list[bytes], memory_is_full: Callable[[], bool]) -> Outcome:
        self._output = JobOutput(job)
        self._send_job(job, archive, int(wall_cap(job.timeout)) + 2 * _ANSWER_SECONDS)
        self._wait_for("started")
        self._clock = clock = Clock(job.timeout, time.monotonic(), _seconds(self._said["cpu"][0]))
        if not self._supervise(clock, memory_is_full):
            return self.killed_for_memory()
        ended = time.monotonic()
        in_time = "exit" in self._said
        self._collect(stop=not in_time)
        code, kills = self._said.get("exit", ["", "-"])
        return self._outcome(int(code) if in_time else None, out_of_memory=kills not in ("0", "-"), ended=ended)

    def connect(self, job: Job, archive: list[bytes]) -> None:
        """Starts a job that `send` and `receive` then talk with."""
        self._received = bytearray()
        self._send_job(job, archive, int(job.timeout), MOST_RESTARTS)
        self._wait_for("started")

    def receive(self, seconds: float) -> bytes:
        assert self._received is not None
        if not self._received:
            self._read(seconds)
        data, self._received = bytes(self._received), bytearray()
        return data

    def killed_for_memory(self) -> Outcome:
        return self._outcome(_KILLED, out_of_memory=True, ended=time.monotonic())

    def _outcome(self, exit_code: int | None, *, out_of_memory: bool, ended: float) -> Outcome:
        assert self._clock
        self._output.add(self._held)
        ms = round(1000 * (ended - self._clock.started))
        return Outcome(exit_code, self._output.log(), ms, out_of_memory, files=self._output.files())

    @property
    def finished(self) -> bool:
        """Whether the supervisor has ended the job, and so will end the container when told."""
        return "exit" in self._said

    def dismiss(self) -> None:
        """Lets the container go. If the job has finished, the supervisor exits and the engine removes the container."""
        if self.finished:
            with suppress(OSError):
                self._attachment.send(b"stop\n")
        self._attachment.close()

    def _send_job(self, job: Job, archive: list[bytes], seconds: int, restarts: int = 0) -> None:
        values = {
            "_bytes": str(sum(map(len, archive))),
            "_seconds": str(seconds),
            "_restarts": str(restarts),
            "_mark": self._mark.decode(),
            "_launch": launch_script(job, self._output.mark),
        }
        line = " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
        pieces = [bytes_of(line.replace("\n", "'\"$_nl\"'")) + b"\n", *archive]
        for at in range(0, len(pieces), _PIECES_AT_ONCE):
            self.send(b"".join(pieces[at : at + _PIECES_AT_ONCE]))

    def _supervise(self, clock: Clock, memory_is_full: Callable[[], bool]) -> bool:
        """Waits until the command ends or its time is up. False if it is stuck at the memory limit instead."""
        explained = 0.0
        asked: float | None = None
        while "exit" not in self._said and not clock.expired:
            now = time.monotonic()
            if (waited := now - clock.started - clock.charged) > explained + _STALL_SECONDS:
                if memory_is_full():
                    return False
                explained = waited
            clock.check_cap(now)
            if asked and now - asked > _ANSWER_SECONDS:
                raise Lost(f"the container gave no answer in {_ANSWER_SECONDS} s")
            if not asked and now >= clock.due:
                self.send(b"poll\n")
                asked = now
            self._read(_TICK if asked else min(_TICK, clock.due - now))
            if sample := self._said.pop("sample", None):
                clock.charge(time.monotonic(), Sample(sample[0] == "1", _seconds(sample[1])))
                asked = None
        return True

    def _collect(self, *, stop: bool) -> None:
        """Reads the rest of the output. How the job ended is already settled."""
        deadline = time.monotonic() + (_STOP_SECONDS if stop else _ANSWER_SECONDS)
        try:
            if stop:
                self.send(b"stop\n")
            while not (self._log_is_whole and self.finished) and time.monotonic() < deadline:
                self._read(_TICK)
        except Lost:
            if not stop:
                raise
        if not (stop or self._log_is_whole):
            raise SandboxFault("the Docker engine did not deliver all of the verifier's output")

    def _wait_for(self, word: str) -> None:
        deadline = time.monotonic() + _ANSWER_SECONDS
        while word not in self._said:
            self._reports.raise_any_fault()
            if "exit" in self._said:
                raise SandboxFault(self._reports.explained("the image cannot start a command as the user nobody"))
            if time.monotonic() > deadline:
                raise SandboxFault(f"the container gave no answer in {_ANSWER_SECONDS} s; is the engine overloaded?")
            self._read(_TICK)

    def send(self, data: bytes) -> None:
        try:
            self._attachment.send(data)
        except OSError:
            raise self._lost() from None

    def _lost(self) -> Lost:
        return Lost(self._reports.explained("the container ended before its job did"))

    def _read(self, seconds: float) -> None:
        self._check()
        try:
            frames = self._attachment.receive(seconds)
        except OSError:
            raise self._lost() from None
        for stream, data in frames:
            if stream == STDOUT:
                self._take_output(data)
            else:
                self._reports.add(data)

    def _take_output(self, data: bytes) -> None:
        if self._received is not None:
            self._received += data
            return
        if self._log_is_whole:
            return
        output, mark, _ = (self._held + data).partition(self._mark)
        self._log_is_whole = bool(mark)
        # The mark may be split between two frames.
        cut = len(output) if mark else max(0, len(output) - len(self._mark))
        self._output.add(output[:cut])
        self._held = output[cut:]


def _seconds(nanoseconds: str) -> float:
    return int(nanoseconds) / 1e9
