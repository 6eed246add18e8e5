"""A bubblewrap sandbox whose job talks with us over its stdin and stdout."""

import os
import select
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack

from runner.errors import SandboxFault
from runner.limiter import Limiter
from runner.sandbox.bwrap.host import BwrapHost
from runner.sandbox.bwrap.process import BwrapProcess, as_faults, is_ready
from runner.sandbox.sandbox import Job

_MEMORY_POLL_SECONDS = 0.05
_SEND_SECONDS = 120
_TICK = 0.1


class BwrapConnection:
    """A connection to a job in bwrap. Its own thread keeps the limits even while nobody reads; bwrap dies with it."""

    def __init__(self, host: BwrapHost, job: Job, connections: Limiter) -> None:
        self._check: Callable[[], None] = connections.check
        self._closing = threading.Event()
        self._pipes = ExitStack()
        started: Future[BwrapProcess] = Future()
        self._keeper = threading.Thread(target=self._keep, args=(host, job, connections, started), daemon=True)
        self._keeper.start()
        try:
            self._process = started.result()
        except BaseException:
            self.close()
            raise

    def send(self, data: bytes) -> None:
        unsent, deadline = memoryview(data), time.monotonic() + _SEND_SECONDS
        while unsent:
            self._check()
            if time.monotonic() > deadline:
                raise SandboxFault(f"the sandbox took no input in {_SEND_SECONDS} s")
            if is_ready(self._process.stdin, _TICK, select.POLLOUT):
                with as_faults():
                    unsent = unsent[os.write(self._process.stdin, unsent) :]

    def receive(self, seconds: float) -> bytes:
        data = self._process.read(seconds)
        self._check()
        if data is None:
            raise SandboxFault("the sandbox ended before its session did")
        return data

    def close(self) -> None:
        self._closing.set()
        self._keeper.join()
        self._pipes.close()

    def _keep(self, host: BwrapHost, job: Job, connections: Limiter, started: Future[BwrapProcess]) -> None:
        try:
            with connections.slot(), as_faults(), ExitStack() as running:
                process = BwrapProcess(host, job, self._check, self._pipes, connected=True)
                running.callback(process.kill)
                process.wait_for_start()
                processes = process.look_inside()
                started.set_result(process)
                deadline = time.monotonic() + job.timeout
                while processes and time.monotonic() < deadline and not self._closing.wait(_MEMORY_POLL_SECONDS):
                    self._check()
                    processes.enforce(job.spec.memory)
        except Exception as error:
            if not started.done():
                started.set_exception(error)
