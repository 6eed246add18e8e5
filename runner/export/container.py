"""Runs jobs one after another in the container that this process is root of, for an exported task's verifier."""

import contextlib
import io
import os
import shutil
import subprocess
import tarfile
import threading
from pathlib import Path
from typing import IO

from runner.errors import SandboxFault
from runner.sandbox import layout
from runner.sandbox.launch import QUIET_SHELL, SCRIPT, Reports, launch_script
from runner.sandbox.output import JobOutput
from runner.sandbox.sandbox import Connection, Job, Outcome, Spec

_WRITABLE = (*layout.SCRATCH, layout.HOME, "/dev/shm")


class ThisContainer:
    """The container itself as a sandbox. Each job runs as nobody on a fresh /case; nothing of nobody's outlives it."""

    name = "harbor"
    capacity = 1

    def run(self, job: Job) -> Outcome:
        _lay_out(job)
        output, reports = JobOutput(job), Reports()
        reading, writing = os.pipe()
        os.fchown(writing, layout.UID, layout.UID)  # So that /dev/stdout can be opened.
        process = _start(launch_script(job, output.mark), stdout=writing)
        os.close(writing)
        reader = threading.Thread(target=_read_into, args=(reading, output))
        reader.start()
        try:
            status = process.wait(job.timeout)
        except subprocess.TimeoutExpired:
            status = None
        _end_what_is_left()
        reader.join()
        reports.add(process.communicate()[1])
        reports.raise_any_fault()
        exit_code = 128 - status if status and status < 0 else status
        return Outcome(exit_code, output.log(), sandbox=self.name, files=output.files())

    def prepare(self, spec: Spec) -> None:
        pass

    def fingerprint(self, spec: Spec) -> str:
        return ""

    def expect(self, spec: Spec) -> None:
        pass

    def connect(self, job: Job) -> Connection:
        raise SandboxFault("an exported verifier runs no agent")

    def close(self) -> None:
        pass


def _lay_out(job: Job) -> None:
    shutil.rmtree(layout.CASE)
    os.mkdir(layout.CASE, 0o755)
    packed: IO[bytes] = io.BytesIO(b"".join(layout.pack(layout.entries(job), sticky=job.adds_files)))
    with tarfile.open(fileobj=packed) as tar:
        tar.extraction_filter = lambda member, path: member  # We made it, and its owners must stay.
        tar.extractall(layout.CASE, numeric_owner=True)
    for folder in layout.SCRATCH:
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder).chmod(0o1777)


def _start(script: str, stdout: int) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        QUIET_SHELL,
        cwd="/",
        env={**os.environ, **layout.ENVIRONMENT, SCRIPT: script},
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.PIPE,
        user=layout.UID,
        group=layout.UID,
        extra_groups=[],
        umask=0o022,
    )


def _read_into(descriptor: int, output: JobOutput) -> None:
    with open(descriptor, "rb", buffering=0) as pipe:
        while data := pipe.read(65536):
            output.add(data)


def _end_what_is_left() -> None:
    """Kills the processes of the user nobody, and removes its files."""
    _start("kill -KILL -1", subprocess.DEVNULL).communicate()
    for entry in (entry for folder in _WRITABLE for entry in Path(folder).glob("*")):
        with contextlib.suppress(OSError):
            if entry.lstat().st_uid != layout.UID:
                continue
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            else:
                entry.unlink()
