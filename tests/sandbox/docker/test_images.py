import functools
import platform
import secrets
import shutil
import socket
import ssl
import subprocess
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from docker.errors import APIError

from runner.errors import SandboxFault
from runner.sandbox.docker import build_context, buildkit, images
from runner.sandbox.docker.engine import connect, location
from runner.sandbox.docker.images import ensure_image, find_image
from runner.sandbox.docker.inventory import ImageState, inventory, remove, short_tags
from runner.sandbox.sandbox import Build, Job, Spec
from runner.tree import File

pytestmark = pytest.mark.docker
needs_buildx = pytest.mark.skipif(not buildkit.buildx(), reason="buildx is not installed")


@pytest.fixture
def client():
    with connect() as client:
        yield client


@pytest.fixture
def build(client):
    """Makes a Build that no other test has, and removes its image afterwards."""
    made = []

    def make(dockerfile, **files):
        context = {name: File(data) for name, data in files.items()}
        made.append(Build.of({**context, "Dockerfile": File(f"{dockerfile}\n# {secrets.token_hex(8)}\n".encode())}))
        return made[-1]

    yield make
    for facts in client.images("scar-case"):
        for tag in facts["RepoTags"] or ():
            if any(each.digest[:12] in tag for each in made):
                with suppress(APIError):
                    client.remove_image(tag)


@contextmanager
def imported(client, name):
    """An image of one small file. Gives its layers."""
    client.import_image_from_data(build_context.as_tar({"data": File(name.encode())}).read(), *name.split(":"))
    try:
        yield client.inspect_image(name)["RootFS"]["Layers"]
    finally:
        client.remove_image(name)


def tiny(build):
    return build("FROM scratch\nCOPY data /data", data=secrets.token_bytes(8))


def test_the_default_image_costs_one_call_once_it_is_there(client):
    ensure_image(client, None, print)
    calls, said = [], []
    client.hooks["response"].append(lambda response, **_: calls.append(response.url))
    image = ensure_image(client, None, said.append)
    assert (len(calls), said) == (1, [])
    assert image.label == f"{images.default_tag()}@{image.id[:19]}"
    assert image.resolves_localhost
    assert ensure_image(client, "scar-default", print) == image


def test_the_default_image_has_what_cases_are_promised(docker_sandbox):
    script = """
        set -e
        for tool in python python3 pip pytest git patch setpriv tar; do command -v $tool; done
        test ~nobody = "$HOME"
        test -d /usr/share/man/man1  # Or no Java can be installed on it.
        python -c 'import ensurepip, socket; socket.gethostbyname("localhost")'
        python -c 'import zoneinfo; zoneinfo.ZoneInfo("US/Eastern")'
        python -v -c 'import unittest, pytest' 2>&1 | grep 'code object from' >/tmp/loaded
        test -s /tmp/loaded && ! grep -v '[.]pyc' /tmp/loaded
    """
    outcome = docker_sandbox.run(Job(("bash", "-c", script)))
    assert outcome.exit_code == 0, outcome.log


def test_a_cases_image_is_built_again_when_the_default_dockerfile_changes(client, build, tmp_path, monkeypatch):
    monkeypatch.setattr(images, "bundled", lambda name: tmp_path / name)
    case, made = build("FROM scar-default"), []
    for _ in range(2):
        (tmp_path / "Dockerfile").write_text(f"# {secrets.token_hex(8)}\n")
        assert find_image(client, None) is None
        # A stand-in under the new tag, since a real build takes minutes.
        with imported(client, images.default_tag()) as layers:
            assert find_image(client, case) is None
            made.append(ensure_image(client, case, print))
            assert client.inspect_image(made[-1].id)["RootFS"]["Layers"][:1] == layers
            assert not made[-1].resolves_localhost
            client.remove_image(made[-1].name)
    assert made[0].name != made[1].name


def test_a_build_is_made_once_and_again_when_its_context_changes(client, build):
    first, said = tiny(build), []
    assert find_image(client, first) is None
    image = ensure_image(client, first, said.append)
    assert said == [f"Building a case's image, {image.name}.", "  FROM scratch", "  COPY data /data"]
    assert ensure_image(client, first, pytest.fail) == image == find_image(client, first)
    assert ensure_image(client, tiny(build), print).id != image.id


