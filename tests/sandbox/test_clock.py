import pytest

from runner.errors import SandboxFault
from runner.sandbox.clock import SAMPLE_SECONDS, Clock, Sample, wall_cap


@pytest.mark.parametrize(
    ("passed", "sample", "charged"),
    [
        pytest.param(0.2, Sample(False, 0.0), 0.2, id="asleep"),
        pytest.param(0.2, Sample(True, 0.2), 0.2, id="on a CPU"),
        pytest.param(0.2, Sample(True, 0.4), 0.2, id="on two CPUs"),
        pytest.param(0.2, Sample(True, 0.05), 0.05, id="waiting for a CPU"),
        pytest.param(0.2, Sample(True, -1.0), 0.0, id="CPU time lost with a process"),
        pytest.param(30, Sample(False, 0.1), 1.0, id="asleep while the runner was held up"),
        pytest.param(30, Sample(False, 25), 25, id="working while the runner was held up"),
    ],
)
def test_what_a_job_is_charged(passed, sample, charged):
    clock = Clock(60, now=100, cpu=0)
    clock.charge(100 + passed, sample)
    assert clock.charged == pytest.approx(charged)


def test_the_last_sample_falls_when_the_time_is_up():
    clock = Clock(1.5 * SAMPLE_SECONDS, now=0, cpu=0)
    times = []
    while not clock.expired:
        times.append(clock.due)
        clock.charge(clock.due, Sample(False, 0))
    assert times == pytest.approx([SAMPLE_SECONDS, 1.5 * SAMPLE_SECONDS])


def test_a_job_that_is_starved_for_too_long_is_a_fault_and_not_a_timeout():
    clock = Clock(10, now=0, cpu=0)
    clock.charge(wall_cap(10) - 1, Sample(True, 2))
    clock.check_cap(wall_cap(10) - 1)
    with pytest.raises(SandboxFault, match=r"too busy: in 161 s the verifier got only 2\.0 s of its 10 s"):
        clock.check_cap(wall_cap(10) + 1)
