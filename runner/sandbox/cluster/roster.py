"""Which of a cluster's workers may take a driver's jobs. All of it runs on one event loop, so nothing is locked."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from typing import Any

from runner.errors import SandboxFault
from runner.sandbox.cluster import worker as remote
from runner.sandbox.cluster.link import Link, within
from runner.sandbox.cluster.worker import LeaseLapsed, WorkerFault, WorkerSettings
from runner.sandbox.notices import Say
from runner.sandbox.sandbox import Spec
from runner.text import counted, one_line

_INSTALL = "install this version of scar there, and restart the worker"
_OR_HERE = "or use this machine with `--cluster none`"


@dataclass(frozen=True)
class Timeouts:
    """The cluster's time limits and intervals, in seconds."""

    connect: float = 8
    poll: float = 0.5
    """Between looks at the list of workers."""
    beat: float = 5
    """Between renewals of a worker's lease."""
    lease: float = 30
    silence: float = 30
    """For an answer from the scheduler or a worker."""
    vacancy: float = 30
    """For a fit worker when there is none. A nanny restarts its worker in much less."""


class WorkerState(Enum):
    JOINING = auto()
    FIT = auto()
    UNFIT = auto()
    """It is not asked again until it is restarted."""
    SILENT = auto()
    """Dask may still think well of it, and leave jobs with it."""
    GONE = auto()


@dataclass(eq=False)
class Member:
    """One worker, from when its sandbox is opened to when that ends. A worker that comes back is a new member."""

    address: str
    slots: int
    label: str
    state: WorkerState = WorkerState.JOINING
    kind: str = ""
    why: str = ""
    """Why it is not fit."""
    prepared: dict[Spec, str | None] = field(default_factory=dict)
    """The problem with each spec that it has tried to get ready."""
    tasks: list[asyncio.Task[None]] = field(default_factory=list)

    def can_run(self, spec: Spec) -> bool:
        return self.state is WorkerState.FIT and self.prepared.get(spec, "") is None


