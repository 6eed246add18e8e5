"""One job in bubblewrap, from its start to its outcome."""

import time
from collections.abc import Callable
from contextlib import ExitStack

from runner.errors import SandboxFault
from runner.sandbox.bwrap.host import BwrapHost
from runner.sandbox.bwrap.process import SETUP_SECONDS, BwrapProcess, as_faults
from runner.sandbox.clock import Clock
from runner.sandbox.output import JobOutput
from runner.sandbox.sandbox import Job, Outcome

_MEMORY_POLL_SECONDS = 0.02
_TICK = 0.1


def run_job(host: BwrapHost, job: Job, check: Callable[[], None]) -> Outcome:
    """Runs one job in bwrap. `check` is called during every wait, and raises to end it."""
    with as_faults(), ExitStack() as held:
        return _RunningJob(host, job, check, held).outcome()


class _RunningJob:
    def __init__(self, host: BwrapHost, job: Job, check: Callable[[], None], held: ExitStack) -> None:
        self._job = job
        self._check = check
        self._output = JobOutput(job)
        self._out_of_memory = False
        self._process = BwrapProcess(host, job, check, held, mark=self._output.mark)
        self._bwrap = self._process.bwrap
        held.callback(self._end)

    def outcome(self) -> Outcome:
        self._process.wait_for_start()
        clock = Clock(self._job.timeout, time.monotonic(), 0)
        in_time = self._supervise(clock)
        ms = round(1000 * (time.monotonic() - clock.started))
        code = self._bwrap.wait() if in_time else None
        if code is not None and code < 0:
            raise SandboxFault(f"bubblewrap was killed from outside, by signal {-code}")
        self._end()
        return Outcome(code, self._output.log(), ms, self._out_of_memory, sandbox="bwrap", files=self._output.files())

    def _supervise(self, clock: Clock) -> bool:
        """Keeps the job to its limits, and returns whether the command ended within its time."""
        processes = None
        memory_due = clock.started + _MEMORY_POLL_SECONDS
        # bwrap holds the pipe until it exits, and all else in the sandbox dies with it.
        while self._keep_output(min(memory_due, clock.due) - time.monotonic()):
            self._check()
            now = time.monotonic()
            if now < min(memory_due, clock.due):
                continue
            if self._bwrap.poll() is not None:
                break
            if (processes := processes or self._process.look_inside()) is None:
                break
            if now >= memory_due:
                cost = -time.thread_time()
                self._out_of_memory |= processes.enforce(self._job.spec.memory)
                cost += time.thread_time()
                memory_due = time.monotonic() + min(max(_MEMORY_POLL_SECONDS, 5 * cost), _TICK)
            if now >= clock.due:
                clock.charge(now, processes.sample())
                clock.check_cap(now)
                if clock.expired:
                    return self._bwrap.poll() is not None
        return True

    def _keep_output(self, seconds: float) -> bool:
        """Keeps the output that comes within the time. False once there can be no more."""
        data = self._process.read(seconds)
        if data:
            self._output.add(data)
        return data is not None

    def _end(self) -> None:
        """Kills whatever is left, and reads on until the last process has let go of the output."""
        self._process.kill()
        deadline = time.monotonic() + SETUP_SECONDS
        while self._keep_output(_TICK) and time.monotonic() < deadline:
            pass
