"""What only the Docker back end does: warm containers, sweeping, odd images and remote engines."""

import io
import json
import secrets
import shutil
import ssl
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import docker
import pytest

from runner.errors import SandboxFault
from runner.limits import MIB
from runner.sandbox.docker import settings as container_settings
from runner.sandbox.docker.engine import connect, location
from runner.sandbox.docker.images import Image
from runner.sandbox.sandbox import Job, Spec
from runner.tree import File
from tests.support.engine_relay import EngineRelay
from tests.support.sandboxes import containers_of, eventually, new_run_id, opened, python, shell, sleeper

pytestmark = pytest.mark.docker


@pytest.fixture
def client():
    with closing(connect()) as client:
        yield client


@pytest.fixture
def run():
    return new_run_id()


def warm_one(sandbox, run):
    sandbox.prepare(Spec())
    sandbox.expect(Spec())
    eventually(lambda: [*containers_of(run).values()] == ["running"])
    return next(iter(containers_of(run)))


def test_a_hinted_job_uses_the_warm_container_which_then_goes(run):
    with opened("docker", run=run) as sandbox:
        warm = warm_one(sandbox, run)
        assert warm in sandbox.run(Job(("cat", "/proc/self/mountinfo"))).log
        eventually(lambda: not containers_of(run))


@pytest.fixture
def without_cgroups(monkeypatch):
    """The engine says what a rootless one does, whose containers see the host's counters in place of their own."""
    real = docker.APIClient.info
    monkeypatch.setattr(docker.APIClient, "info", lambda engine: real(engine) | {"CgroupDriver": "none"})
    with opened("docker") as sandbox:
        yield sandbox


def test_without_cgroups_no_kill_is_put_down_to_the_job(without_cgroups):
    hog = "python3 -c 'kept = bytes(1) * 400_000_000'; exit 1"
    outcome = without_cgroups.run(shell(hog, spec=Spec(memory=128 * MIB)))
    assert (outcome.exit_code, outcome.out_of_memory) == (1, False)


@pytest.mark.parametrize("endless", ["while :; do :; done", "while :; do (/bin/true &); done"])
def test_without_cgroups_a_job_is_timed_by_the_cpu_time_of_its_processes(without_cgroups, endless):
    outcome = without_cgroups.run(shell(endless, timeout=0.5))
    assert outcome.timed_out and outcome.ms >= 500


def test_a_warm_container_that_died_is_replaced(run, client):
    with opened("docker", run=run) as sandbox:
        client.kill(warm_one(sandbox, run))
        eventually(lambda: not containers_of(run))
        assert sandbox.run(shell("echo ok")).log == "ok\n"


def test_a_container_that_hears_nothing_ends_by_itself(run, monkeypatch, client):
    monkeypatch.setattr("runner.sandbox.docker.container.IDLE_SECONDS", 1)
    with opened("docker", run=run) as sandbox:
        sandbox.prepare(Spec())
        ends = client.events(filters={"label": f"scar.run={run}", "event": "die"})
        with ThreadPoolExecutor() as threads, closing(ends):
            sandbox.expect(Spec())
            threads.submit(next, ends).result(60)
        assert sandbox.run(shell("sleep 1.5; echo ok")).log == "ok\n"


def test_the_engine_is_told_the_limits_and_to_mount_nothing(run, client):
    with opened("docker", run=run) as sandbox:
        facts = client.inspect_container(warm_one(sandbox, run))
    host = facts["HostConfig"]
    assert (facts["Mounts"], host["NetworkMode"], host["LogConfig"]["Type"]) == ([], "none", "none")
    assert host["Memory"] == host["MemorySwap"] == Spec().memory
    assert 0 < host["NanoCpus"] <= 2e9


def test_proxy_settings_of_the_docker_command_stay_outside(docker_sandbox, monkeypatch, tmp_path):
    docker_sandbox.prepare(Spec())
    monkeypatch.setenv("DOCKER_HOST", location())
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    (tmp_path / "config.json").write_text(
        json.dumps({"proxies": {"default": {"httpProxy": "http://me:pw@proxy.test"}}})
    )
    with opened("docker") as sandbox:
        assert "proxy" not in sandbox.run(Job(("env",))).log.lower()


def test_a_limit_that_the_engine_drops_is_reported_once(monkeypatch):
    create = docker.APIClient.create_container_from_config
    dropped = {"Warnings": ["Your kernel does not support memory limit capabilities. Limitation discarded."]}
    monkeypatch.setattr(docker.APIClient, "create_container_from_config", lambda *each: create(*each) | dropped)
    said = []
    with opened("docker", say=said.append) as sandbox:
        sandbox.run(Job(("true",))), sandbox.run(Job(("true",)))
    assert len([line for line in said if "Limitation discarded" in line]) == 1