def test_two_that_want_one_image_at_once_build_it_once(build):
    wanted, said = tiny(build), []

    def ensure(_):
        with connect() as client:
            return ensure_image(client, wanted, said.append)

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(ensure, range(3)))) == 1
    assert sum(line.startswith("Building") for line in said) == 1


@pytest.mark.parametrize("copy", ["COPY", pytest.param("COPY --chmod=644", marks=needs_buildx)])
def test_a_rebuild_leaves_the_old_image_to_be_pruned(client, build, copy):
    wanted = build(f"FROM scratch\n{copy} data /data", data=secrets.token_bytes(8))
    old = ensure_image(client, wanted, print)
    new = ensure_image(client, wanted, print, rebuild=True)

    def listed():
        return [entry for entry in inventory(client, {wanted: ["a"]}) if entry.name.startswith(new.name)]

    ready, outdated = listed()
    assert (ready.state, ready.id, ready.cases) == (ImageState.READY, new.id[7:19], ("a",))
    assert (outdated.state, outdated.id) == (ImageState.OUTDATED, old.id[7:19])
    remove(client, outdated)
    assert listed() == [ready]


def test_a_rebuild_that_is_cut_short_leaves_the_image_with_its_one_name(client, build):
    wanted = tiny(build)
    image = ensure_image(client, wanted, print)

    def interrupt(line):
        if "COPY" in line:
            raise KeyboardInterrupt

    unfinishable = Build(wanted.digest, {**wanted.context, "Dockerfile": File(b"FROM scratch\nCOPY absent /absent\n")})
    with pytest.raises(KeyboardInterrupt):
        ensure_image(client, unfinishable, interrupt, rebuild=True)
    assert short_tags(client.inspect_image(image.id)) == [image.name]


@pytest.mark.parametrize(
    ("dockerfile", "words"),
    [
        (
            "FROM scar-default\nRUN seq 500; echo ERROR: no such $((6 * 7)); seq 9; exit 3",
            r"`RUN seq 500.*` exited with 3: ERROR: no such 42$",
        ),
        ("FROM scratch\nCOPY solution.patch /", r"`COPY solution.patch /`: .*solution.patch"),
        ("FROM scratch\n\nRNU true", r"line 3: unknown instruction: RNU"),
    ],
)
def test_a_failed_build_says_why_and_leaves_no_image(client, build, dockerfile, words):
    wanted = build(dockerfile)
    with pytest.raises(SandboxFault, match=words) as caught:
        ensure_image(client, wanted, print)
    assert not caught.value.fatal
    assert find_image(client, wanted) is None


def test_the_arguments_that_podman_lists_after_an_error_are_left_out(client, build, monkeypatch):
    error = 'Unknown instruction: "RNU" &imagebuilder.Step{Env:[]string{"http_proxy=http://me:secret@proxy.test"}}'
    monkeypatch.setattr(client, "build", lambda **_: iter([{"errorDetail": {"message": error}}]))
    with pytest.raises(SandboxFault, match=r'Unknown instruction: "RNU"$'):
        ensure_image(client, build("FROM scratch\nRNU true"), print)


def test_an_interrupted_build_leaves_no_image_and_no_container(client, build):
    mark = secrets.token_hex(8)
    wanted = build(f"FROM scar-default\nRUN : {mark}; for n in $(seq 300); do echo tick; sleep 1; done")

    def running():
        return [each for each in client.containers(all=True) if mark in each["Command"]]

    def say(line):
        if line.strip() == "tick":
            assert running()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ensure_image(client, wanted, say)
    deadline = time.monotonic() + 60
    while running() and time.monotonic() < deadline:
        time.sleep(0.2)
    assert not running()
    assert find_image(client, wanted) is None


def test_a_named_image_that_is_there_is_not_pulled(client):
    name = f"scar-test:{secrets.token_hex(6)}"
    with imported(client, name):
        image = ensure_image(client, name, pytest.fail)
    assert (image.name, image.resolves_localhost) == (name, False)


def test_a_named_image_that_cannot_be_pulled_is_named_with_its_mend(client):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        name = f"127.0.0.1:{closed.getsockname()[1]}/absent:1"
        with pytest.raises(SandboxFault, match=f'"{name}" is not on this engine and cannot be pulled: .*case.toml'):
            ensure_image(client, name, print)


