"""The cluster as a sandbox: jobs go out to a Dask cluster's workers, and outcomes come back."""

import asyncio
import concurrent.futures
import secrets
import threading
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from distributed import KilledWorker

from runner.errors import Cancelled, SandboxFault
from runner.limiter import Limiter
from runner.sandbox.cluster import worker as remote
from runner.sandbox.cluster.connection import ClusterConnection
from runner.sandbox.cluster.link import THREAD, Link
from runner.sandbox.cluster.roster import Member, Roster, Timeouts, WorkerState
from runner.sandbox.cluster.worker import LeaseLapsed, WorkerFault, WorkerSettings
from runner.sandbox.notices import Say, once
from runner.sandbox.sandbox import Build, Connection, Job, Outcome, Spec
from runner.text import one_line

T = TypeVar("T")
_JOBS_A_SLOT = 2
"""One runs while the next is on its way."""
_MOST_LOSSES = 3
"""How often a job may lose all the workers that it was offered to."""
_KILLER = "workers died again and again while they had this job, so it may be what kills them; see their logs"


class ClusterSandbox:
    """Runs jobs on a Dask cluster, among the workers that the roster finds fit. One thread does all the talking."""

    name = "cluster"

    def __init__(
        self,
        address: str,
        choice: str,
        *,
        run: str,
        most: int | None,
        say: Say,
        private: Iterable[Path] = (),
        timeouts: Timeouts | None = None,
    ) -> None:
        """Connects to the cluster. `choice` is each worker's back end; `most` bounds the jobs at once on them all."""
        self.capacity = 1
        self._most = most
        self._warn = once(say)
        self._timeouts = timeouts or Timeouts()
        self._settings = WorkerSettings(secrets.token_hex(8), choice, tuple(map(str, private)), self._timeouts.lease)
        self._link = Link(address)
        self._admitted = Limiter(self.capacity)
        self._calls: set[concurrent.futures.Future[Any]] = set()
        self._connections = Counter[str]()
        """How many are open, by worker."""
        self._lock, self._closing = threading.Lock(), threading.Lock()
        started: concurrent.futures.Future[None] = concurrent.futures.Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(run, say, started)], name=THREAD)
        self._thread.daemon = True
        self._thread.start()
        started.result()
        try:
            self._call(self._open)
        except BaseException:
            self.close()
            raise

    def prepare(self, spec: Spec) -> None:
        self._call(self._prepare, spec)

    def fingerprint(self, spec: Spec) -> str:
        """The back end and image of one worker, which speaks for all."""
        outcome = self.run(Job(("true",), spec))
        return f"cluster {outcome.sandbox} {outcome.image}"

    def expect(self, spec: Spec) -> None:
        """Does nothing: nobody knows yet which worker will get the job, and each keeps containers warm by itself."""

    def run(self, job: Job) -> Outcome:
        with self._admitted.slot():
            return self._call(self._run, job)

    def connect(self, job: Job) -> Connection:
        able = self._call(self._able, job.spec)
        with self._lock:
            member = min(able, key=lambda member: self._connections[member.address] / member.slots)
            self._connections[member.address] += 1
        name = secrets.token_hex(8)

        def call(function: Callable[..., Any], *arguments: object) -> Any:
            return self._call(self._on_worker, member, function, name, *arguments)

        def closed() -> None:
            with self._lock:
                self._connections[member.address] -= 1

        with ExitStack() as undo:
            undo.callback(closed)
            call(remote.connect, _without_context(job))
            undo.pop_all()
        return ClusterConnection(call, closed)

    def close(self) -> None:
        with self._closing:
            with self._lock:
                if not self._admitted.is_shut:
                    self._admitted.shut()
                    for call in list(self._calls):
                        call.cancel()
                    self._loop.call_soon_threadsafe(self._stop.set)
            while self._thread.is_alive():
                self._thread.join(0.1)

    def _call(self, function: Callable[..., Coroutine[Any, Any, T]], *arguments: object) -> T:
        with self._lock:
            self._admitted.check()
            call = asyncio.run_coroutine_threadsafe(function(*arguments), self._loop)
            self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        # A signal may be delivered to any thread, and Python acts on it only when the main one wakes.
        while threading.current_thread() is threading.main_thread() and not call.done():
            concurrent.futures.wait([call], 0.1)
        try:
            return call.result()
        except concurrent.futures.CancelledError:
            raise Cancelled from None

    async def _serve(self, run: str, say: Say, started: concurrent.futures.Future[None]) -> None:
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        # What Dask's own tasks leave unhandled when a connection breaks, we have already put in a line.
        self._loop.set_exception_handler(lambda loop, context: None)
        self._roster = Roster(self._link, self._settings, run, self._timeouts, say, self._resize)
        started.set_result(None)
        await self._stop.wait()
        await self._roster.close()
        await self._link.close(self._timeouts.connect)

    def _resize(self, slots: int) -> None:
        # Never 0: a job must get in to learn that no worker is left.
        self.capacity = max(1, min(_JOBS_A_SLOT * slots, self._most or _JOBS_A_SLOT * slots))
        self._admitted.resize(self.capacity)

    async def _open(self) -> None:
        await self._link.connect(self._timeouts.connect)
        await self._roster.open()

    async def _prepare(self, spec: Spec) -> None:
        await self._able(spec, everyone=True)
        for member in self._roster.fit:
            if problem := member.prepared.get(spec):
                self._warn(f"warning: worker {one_line(member.address)} is left out for some cases: {problem}")

    async def _able(self, spec: Spec, *, everyone: bool = False) -> list[Member]:
        """The workers that have this spec ready, once there is one, or once `everyone` has tried."""
        roster = self._roster
        roster.want(spec)
        for _ in range(_MOST_LOSSES):
            await roster.until(lambda: roster.fit)
            asked = roster.fit

            def settled(asked: list[Member] = asked) -> bool:
                enough = not everyone and any(member.can_run(spec) for member in roster.fit)
                return enough or all(spec in member.prepared or member.state is not WorkerState.FIT for member in asked)

            await roster.until(settled)
            if able := [member for member in roster.fit if member.can_run(spec)]:
                return able
            if problems := [problem for member in asked if (problem := member.prepared.get(spec))]:
                raise SandboxFault(problems[0])
        raise SandboxFault("workers were lost again and again while they got this image ready; see their logs")

    async def _on_worker(self, member: Member, function: Callable[..., Any], *arguments: object) -> Any:
        lost = SandboxFault(f"worker {one_line(member.address)} was lost, and the agent's sandbox with it")
        call = asyncio.ensure_future(self._link.call(member.address, function, self._settings.driver, *arguments))
        try:
            while not call.done() and member.state is WorkerState.FIT:
                await asyncio.wait([call, self._roster.changed], return_when=asyncio.FIRST_COMPLETED)
                self._roster.check()
            if not call.done() or call.cancelled() or call.exception():
                raise lost
        finally:
            call.cancel()
        answer = call.result()
        if isinstance(answer, LeaseLapsed):
            raise lost
        if isinstance(answer, WorkerFault):
            raise SandboxFault(f"{answer.why} (worker {member.address})")
        return answer

    async def _run(self, job: Job) -> Outcome:
        losses = 0
        while losses < _MOST_LOSSES:
            able = {member.address: member for member in await self._able(job.spec)}
            address, answer = await self._offer(job, able)
            if isinstance(answer, Outcome):
                return answer
            if isinstance(answer, WorkerFault) and not answer.fatal:
                raise SandboxFault(f"{answer.why} (worker {address})")
            if isinstance(answer, WorkerFault):
                self._roster.drop(able[address], WorkerState.UNFIT, answer.why)
            elif isinstance(answer, LeaseLapsed):
                self._roster.lapsed(able[address])
            # A rack of dead engines turns the job away one by one, and that is no mark against the job.
            losses += answer is None or not self._roster.fit
        await self._roster.until(lambda: self._roster.fit)
        raise SandboxFault(_KILLER)

    async def _offer(self, job: Job, able: dict[str, Member]) -> tuple[str, Outcome | WorkerFault | LeaseLapsed | None]:
        """Runs the job on one of `able`. Returns its address and its answer, or None for one that would never come."""
        try:
            with self._link.task(able, remote.run, self._settings.driver, _without_context(job)) as result:
                while not result.done():
                    states = {member.state for member in able.values()}
                    if WorkerState.FIT not in states or WorkerState.SILENT in states:
                        return "", None
                    either: list[asyncio.Future[Any]] = [result, self._roster.changed]
                    await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
                    if not result.done():
                        self._roster.check()
                if result.cancelled():
                    raise ConnectionError("the task was cancelled")
                return result.result()
        except KilledWorker:
            raise SandboxFault(_KILLER) from None
        except Exception as error:
            self._roster.check()
            raise SandboxFault(f"the cluster could not run the job: {one_line(repr(error))}") from None


def _without_context(job: Job) -> Job:
    """The job without its build context, which may be large. A worker that has built the image knows its digest."""
    image = job.spec.image
    return replace(job, spec=replace(job.spec, image=Build(image.digest, {}))) if isinstance(image, Build) else job
