"""A bwrap process and its pipes, from its start to its end."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from runner.errors import SandboxFault
from runner.limits import KIB
from runner.sandbox.bwrap.command import Command
from runner.sandbox.bwrap.host import PATH, BwrapHost
from runner.sandbox.bwrap.processes import Processes
from runner.sandbox.launch import Reports
from runner.sandbox.sandbox import Job

SETUP_SECONDS = 120
_TICK = 0.1
_CHUNK = 256 * KIB


class BwrapProcess:
    """A running bwrap. It dies with the thread that started it, so that thread must stay until the end."""

    def __init__(
        self,
        host: BwrapHost,
        job: Job,
        check: Callable[[], None],
        held: ExitStack,
        *,
        mark: str = "",
        connected: bool = False,
    ) -> None:
        """Starts bwrap. `check` is called during every wait, and raises to end it. `held` closes the pipes."""
        self._check = check
        self._held = held
        self._init: int | None = None
        with ExitStack() as passed:
            self._stdout, stdout = self._pipe(passed)
            self._control, stderr = self._pipe(passed)
            self._info, info = self._pipe(passed)
            # Lets the job open /dev/stdout and /dev/stderr, even as another user than ours.
            os.fchmod(stdout, 0o622)
            command = Command(host, job, passed, info=info, mark=mark, connected=connected)
            stdin = command.starter
            if connected:
                stdin, self.stdin = os.pipe()
                passed.callback(os.close, stdin)
                held.callback(os.close, self.stdin)
                os.set_blocking(self.stdin, False)
            self.bwrap = subprocess.Popen(
                command.arguments,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=command.descriptors,
                env={"PATH": PATH},
                cwd="/",
                # Out of the terminal's reach, or Ctrl-C would look like a verifier that was killed.
                start_new_session=True,
                **host.as_user,
            )

    def wait_for_start(self) -> None:
        info, reports = b"", Reports()
        while not info.rstrip().endswith(b"}") and (more := self._read_setup(self._info)):
            info += more
        if info:
            self._init = json.loads(info)["child-pid"]
        while "started" not in reports.said:
            more = self._read_setup(self._control)
            reports.add(more)
            reports.raise_any_fault()
            if not more:
                raise SandboxFault(reports.explained("bubblewrap could not make the sandbox"))

    def read(self, seconds: float) -> bytes | None:
        """The output that comes within the time. None once there can be no more."""
        if not is_ready(self._stdout, seconds):
            return b""
        return os.read(self._stdout, _CHUNK) or None

    def look_inside(self) -> Processes | None:
        """The sandbox's processes, or None if it has just ended."""
        assert self._init
        try:
            return self._held.enter_context(closing(Processes(self._init)))
        except OSError as error:
            with suppress(subprocess.TimeoutExpired):
                self.bwrap.wait(10)
                return None
            raise SandboxFault(f"cannot watch the job's processes to limit them: {error.strerror}") from None

    def kill(self) -> None:
        if self.bwrap.poll() is None:
            # The group holds the sandbox's first process too, until that has arranged to die with bwrap.
            os.killpg(self.bwrap.pid, signal.SIGKILL)
            if self._init:
                with suppress(ProcessLookupError):
                    os.kill(self._init, signal.SIGKILL)
            self.bwrap.wait()

    def _pipe(self, passed: ExitStack) -> tuple[int, int]:
        ours, theirs = os.pipe()
        self._held.callback(os.close, ours)
        passed.callback(os.close, theirs)
        return ours, theirs

    def _read_setup(self, pipe: int) -> bytes:
        deadline = time.monotonic() + SETUP_SECONDS
        while not is_ready(pipe, _TICK):
            self._check()
            if time.monotonic() > deadline:
                raise SandboxFault(f"bubblewrap did not start the job in {SETUP_SECONDS} s")
        return os.read(pipe, _CHUNK)


@contextmanager
def as_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SandboxFault(f"bubblewrap could not run the job: {error.strerror or error}") from None


def is_ready(pipe: int, seconds: float, event: int = select.POLLIN) -> bool:
    # Not select(), which fails on descriptors over 1023.
    waiter = select.poll()
    waiter.register(pipe, event)
    return bool(waiter.poll(max(0.0, 1000 * seconds)))