def test_opening_sweeps_that_runs_containers_and_no_other(run, client):
    other, said = new_run_id(), []
    with opened("docker", run=other) as live:
        warm = warm_one(live, other)
        client.create_container(client.inspect_container(warm)["Image"], ["true"], labels={"scar.run": run})
        with opened("docker", run=run, say=said.append):
            assert not containers_of(run)
        assert containers_of(other) == {warm: "running"}
    assert "removed 1 container that this run left behind" in said


def test_closing_removes_a_container_that_does_not_end_by_itself(run, client):
    with opened("docker", run=run) as sandbox:
        client.pause(warm_one(sandbox, run))
    assert not containers_of(run)


def test_a_container_killed_from_outside_is_a_fault_and_not_a_crash(run, client):
    job, pids = sleeper()
    with ThreadPoolExecutor() as threads, opened("docker", run=run) as sandbox:
        call = threads.submit(sandbox.run, job)
        eventually(pids)
        client.kill(*containers_of(run))
        with pytest.raises(SandboxFault, match="ended before its job did") as raised:
            call.result()
        assert not raised.value.fatal


def test_a_job_that_leaves_even_the_supervisor_no_memory_is_out_of_memory(docker_sandbox):
    script = "echo 0 >/proc/self/oom_score_adj; for f in /tmp /dev/shm $HOME; do cat /dev/zero >$f/x; done; sleep 30"
    outcome = docker_sandbox.run(shell(script, spec=Spec(memory=32 * MIB)))
    assert outcome.out_of_memory
    assert not outcome.timed_out


def test_a_supervisor_that_dies_after_a_memory_kill_is_out_of_memory(run, client):
    job, pids = sleeper()
    script = f"python3 -c 'bytes(1) * 400_000_000'; sleep 1; exec {' '.join(job.command)}"
    with ThreadPoolExecutor() as threads, opened("docker", run=run) as sandbox:
        call = threads.submit(sandbox.run, shell(script, spec=Spec(memory=64 * MIB)))
        eventually(pids)
        client.kill(*containers_of(run))
        assert (call.result().exit_code, call.result().out_of_memory) == (137, True)


def test_the_supervisor_reads_the_counters_of_cgroup_v2(monkeypatch):
    """Whichever version this engine has. The job sleeps nowhere, yet by these counters it gets no CPU at all."""
    monkeypatch.setattr("runner.sandbox.docker.sandbox.cgroup_folder", lambda _: "/case")
    counters = {
        "cpu.stat": File(b"usage_usec 1234\nuser_usec 1000\nsystem_usec 234\n"),
        "memory.events": File(b"low 0\nhigh 0\nmax 0\noom 0\noom_kill 2\noom_group_kill 0\n"),
    }
    code = "import time\nend = time.time() + 2.5\nwhile time.time() < end: pass"
    with opened("docker") as sandbox:
        outcome = sandbox.run(python(code, fixed=counters, timeout=1))
    assert (outcome.exit_code, outcome.out_of_memory) == (0, True)


def test_the_job_cannot_reach_its_supervisor(docker_sandbox):
    outcome = docker_sandbox.run(shell("echo scar exit 0 0 >/proc/1/fd/2; cat /proc/1/fd/0; kill 1; exit 9"))
    assert (outcome.exit_code, outcome.log.count("Permission denied")) == (9, 2)


@contextmanager
def busybox_image(client, *, without=(), changes=()):
    """An image like Alpine's, made from this machine's static BusyBox."""
    program = shutil.which("busybox")
    if not program or b"ld-linux" in Path(program).read_bytes()[:4096]:
        pytest.skip("needs a static BusyBox (Debian's busybox-static)")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        tar.add(Path(program).resolve(), "bin/busybox")
        for name in {"sh", "su", "setpriv", "tar", "head", "sleep", "chmod", "true", "id", "cat"} - set(without):
            link = tarfile.TarInfo(f"bin/{name}")
            link.type, link.linkname = tarfile.SYMTYPE, "busybox"
            tar.addfile(link)
        users = b"root:x:0:0::/:/bin/sh\n" + (
            b"" if "nobody" in without else b"nobody:x:65534:65534::/:/sbin/nologin\n"
        )
        for name, data in {"etc/passwd": users, "etc/group": b"nobody:x:65534:\n"}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    name = f"scar-test-{secrets.token_hex(4)}"
    client.import_image_from_data(archive.getvalue(), repository=name, changes=["ENV PATH=/bin", *changes])
    try:
        yield Spec(image=name)
    finally:
        client.remove_image(name, force=True)


