"""The bubblewrap sandbox, for Linux machines with no engine: fresh namespaces round the machine's own programs."""

import os
from collections.abc import Iterable
from pathlib import Path

from runner.errors import SandboxFault
from runner.limiter import Limiter
from runner.sandbox.bwrap.connection import BwrapConnection
from runner.sandbox.bwrap.host import examine, installed_programs, why_it_fails
from runner.sandbox.bwrap.job import run_job
from runner.sandbox.notices import Say, once
from runner.sandbox.sandbox import Connection, Job, Outcome, Spec


class BwrapSandbox:
    name = "bwrap"

    def __init__(self, *, slots: int | None, say: Say, private: Iterable[Path] = ()) -> None:
        self._warn = once(say)
        self.shortfalls = ["note: under bubblewrap the memory limit is kept by polling, and a job may use every CPU"]
        self._host = examine(private, self.shortfalls.append)
        self.slots = slots or len(os.sched_getaffinity(0))
        self.capacity = 2 * self.slots
        self._running = Limiter(self.slots)
        self._connections = Limiter(None)
        try:
            self.run(Job(("true",)))
        except SandboxFault as fault:
            raise SandboxFault(why_it_fails(str(fault)), fatal=True) from None

    def prepare(self, spec: Spec) -> None:
        if spec.image is not None:
            raise SandboxFault("this case has its own image, which bubblewrap cannot run; it needs a Docker engine")
        if spec.layer:
            raise SandboxFault("this agent has an `install`, which bubblewrap cannot run; it needs a Docker engine")
        if spec.network:
            self._warn("warning: under bubblewrap, a case with a network shares this machine's, loopback included")

    def fingerprint(self, spec: Spec) -> str:
        return f"bwrap {installed_programs()}"

    def expect(self, spec: Spec) -> None:
        """Does nothing: a sandbox is made in a few milliseconds, so none is made ahead."""

    def run(self, job: Job) -> Outcome:
        self.prepare(job.spec)
        with self._running.slot():
            return run_job(self._host, job, self._running.check)

    def connect(self, job: Job) -> Connection:
        self.prepare(job.spec)
        return BwrapConnection(self._host, job, self._connections)

    def close(self) -> None:
        for limiter in (self._running, self._connections):
            limiter.shut()
        for limiter in (self._running, self._connections):
            limiter.wait_until_empty(30)
