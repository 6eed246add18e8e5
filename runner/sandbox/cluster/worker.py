"""A cluster worker's side: a local sandbox for each driver, kept for as long as that driver is heard from.

A fault is returned and not raised, since Dask would log a failed call with its arguments.
"""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from distributed import Status, get_worker

from runner import __version__
from runner.bundled import bundled, code_digest
from runner.errors import Cancelled, ScarError
from runner.sandbox.choose import open_sandbox
from runner.sandbox.sandbox import Connection, Job, Outcome, Sandbox, Spec
from runner.text import read_text
from runner.tree import File, digest

T = TypeVar("T")
_MOST_LINES = 200
_TICK = 0.1


@dataclass(frozen=True)
class WorkerSettings:
    """What a driver asks of every worker."""

    driver: str
    choice: str
    private: tuple[str, ...]
    lease: float
    """The sandbox is closed once the driver has been silent for this many seconds."""


@dataclass(frozen=True)
class WorkerFault:
    why: str
    fatal: bool = False
    """This worker's sandbox can run no further job."""


@dataclass(frozen=True)
class LeaseLapsed:
    """The driver has no sandbox on this worker any more: its lease ran out, or the worker is stopping or is new."""


@dataclass(frozen=True)
class WorkerStatus:
    lines: tuple[str, ...]
    """What the sandbox has said since the last status."""
    paused: bool


class _Lease:
    def __init__(self, settings: WorkerSettings, label: str, worker: Any) -> None:
        self.sandbox: Future[Sandbox] = Future()
        self.lines: deque[str] = deque(maxlen=_MOST_LINES)
        self.connections: dict[str, Connection] = {}
        self.heard = time.monotonic()
        self.ending = threading.Event()
        self.keeper = threading.Thread(
            target=self._keep, args=(settings, label, worker), name="scar-keeper", daemon=True
        )

    def _keep(self, settings: WorkerSettings, label: str, worker: Any) -> None:
        slots, private = worker.state.nthreads, [Path(folder) for folder in settings.private]
        try:
            sandbox = open_sandbox(settings.choice, run=label, slots=slots, say=self.lines.append, private=private)
            with closing(sandbox):
                self.sandbox.set_result(sandbox)
                while not self.ending.wait(_TICK):
                    driver_is_silent = time.monotonic() > self.heard + settings.lease
                    if driver_is_silent or worker.status in (Status.closing, Status.closed):
                        self.ending.set()
        except Exception as error:
            if not self.sandbox.done():
                self.sandbox.set_exception(error)
        finally:
            for connection in list(self.connections.values()):
                connection.close()
            with _lock:
                if _leases.get((settings.driver, worker.address)) is self:
                    del _leases[settings.driver, worker.address]

    def use(self, action: Callable[[Sandbox], T]) -> T | WorkerFault | LeaseLapsed:
        try:
            return action(self.sandbox.result())
        except Cancelled:
            return LeaseLapsed()
        except ScarError as error:
            return LeaseLapsed() if self.ending.is_set() else WorkerFault(str(error), getattr(error, "fatal", False))
        except Exception as error:
            return WorkerFault(f"unexpected {error!r}")


_leases: dict[tuple[str, str], _Lease] = {}
"""By driver and worker, since one process may hold several workers."""
_lock = threading.Lock()


@cache
def version() -> str:
    """scar's version, with a hash of its code and of the default image's recipe."""
    recipe = read_text(bundled("Dockerfile")).encode()
    return f"{__version__}+{digest({code_digest(): File(recipe)})[:8]}"


async def begin(settings: WorkerSettings, label: str, dask_worker: Any) -> str | WorkerFault | LeaseLapsed:
    """Opens the driver's sandbox and names its back end. `label` goes on the containers, and must be its alone."""
    with _lock:
        if previous := _leases.get((settings.driver, dask_worker.address)):
            previous.ending.set()
        lease = _leases[settings.driver, dask_worker.address] = _Lease(settings, label, dask_worker)
    lease.keeper.start()
    name = await _in_thread(lambda: lease.use(lambda sandbox: sandbox.name))
    lease.heard = time.monotonic()
    return name


def renew(driver: str, dask_worker: Any) -> WorkerStatus | LeaseLapsed:
    lease = _leases.get((driver, dask_worker.address))
    if lease is None or lease.ending.is_set():
        return LeaseLapsed()
    lease.heard = time.monotonic()
    lines = tuple(lease.lines.popleft() for _ in range(len(lease.lines)))
    return WorkerStatus(lines, paused=dask_worker.status is not Status.running)


async def prepare(driver: str, spec: Spec, dask_worker: Any) -> WorkerFault | LeaseLapsed | None:
    return await _with_lease(driver, dask_worker, lambda lease: lease.sandbox.result().prepare(spec))


async def connect(driver: str, name: str, job: Job, dask_worker: Any) -> WorkerFault | LeaseLapsed | None:
    def open_it(lease: _Lease) -> None:
        lease.connections[name] = lease.sandbox.result().connect(job)

    return await _with_lease(driver, dask_worker, open_it)


async def send(driver: str, name: str, data: bytes, dask_worker: Any) -> WorkerFault | LeaseLapsed | None:
    return await _with_lease(driver, dask_worker, lambda lease: lease.connections[name].send(data))


async def receive(driver: str, name: str, seconds: float, dask_worker: Any) -> bytes | WorkerFault | LeaseLapsed:
    return await _with_lease(driver, dask_worker, lambda lease: lease.connections[name].receive(seconds))


async def disconnect(driver: str, name: str, dask_worker: Any) -> WorkerFault | LeaseLapsed | None:
    return await _with_lease(driver, dask_worker, lambda lease: lease.connections.pop(name).close())


async def _with_lease(driver: str, worker: Any, action: Callable[[_Lease], T]) -> T | WorkerFault | LeaseLapsed:
    lease = _leases.get((driver, worker.address))
    if lease is None:
        return LeaseLapsed()
    return await _in_thread(lambda: lease.use(lambda _: action(lease)))


def run(driver: str, job: Job) -> tuple[str, Outcome | WorkerFault | LeaseLapsed]:
    """Runs a job as a Dask task, on one thread to the end, as bubblewrap needs. Gives the worker's address too."""

    def run_in(sandbox: Sandbox) -> Outcome:
        outcome = sandbox.run(job)
        # The driver cannot tell where a job will go, so its hints are of no use. Most jobs are like the last.
        if job.spec.image is None:
            sandbox.expect(job.spec)
        return outcome

    address = get_worker().address
    lease = _leases.get((driver, address))
    return address, lease.use(run_in) if lease else LeaseLapsed()


async def end(driver: str, abandoned: tuple[str, ...], dask_worker: Any) -> None:
    """Ends the driver's lease, and removes any containers here of the lost workers whose labels are `abandoned`."""

    def sweep(sandbox: Sandbox) -> None:
        if sandbox.name == "docker" and abandoned:
            from runner.sandbox.docker.sandbox import remove_containers

            remove_containers(abandoned)

    if lease := _leases.get((driver, dask_worker.address)):
        lease.ending.set()
        await _in_thread(lambda: (lease.use(sweep), lease.keeper.join()))  # type: ignore[func-returns-value]


async def _in_thread(action: Callable[[], T]) -> T:
    """Runs the action in a new thread: the event loop must keep answering, and the task threads may all be busy."""
    done: Future[T] = Future()
    done.set_running_or_notify_cancel()
    # A daemon, so that a long build does not keep a stopping worker alive.
    threading.Thread(target=lambda: done.set_result(action()), name="scar-aside", daemon=True).start()
    return await asyncio.wrap_future(done)
