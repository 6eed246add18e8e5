"""Running a shell command so that nothing of it outlives the call: no process, and no file."""

import contextlib
import os
import selectors
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from runner import limits
from runner.errors import Cancelled

SHELL = "/bin/sh"

_STDERR_BYTES = 64 * limits.KIB
_POLL_SECONDS = 0.05
_GUARD = 'read group; read _; [ -n "$group" ] && kill -s KILL -- "-$group"; rm -rf -- "$1"'
"""Waits on a pipe from the runner, which closes however the runner dies."""


@dataclass(frozen=True)
class ProcessResult:
    status: int | None
    """None if we ended it."""
    stdout: bytes
    stderr: bytes
    """The end of it."""

    @property
    def overflowed(self) -> bool:
        return len(self.stdout) > limits.REPLY_BYTES


def run_shell(
    command: str, stdin: bytes, environ: Mapping[str, str], seconds: float, closed: threading.Event
) -> ProcessResult:
    """Runs a shell command in an empty temporary folder. Raises Cancelled when `closed` is set."""
    with (
        tempfile.TemporaryDirectory(prefix="scar-cmd-", ignore_cleanup_errors=True) as folder,
        tempfile.TemporaryFile() as prompt,
        _guard(folder) as guard,
    ):
        prompt.write(stdin)
        prompt.seek(0)
        with subprocess.Popen(
            [SHELL, "-c", command],
            cwd=folder,
            env={name: value for name, value in environ.items() if name != "OLDPWD"} | {"PWD": folder},
            stdin=prompt,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        ) as process:
            try:
                os.write(guard, b"%d\n" % process.pid)
                return _collect(process, time.monotonic() + seconds, closed)
            finally:
                _kill(process)


@contextlib.contextmanager
def _guard(folder: str) -> Iterator[int]:
    """A pipe to a process that cleans up if the runner is killed. Write the command's process group to it."""
    with subprocess.Popen(
        [SHELL, "-c", _GUARD, "sh", folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        assert guard.stdin is not None
        try:
            yield guard.stdin.fileno()
        finally:
            guard.kill()


def _collect(process: subprocess.Popen[bytes], deadline: float, closed: threading.Event) -> ProcessResult:
    assert process.stdout is not None and process.stderr is not None
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while time.monotonic() < deadline and len(stdout) <= limits.REPLY_BYTES:
            if closed.is_set():
                raise Cancelled
            # The command's exit ends the reply, not the end of the pipe, which a child left running may hold open.
            exited = process.poll() is not None
            if exited:
                _kill(process)
            ready = selector.select(0 if exited else _POLL_SECONDS) if selector.get_map() else []
            for key, _ in ready:
                if data := os.read(key.fd, 64 * limits.KIB):
                    key.data.extend(data)
                else:
                    selector.unregister(key.fileobj)
            del stderr[:-_STDERR_BYTES]
            if exited and not ready:
                break
            if not selector.get_map():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
    return ProcessResult(process.returncode, bytes(stdout), bytes(stderr))


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kills the process's group, and its descendants that have left the group."""
    strays = _descendants(process.pid) if process.returncode is None else []
    for pid in (-process.pid, *strays):
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGKILL)


def _descendants(pid: int) -> list[int]:
    """The ids of a process's descendants. Empty where there is no /proc."""
    found = [pid]
    for parent in found:
        with contextlib.suppress(OSError):
            for listing in Path(f"/proc/{parent}/task").glob("*/children"):
                found.extend(map(int, listing.read_text().split()))
    return found[1:]