def test_a_busybox_image_with_its_own_entry_point_user_and_volume_keeps_the_promises(client):
    changes = ['ENTRYPOINT ["false"]', 'CMD ["x"]', "USER 1000", "VOLUME /data", "ENV OWN=kept", "WORKDIR /nowhere"]
    script = """
        echo $(id -u) $OWN $HOME $USER $(grep CapEff /proc/self/status) >/dev/stderr
        grep -c ' /data tmpfs' /proc/mounts; grep -c '127.0.0.1.*localhost' /etc/hosts
        touch starter/* starter/new && ! touch fixed 2>/dev/null && cat starter/link && exit 7
    """
    long = "é" * 100
    files = {"fixed": {"fixed": File(b"")}, "starter": {long: File(b"read\n"), "link": File(long.encode(), link=True)}}
    with busybox_image(client, changes=changes) as spec, opened("docker") as sandbox:
        sandbox.prepare(spec)
        outcome = sandbox.run(shell(script, spec=spec, **files))
        assert outcome.log == "65534 kept /home/scar nobody CapEff: 0000000000000000\n1\n1\nread\n"
        assert outcome.exit_code == 7
        assert sandbox.run(shell("while :; do :; done", spec=spec, timeout=0.3)).timed_out


@pytest.mark.parametrize("missing", ["sh", "nobody"])
def test_an_image_that_cannot_run_jobs_is_refused_before_any_job(client, run, missing):
    with busybox_image(client, without=[missing]) as spec, opened("docker", run=run) as sandbox:
        with pytest.raises(SandboxFault, match=f"{spec.image} cannot be used: .*{missing}") as raised:
            sandbox.prepare(spec)
        assert not raised.value.fatal
        eventually(lambda: not containers_of(run))


@pytest.fixture
def engine_socket(docker_sandbox):
    docker_sandbox.prepare(Spec())
    if not location().startswith("unix://"):
        pytest.skip("needs an engine on this machine")
    return location().removeprefix("unix://")


def tls_for_loopback(folder):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    command = ["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    shutil.copy(folder / "cert.pem", folder / "ca.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


@pytest.mark.parametrize("tls", [False, True], ids=["tcp", "tls"])
def test_a_remote_engine_runs_jobs_and_ends_them(engine_socket, monkeypatch, tmp_path, run, tls):
    data = secrets.token_hex(400_000)
    with closing(EngineRelay(engine_socket, tls_for_loopback(tmp_path) if tls else None)) as relay:
        monkeypatch.setenv("DOCKER_HOST", relay.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        if tls:
            monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
            monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
            monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
            monkeypatch.delenv("CURL_CA_BUNDLE", raising=False)
        with opened("docker", run=run) as sandbox:
            assert sandbox.run(shell("sleep 0.5; cat data", fixed={"data": File(data.encode())})).log == data
            assert sandbox.run(python("while True: pass", timeout=0.3)).timed_out
        assert not containers_of(run)


def test_an_engine_that_goes_away_is_a_fatal_fault_and_its_containers_end(engine_socket, monkeypatch, run):
    job, pids = sleeper()
    with closing(EngineRelay(engine_socket)) as relay, monkeypatch.context() as patch:
        patch.setenv("DOCKER_HOST", relay.url)
        patch.setenv("NO_PROXY", "127.0.0.1")
        with ThreadPoolExecutor() as threads, opened("docker", run=run) as sandbox:
            call = threads.submit(sandbox.run, job)
            eventually(pids)
            relay.close()
            for fault in (call.exception(), threads.submit(sandbox.run, job).exception()):
                assert isinstance(fault, SandboxFault)
                assert fault.fatal
                assert "--resume" in str(fault)
    eventually(lambda: not containers_of(run))


@pytest.mark.parametrize("resolves_localhost", [False, True])
def test_only_a_case_that_may_use_the_network_is_given_one(resolves_localhost):
    template = container_settings.Template(Image("id", "name@id", resolves_localhost), volumes=())

    def network(spec):
        settings = container_settings.container_settings(spec, template, {}, run="x")
        return settings["HostConfig"]["NetworkMode"], settings["NetworkDisabled"]

    assert network(Spec()) == ("none", resolves_localhost)
    assert network(Spec(network=True)) == ("default", False)
