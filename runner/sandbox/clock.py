"""A job's time limit, which leaves out the time that it spent waiting for a CPU."""

from dataclasses import dataclass

from runner.errors import SandboxFault

SAMPLE_SECONDS = 0.2
_SHORTEST_WAIT = 0.02
_LONGEST_GAP = 1.0
"""A sample later than this means that the runner was held up, and the job may have been waiting for it."""


@dataclass(frozen=True)
class Sample:
    runnable: bool
    """One of the job's threads is on a CPU, or waiting for one."""
    cpu: float
    """Seconds of CPU used so far, counted from any fixed point."""


def wall_cap(timeout: float) -> float:
    """The longest that a job may take by the wall clock, however busy the machine is."""
    return 10 * timeout + 60


class Clock:
    """Charges a sleeping job the time that passed, and a runnable one no more than the CPU time it was given."""

    def __init__(self, timeout: float, now: float, cpu: float) -> None:
        self.started = now
        self.charged = 0.0
        self._timeout = timeout
        self._sampled = now
        self._cpu = cpu

    @property
    def expired(self) -> bool:
        return self.charged >= self._timeout

    @property
    def due(self) -> float:
        """When to take the next sample."""
        return self._sampled + max(_SHORTEST_WAIT, min(SAMPLE_SECONDS, self._timeout - self.charged))

    def charge(self, now: float, sample: Sample) -> None:
        asleep = 0.0 if sample.runnable else _LONGEST_GAP
        self.charged += min(now - self._sampled, max(asleep, sample.cpu - self._cpu))
        self._sampled, self._cpu = now, sample.cpu

    def check_cap(self, now: float) -> None:
        """Raises SandboxFault past the wall cap. A job that never got its share of a CPU has not timed out."""
        if not self.expired and now - self.started > wall_cap(self._timeout):
            raise SandboxFault(
                f"the machine is too busy: in {now - self.started:.0f} s the verifier got only"
                f" {self.charged:.1f} s of its {self._timeout:g} s; resume the run when the machine is quieter"
            )
