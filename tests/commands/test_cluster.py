"""`--cluster` as a user meets it."""

import os
import shutil
import signal
import subprocess

import pytest

from tests.support.cluster import Cluster, starting_with
from tests.support.endpoint import Endpoint
from tests.support.sandboxes import sleeper
from tests.support.workspace import FIX, finish, wait_until


@pytest.fixture
def cluster(sandboxed, tmp_path):
    with Cluster(tmp_path / "cluster") as cluster:
        yield cluster.with_workers(2)


def held_case(space, name):
    """A case whose verifier waits until the test ends its sleep. Gives a function that lists those sleeps."""
    job, pids = sleeper()
    space.case(name, {"check.py": None, "verify.sh": f"{' '.join(job.command)}\ngrep -q 42 app.py\n"})
    return pids


def test_run_rescore_and_check_use_the_workers_and_ctrl_c_ends_their_jobs(sandboxed, cluster, monkeypatch):
    sandboxed.case()
    sandboxed.write("scar.toml", f'[run]\ncluster = "{cluster.address}"\n')
    for command in (("run", "-m", "reference"), ("rescore", "reference"), ("check", "--mutants", "0")):
        assert f"Using the cluster at {cluster.address}: 2 workers" in sandboxed.scar(*command).stderr
    assert [(row["passed"], row["sandbox"] in ("docker", "bwrap")) for row in sandboxed.rows()] == [(True, True)] * 2
    assert "cluster" not in sandboxed.scar("check", "--mutants", "0", "--cluster", "none").stderr
    pids = held_case(sandboxed, "held")
    process = sandboxed.start("run", "held", "-m", "reference", "--cluster", cluster.address)
    wait_until(pids)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert not pids()


def test_a_lost_workers_attempt_is_redone_and_a_lost_scheduler_leaves_a_run_that_resumes(sandboxed, cluster):
    pids = held_case(sandboxed, "held")
    run = ("run", "-m", "m", "--no-controls", "--cluster", cluster.address)
    with Endpoint(FIX) as endpoint:
        process = sandboxed.start(*run, "--repeat", 2, endpoint=endpoint)
        wait_until(lambda: len(pids()) == 2)
        cluster.workers[0].kill()
        for _ in range(2):
            (survivor,) = wait_until(lambda: found if len(found := pids()) == 1 else None)
            os.kill(survivor, signal.SIGTERM)
            wait_until(lambda survivor=survivor: survivor not in pids())
        finish(process)
        assert sorted((row["repeat"], row["passed"]) for row in sandboxed.rows()) == [(1, True), (2, True)]
        assert len(endpoint.requests) == 2

        process = sandboxed.start(*run, "--out", "second.jsonl", endpoint=endpoint)
        wait_until(pids)
        cluster.scheduler.kill()
        stopped = finish(process, 3)
        assert f"lost the scheduler at {cluster.address}" in stopped.stdout + stopped.stderr
        assert "distributed" not in stopped.stderr
        wait_until(lambda: not pids())
        sandboxed.write("tasks/held/verify.sh", "grep -q 42 app.py\n")
        resume = ("run", "--resume", "second.jsonl")
        assert "no Dask scheduler" in sandboxed.scar(*resume, endpoint=endpoint, status=2).stderr
        sandboxed.scar(*resume, "--cluster", "none", endpoint=endpoint)
        assert [row["passed"] for row in sandboxed.rows("second.jsonl")] == [None, True]
        assert len(endpoint.requests) == 3


def test_without_the_extra_it_says_what_to_install_before_any_model_call(space, tmp_path):
    space.case()
    env = starting_with(tmp_path / "site", "import sys\nsys.modules['distributed'] = None\n")
    with Endpoint(FIX) as endpoint:
        done = space.scar("run", "-m", "m", "--cluster", "127.0.0.1:1", endpoint=endpoint, env=env, status=2)
    assert "install scar with its `cluster` extra" in done.stderr
    assert not endpoint.requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_goes_by_dasks_own_configuration(sandboxed, tmp_path):
    def configuration(name):
        key, certificate = tmp_path / f"{name}.key", tmp_path / f"{name}.pem"
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=scar"
        subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
        values = {"CA_FILE": certificate}
        for role in ("SCHEDULER", "WORKER", "CLIENT"):
            values |= {f"{role}__KEY": key, f"{role}__CERT": certificate}
        return {f"DASK_DISTRIBUTED__COMM__TLS__{setting}": str(path) for setting, path in values.items()}

    sandboxed.case()
    ours = configuration("ours")
    with Cluster(tmp_path / "cluster", "--protocol", "tls", env=ours) as cluster:
        run = ("run", "-m", "reference", "--cluster", cluster.with_workers(1).address)
        assert cluster.address.startswith("tls://")
        sandboxed.scar(*run, env=ours)
        assert "no certificate is configured" in sandboxed.scar(*run, status=2, process=True).stderr
        assert "TLS failed" in sandboxed.scar(*run, env=configuration("strangers"), status=2).stderr
    assert [row["passed"] for row in sandboxed.rows()] == [True]


def test_doctor_tries_the_cluster_that_a_run_would_use(sandboxed, cluster):
    sandboxed.write("scar.toml", f'[run]\ncluster = "{cluster.address}"\n')
    found = {tuple(line.split()[:2]) for line in sandboxed.scar("doctor").stdout.splitlines()}
    assert {("ok", "cluster"), ("ok", "network")} <= found
    assert "fail  cluster" in sandboxed.scar("doctor", "--cluster", "no address", status=1).stdout
    assert "ok    sandbox" in sandboxed.scar("doctor", "--cluster", "none").stdout
