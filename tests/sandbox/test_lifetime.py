"""Nothing outlives its run, however the run ends. Every test runs against both back ends."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from runner.errors import Cancelled, SandboxFault
from runner.sandbox.sandbox import Job, Spec
from tests.support.sandboxes import containers_of, eventually, new_run_id, opened, shell, sleeper

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="looks for a job's processes in /proc")

RUNNER = """
import sys
from runner.sandbox.choose import open_sandbox
from runner.sandbox.sandbox import Job
kind, run, *command = sys.argv[1:]
sandbox = open_sandbox(kind, run=run, say=len)
sandbox.expect(Job(()).spec), sandbox.expect(Job(()).spec)
try:
    print(sandbox.run(Job(tuple(command), timeout=600)))
except KeyboardInterrupt:
    sandbox.close()
"""


def test_closing_cancels_running_and_waiting_jobs_and_leaves_nothing(sandbox_kind):
    run = new_run_id()
    job, pids = sleeper()
    with ThreadPoolExecutor() as threads, opened(sandbox_kind, run=run, slots=1) as sandbox:
        calls = [threads.submit(sandbox.run, job) for _ in range(5)]
        sandbox.expect(Spec())
        assert len(eventually(pids)) == 1
        sandbox.close()
        assert not pids()
        assert sandbox_kind != "docker" or not containers_of(run)
        assert [type(call.exception()) for call in calls] == [Cancelled] * 5
        sandbox.expect(Spec())
        with pytest.raises(Cancelled):
            sandbox.run(job)


def test_waiting_for_a_slot_is_not_timed(sandbox_kind):
    with opened(sandbox_kind, slots=1) as sandbox, ThreadPoolExecutor() as threads:
        first = threads.submit(sandbox.run, shell("date +%s.%N; sleep 1.5; date +%s.%N"))
        others = [threads.submit(sandbox.run, shell("date +%s.%N", timeout=1)) for _ in range(3)]
        start, end = map(float, first.result().log.split())
        assert [each.result().exit_code for each in others] == [0, 0, 0]
        assert not any(start < float(each.result().log) < end for each in others)


def test_jobs_leave_no_descriptors_open(sandbox_kind):
    with opened(sandbox_kind) as sandbox:
        sandbox.prepare(Spec())
        before = len(os.listdir("/proc/self/fd"))
        for job in (shell("true"), shell("sleep 0.3"), shell("sleep 9", timeout=0.1)):
            sandbox.run(job)
        assert len(os.listdir("/proc/self/fd")) <= before


def test_the_time_limit_leaves_no_process(sandbox):
    job, pids = sleeper()
    assert sandbox.run(shell(f"setsid {' '.join(job.command)} & wait", timeout=0.5)).timed_out
    eventually(lambda: not pids())


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_job_ends_with_its_runner(sandbox_kind, how, tmp_path):
    run = new_run_id()
    job, pids = sleeper()
    command = [sys.executable, "-c", f"import signal; signal.signal(2, signal.default_int_handler)\n{RUNNER}"]
    with subprocess.Popen(
        [*command, sandbox_kind, run, *job.command],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as runner:
        try:
            eventually(pids)
            if sandbox_kind == "docker":
                eventually(lambda: [*containers_of(run).values()] == ["running"] * 2)
        finally:
            os.killpg(runner.pid, how)
        assert runner.stdout.read() == b"", "an interrupted job has no outcome"
    eventually(lambda: not pids())
    if sandbox_kind == "docker":
        eventually(lambda: not containers_of(run))
    assert not [path for path in tmp_path.iterdir() if path.suffix != ".lock"]


def test_signals_that_the_runner_ignores_still_work_in_a_job(sandbox_kind):
    command = [sys.executable, "-c", f"import signal; signal.signal(2, signal.SIG_IGN)\n{RUNNER}\nsandbox.close()"]
    done = subprocess.run([*command, sandbox_kind, new_run_id(), "sh", "-c", "kill -INT $$"], capture_output=True)
    assert b"exit_code=130" in done.stdout, done.stderr


@pytest.mark.bwrap
def test_bubblewrap_killed_from_outside_is_a_fault(bwrap_sandbox):
    job, pids = sleeper()

    def parent(pid):
        with open(f"/proc/{pid}/stat") as stat:
            return int(stat.read().rpartition(") ")[2].split()[1])

    with ThreadPoolExecutor() as threads:
        call = threads.submit(bwrap_sandbox.run, job)
        bwrap = parent(parent(eventually(pids)[0]))
        assert parent(bwrap) == os.getpid()
        os.kill(bwrap, signal.SIGKILL)
        with pytest.raises(SandboxFault, match="killed from outside"):
            call.result()
    assert bwrap_sandbox.run(Job(("true",))).exit_code == 0
