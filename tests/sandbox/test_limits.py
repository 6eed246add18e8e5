"""Time, memory, processes, disk and output. Every test runs against both back ends."""

import subprocess
import sys
import textwrap

import pytest

from runner.limits import LOG_END_BYTES, LOG_HEAD_BYTES, MIB
from runner.sandbox.layout import MOST_TASKS
from runner.sandbox.sandbox import Spec
from tests.support.sandboxes import engine_shares_our_kernel, new_run_id, python, shell

SMALL = Spec(memory=128 * MIB)


@pytest.mark.parametrize(
    "endless",
    [
        "sleep 600",
        "while :; do :; done",
        "kill -STOP $$",
        "exec >&- 2>&-; sleep 600",
        r"printf 'named) R\nas if' >/proc/self/comm; sleep 600; true",
    ],
)
def test_the_time_limit_ends_a_job_that_ignores_signals_and_keeps_its_log(sandbox, endless):
    outcome = sandbox.run(shell(f"trap '' TERM INT HUP; echo started; {endless}", timeout=0.5))
    assert (outcome.timed_out, outcome.log, outcome.out_of_memory) == (True, "started\n", False)
    assert outcome.ms >= 500


def test_the_time_limit_ends_a_flood_of_output(sandbox):
    outcome = sandbox.run(shell("yes", timeout=0.5))
    assert outcome.timed_out
    assert len(outcome.log) < LOG_HEAD_BYTES + LOG_END_BYTES + 100


def test_waiting_for_a_cpu_is_not_timed(sandbox):
    """A job that yields its one CPU to a loop outside it takes over its limit by the wall, but not by its own work."""
    if sandbox.name == "docker" and not engine_shares_our_kernel():
        pytest.skip("needs an engine on this machine")
    code = """
        import os, time
        os.sched_setaffinity(0, {0})
        end = time.monotonic() + 2.5
        while time.monotonic() < end:
            os.sched_yield()
    """
    loop = "import os, time\nos.sched_setaffinity(0, {0})\nend = time.time() + 60\nwhile time.time() < end: pass"
    rivals = [subprocess.Popen([sys.executable, "-c", loop], start_new_session=True) for _ in range(2)]
    try:
        outcome = sandbox.run(python(code, timeout=2))
    finally:
        for rival in rivals:
            rival.kill()
            rival.wait()
    assert outcome.exit_code == 0
    assert outcome.ms >= 2500


def test_a_process_over_the_memory_limit_is_killed(sandbox):
    outcome = sandbox.run(python("import time; kept = b'x' * 400_000_000; time.sleep(30)", spec=SMALL))
    assert (outcome.exit_code, outcome.out_of_memory) == (137, True)


def test_a_child_killed_for_memory_is_reported_whatever_its_parent_exits_with(sandbox):
    script = "python3 -c 'import time; kept = bytes(1) * 400_000_000; time.sleep(30)'; exit 1"
    outcome = sandbox.run(shell(script, spec=SMALL))
    assert (outcome.exit_code, outcome.out_of_memory) == (1, True)


def test_the_memory_limit_is_on_all_processes_together(sandbox):
    code = """
        import os, time
        for _ in range(4):
            if not os.fork():
                kept = b"x" * 50_000_000
                time.sleep(30), os._exit(0)
        os.wait()
    """
    assert sandbox.run(python(code, spec=SMALL)).out_of_memory


def test_memory_that_is_shared_or_only_reserved_is_not_counted_twice(sandbox):
    code = """
        import mmap, os, subprocess, time
        reserved = mmap.mmap(-1, 1 << 30, flags=mmap.MAP_PRIVATE)
        kept = b"x" * 80_000_000
        for _ in range(4):
            if not os.fork():
                time.sleep(30), os._exit(0)
        for _ in range(200):
            subprocess.run("true")
    """
    outcome = sandbox.run(python(code, spec=SMALL))
    assert (outcome.exit_code, outcome.out_of_memory) == (0, False)


@pytest.mark.parametrize("folder", ["/tmp", "/dev/shm", "$HOME", "/case/starter"])
def test_a_writable_folder_fills_up(sandbox, folder):
    outcome = sandbox.run(shell(f"head -c 100000000 /dev/zero >{folder}/x; wc -c <{folder}/x", spec=SMALL))
    assert "No space left" in outcome.log
    assert int(outcome.log.split()[-1]) == 64 * MIB


def test_files_count_as_memory(sandbox):
    script = "for f in /tmp /dev/shm $HOME starter; do head -c 60000000 /dev/zero >$f/x; done; sleep 30"
    outcome = sandbox.run(shell(script, spec=SMALL))
    assert outcome.out_of_memory
    assert not outcome.timed_out


def test_processes_are_limited(sandbox):
    code = f"""
        import os, time
        try:
            for made in range({2 * MOST_TASKS}):
                os.posix_spawn("/bin/sleep", ["sleep", "600"], {{}})
        except BlockingIOError:
            print(made)
    """
    outcome = sandbox.run(python(code))
    assert outcome.exit_code == 0
    assert MOST_TASKS - 16 < int(outcome.log) < 2 * MOST_TASKS


def test_a_job_that_forks_without_end_times_out(sandbox):
    code = f"""
        import os, time
        for _ in range({4 * MOST_TASKS}):
            try:
                os.posix_spawn("/bin/sleep", ["sleep", "600"], {{}})
            except BlockingIOError:
                time.sleep(0.01)
    """
    assert sandbox.run(python(code, timeout=1.5)).timed_out


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_gigabyte_of_output_leaves_the_runner_small_and_its_verdict_found(sandbox_kind):
    code = f"""
        import re
        from runner.sandbox.sandbox import Job
        from tests.support.sandboxes import opened
        half = "head -c 500000000 /dev/zero"
        script = f"echo first; {{half}}; echo 7 failed; {{half}}; echo last"
        job = Job(("sh", "-c", script), timeout=600, watch=(r"\\d+ failed",))
        with opened({sandbox_kind!r}, run={new_run_id()!r}, say=len) as sandbox:
            log = sandbox.run(job).log
        assert log.startswith("first") and "7 failed" in log and log.endswith("last\\n")
        print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
    """
    done = subprocess.run([sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 150_000