class Roster:
    def __init__(
        self,
        link: Link,
        settings: WorkerSettings,
        run: str,
        timeouts: Timeouts,
        say: Say,
        resized: Callable[[int], None],
    ) -> None:
        """`resized` is told the number of slots whenever that may have changed."""
        self._link, self._settings, self._run, self._timeouts = link, settings, run, timeouts
        self._say, self._resized = say, resized
        self._members: dict[str, Member] = {}
        self._specs: set[Spec] = set()
        self._abandoned: list[str] = []
        self._lost_one = False
        """A worker that was lost may be on its way back."""
        self._said: set[str] = set()
        self._failure: str | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._is_open = self._is_closing = self._lost_scheduler = False
        self.changed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Done, and replaced, at each change of any member."""

    @property
    def fit(self) -> list[Member]:
        return [member for member in self._members.values() if member.state is WorkerState.FIT]

    async def open(self) -> None:
        """Opens a sandbox on every worker, and returns when each has been tried. Raises SandboxFault if none is fit."""
        await self._look()
        self.check()
        if not (first := list(self._members.values())):
            address = self._link.address
            raise SandboxFault(f"the cluster has no workers; start one with `dask worker {address}`", fatal=True)
        self._watcher = asyncio.create_task(self._watch())
        await self.until(lambda: all(member.state is not WorkerState.JOINING for member in first))
        if not self.fit:
            raise SandboxFault(f"no worker of the cluster can run cases: {_reasons(first)}", fatal=True)
        kinds = " and ".join(sorted({member.kind for member in self.fit}))
        size = f"{counted(len(self.fit), 'worker')} ({kinds}), {counted(self._slots(), 'slot')}"
        self._say(f"Using the cluster at {self._link.address}: {size}.")
        self._is_open = True
        for member in first:
            self._report(member)

    def want(self, spec: Spec) -> None:
        """Has every worker get this spec ready, those that join later too."""
        if spec not in self._specs:
            self._specs.add(spec)
            for member in self.fit:
                self._start(member, partial(self._prepare, member, spec))

    async def until(self, condition: Callable[[], object]) -> None:
        self.check()
        while not condition():
            await asyncio.wait([self.changed])
            self.check()

    def check(self) -> None:
        if not self._link.is_up:
            self._lose_scheduler()
        if self._failure:
            raise SandboxFault(self._failure, fatal=True)

    def drop(self, member: Member, state: WorkerState, why: str) -> None:
        if member.state not in (WorkerState.JOINING, WorkerState.FIT):
            return
        was_fit, member.state, member.why = member.state is WorkerState.FIT, state, one_line(why, 500)
        for task in member.tasks:
            task.cancel()
        self._lost_one |= state is not WorkerState.UNFIT
        if was_fit:
            self._abandoned.append(member.label)
        if was_fit or state is WorkerState.UNFIT:
            self._report(member)
        self._change()

    async def close(self) -> None:
        self._is_open, self._is_closing = False, True
        for member in self._members.values():
            for task in member.tasks:
                task.cancel()
        if self._link.is_up and not self._lost_scheduler:
            opened = [member for member in self._members.values() if member.kind or member.state is WorkerState.JOINING]
            # The watcher goes on meanwhile, so that a worker that has just died is not waited for.
            ends = [self._start(m, partial(self._end, m)) for m in opened if m.state is not WorkerState.SILENT]
            await asyncio.gather(*ends, return_exceptions=True)
        if self._watcher:
            self._watcher.cancel()

    async def _end(self, member: Member) -> None:
        # Where this fails, the lease runs out.
        with suppress(Exception):
            await self._ask(member, remote.end, self._settings.driver, tuple(self._abandoned))

    async def _watch(self) -> None:
        vacant = 0.0
        while not self._lost_scheduler:
            await asyncio.sleep(self._timeouts.poll)
            await self._look()
            if self.fit or not self._is_open:
                vacant = 0
                continue
            vacant += self._timeouts.poll
            hopeless = not self._lost_one and all(
                member.state is WorkerState.UNFIT for member in self._members.values()
            )
            if hopeless or vacant > self._timeouts.vacancy:
                known = f" ({_reasons(left)})" if (left := [m for m in self._members.values() if m.why]) else ""
                self._fail(f"the cluster has no fit worker left{known}; start one, {_OR_HERE}")

    async def _look(self) -> None:
        try:
            workers = await within(self._timeouts.silence, self._link.workers())
        except Exception:
            self._lose_scheduler()
            return
        for address in self._members.keys() - workers.keys():
            self.drop(self._members.pop(address), WorkerState.GONE, "it has left the cluster")
        for address, slots in () if self._is_closing else workers.items():
            if address not in self._members or self._members[address].state in (WorkerState.SILENT, WorkerState.GONE):
                # A label of its own, or workers that share an engine would remove each other's containers.
                member = self._members[address] = Member(address, slots, f"{self._run}.{secrets.token_hex(4)}")
                self._start(member, partial(self._attend, member))

    def _start(self, member: Member, work: Callable[[], Awaitable[None]]) -> asyncio.Task[None]:
        async def guarded() -> None:
            try:
                await work()
            except OSError as error:
                # Most likely it has died. Then the watcher drops it meanwhile, and Dask moves just the jobs it had.
                await asyncio.sleep(4 * self._timeouts.poll)
                why = "it does not answer" if isinstance(error, TimeoutError) else "the scheduler cannot reach it"
                self.drop(member, WorkerState.SILENT, why)
            except Exception as error:
                self.drop(member, WorkerState.UNFIT, f"unexpected {error!r}")

        member.tasks.append(asyncio.create_task(guarded()))
        return member.tasks[-1]

    async def _attend(self, member: Member) -> None:
        if problem := await self._begin(member):
            self.drop(member, WorkerState.UNFIT, problem)
            return
        member.state = WorkerState.FIT
        if self._is_open:
            self._say(f"worker {one_line(member.address)} has joined ({member.kind}, {counted(member.slots, 'slot')})")
        for spec in self._specs:
            self._start(member, partial(self._prepare, member, spec))
        self._change()
        paused = 0.0
        while paused < self._timeouts.silence:
            paused = paused + self._timeouts.beat if await self._renew(member) else 0
            await asyncio.sleep(self._timeouts.beat)
        self.drop(member, WorkerState.SILENT, "Dask has paused it, perhaps for want of memory")

    async def _begin(self, member: Member) -> str | None:
        """Opens a sandbox on the worker. Returns what makes the worker unfit, if anything does."""
        try:
            theirs = await self._ask(member, remote.version)
        except OSError:
            raise
        except Exception as error:  # By way of the scheduler, an ImportError arrives as a bare Exception.
            return f"scar cannot be imported there ({one_line(str(error), 120)}); {_INSTALL}"
        if theirs != remote.version():
            return f"it has scar {theirs}, and this is {remote.version()}; {_INSTALL}"
        answer = await self._ask(member, remote.begin, self._settings, member.label)
        if isinstance(answer, WorkerFault):
            return answer.why
        if isinstance(answer, LeaseLapsed) or await self._renew(member):
            raise TimeoutError
        member.kind = answer
        return None

    async def _renew(self, member: Member) -> bool:
        """Passes on what the worker's sandbox has said, and gives whether the worker is taking no jobs."""
        status = await self._ask(member, remote.renew, self._settings.driver)
        if isinstance(status, LeaseLapsed):
            self.lapsed(member)
            return True
        for line in status.lines:
            # A hundred workers say the same things.
            if line not in self._said:
                self._said.add(line)
                self._say(f"worker {one_line(member.address)}: {one_line(line, 500)}")
        return bool(status.paused)

    def lapsed(self, member: Member) -> None:
        self.drop(member, WorkerState.GONE, "it has closed this run's sandbox")

    async def _prepare(self, member: Member, spec: Spec) -> None:
        """Has a worker get the spec ready, with no time limit: a build may be long, and renewals show a lost worker."""
        answer = await self._link.call(member.address, remote.prepare, self._settings.driver, spec)
        if isinstance(answer, LeaseLapsed):
            self.lapsed(member)
        elif answer and answer.fatal:
            self.drop(member, WorkerState.UNFIT, answer.why)
        else:
            await self._renew(member)
            member.prepared[spec] = answer.why if answer else None
            self._change()

    async def _ask(self, member: Member, function: Callable[..., Any], *arguments: object) -> Any:
        return await within(self._timeouts.silence, self._link.call(member.address, function, *arguments))

    def _report(self, member: Member) -> None:
        if self._is_open and member.why and not self._failure and self._link.is_up:
            self._say(f"warning: worker {one_line(member.address)} gets no jobs: {member.why}")

    def _slots(self) -> int:
        return sum(member.slots for member in self.fit)

    def _lose_scheduler(self) -> None:
        self._lost_scheduler = True
        self._fail(f"lost the scheduler at {self._link.address}; start it again, {_OR_HERE}")

    def _fail(self, why: str) -> None:
        if not self._failure:
            self._failure = why
            self._change()

    def _change(self) -> None:
        self._resized(self._slots())
        self.changed.set_result(None)
        self.changed = asyncio.get_running_loop().create_future()


def _reasons(members: list[Member]) -> str:
    """Why the workers are unfit: each different reason once, with a worker that has it."""
    having: dict[str, list[str]] = {}
    for member in members:
        having.setdefault(member.why, []).append(one_line(member.address))
    return ". ".join(
        f"{first}{f' and {len(more)} more' if more else ''}: {why}" for why, (first, *more) in having.items()
    )