@pytest.fixture
def private_index(tmp_path, monkeypatch):
    """A package index on the loopback, under a certificate that only this host trusts. It has the package `tiny`."""
    if not shutil.which("openssl") or not location().startswith("unix://") or platform.system() != "Linux":
        pytest.skip("needs openssl, and an engine that shares this host's loopback")
    key, certificate = tmp_path / "key.pem", tmp_path / "ca.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=index -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    (tmp_path / "index/tiny").mkdir(parents=True)
    with zipfile.ZipFile(tmp_path / "index/tiny/tiny-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("tiny.py", "print('tiny is here')")
        wheel.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        wheel.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("tiny-1.dist-info/RECORD", "")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path / "index")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        monkeypatch.setenv("PIP_INDEX_URL", f"https://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
        yield
        server.shutdown()


def test_pip_works_in_a_build_behind_a_private_authority_which_no_job_then_hears_of(
    build, docker_sandbox, private_index
):
    spec = Spec(build("FROM scar-default\nRUN pip install tiny"))
    outcome = docker_sandbox.run(Job(("sh", "-c", "python -m tiny; env"), spec))
    assert "tiny is here" in outcome.log
    assert not any(word in outcome.log for word in ("PIP_", "SSL_", "no_proxy", "SCAR_BUILD"))


def test_a_build_needs_no_credential_helper(client, build, tmp_path, monkeypatch):
    (tmp_path / "config.json").write_text('{"credsStore": "absent", "credHelpers": {"other.invalid": "absent"}}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    with connect() as configured:
        assert ensure_image(configured, tiny(build), print)


def test_a_dockerignore_is_not_passed_over_in_silence(client, build):
    said = []
    ensure_image(client, build("FROM scratch\nCOPY data /data", data=b"x", **{".dockerignore": b"data"}), said.append)
    assert any("does not read .dockerignore" in line for line in said)


def test_a_volume_with_a_relative_path_is_a_folder_in_memory_too(build, docker_sandbox):
    job = Job(("stat", "-fc", "%T", "/data"), Spec(build("FROM scar-default\nVOLUME data")))
    assert docker_sandbox.run(job).log == "tmpfs\n"


def test_a_build_knows_its_architecture(client, build, docker_sandbox):
    wanted = build("FROM scar-default\nARG TARGETARCH\nRUN echo $TARGETARCH >/arch")
    assert docker_sandbox.run(Job(("cat", "/arch"), Spec(wanted))).log.strip() == client.version()["Arch"]


@pytest.mark.parametrize("lines", ["RUN <<EOF\nENV A=1\nEOF", "RUN --mount=type=tmpfs,target=/a true"])
def test_without_buildkit_a_dockerfile_that_needs_it_is_refused(client, build, monkeypatch, lines):
    monkeypatch.setattr(buildkit, "buildx", lambda: None)
    with pytest.raises(SandboxFault, match=r"it uses (a heredoc|`RUN --mount`), which needs BuildKit; install"):
        ensure_image(client, build(f"FROM scar-default\n{lines}"), print)


@needs_buildx
def test_buildkit_builds_on_the_default_image_and_says_why_it_cannot(client, build, docker_sandbox):
    wanted = build("FROM scar-default\nRUN --mount=target=/context cp /context/data /data", data=b"mounted")
    assert docker_sandbox.run(Job(("cat", "/data"), Spec(wanted))).log == "mounted"
    step = "RUN --mount=target=/a seq 2 | xargs -n1 echo ERROR: cause; seq 50; exit 3"
    with pytest.raises(SandboxFault) as fault:
        ensure_image(client, build(f"FROM scar-default\n{step}"), print)
    assert str(fault.value).endswith(f": `{step}` exited with 3: ERROR: cause 1 | ERROR: cause 2")


@needs_buildx
def test_buildkit_names_the_line_of_the_users_own_dockerfile(client, build, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://index.invalid")
    with pytest.raises(SandboxFault, match="line 3: unknown instruction"):
        ensure_image(client, build("FROM scar-default\nRUN --mount=target=/a true\nMISSPELT x"), print)
