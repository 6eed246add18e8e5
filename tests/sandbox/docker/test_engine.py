import gc
import hashlib
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import warnings
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import requests

from runner.errors import SandboxFault
from runner.sandbox.docker import engine
from runner.sandbox.docker.settings import missing_limits


@pytest.fixture
def folder(monkeypatch):
    """Stands for ~/.docker. Short, since a socket's path is limited."""
    with tempfile.TemporaryDirectory() as name:
        for variable in ("DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
            monkeypatch.delenv(variable, raising=False)
        monkeypatch.setenv("DOCKER_HOST", f"unix://{name}/docker.sock")
        monkeypatch.setenv("DOCKER_CONFIG", name)
        monkeypatch.setattr(engine, "_versions", {})
        Path(name, "config.json").write_text("{}")
        yield Path(name)


@pytest.fixture
def server():
    with serving() as server:
        yield server


@contextmanager
def serving(tls=None):
    """Answers every GET with `server.body`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.paths.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(self.server.body)))
            self.end_headers()
            self.wfile.write(self.server.body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.paths, server.body = [], b'{"ApiVersion": "1.43"}'
        server.url = f"tcp://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def write_context(folder, name, text):
    meta = folder / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
    meta.parent.mkdir(parents=True)
    meta.write_text(text)


def refusal():
    with pytest.raises(SandboxFault) as caught:
        engine.connect()
    assert caught.value.fatal
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_missing_socket_is_named_with_its_mend(folder):
    assert refusal() == (
        f"no Docker engine at unix://{folder}/docker.sock: there is no such socket; "
        "start Docker, or point DOCKER_HOST at an engine"
    )


def test_a_socket_left_by_a_stopped_engine_says_that_nothing_listens(folder):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(folder / "docker.sock"))
    assert "nothing is listening" in refusal()


def test_a_socket_that_is_not_ours_to_use_names_the_docker_group(folder):
    user = os.geteuid()
    with socket.create_server(str(folder / "docker.sock"), family=socket.AF_UNIX):
        (folder / "docker.sock").chmod(0)
        folder.chmod(0o755)
        os.seteuid(user or 65534)
        try:
            message = refusal()
        finally:
            os.seteuid(user)
    assert "permission denied; run `sudo usermod -aG docker $USER`" in message


def test_an_engine_that_hangs_is_given_up_on(folder, monkeypatch):
    monkeypatch.setattr(engine, "FIRST_ANSWER_SECONDS", 0.2)
    with socket.create_server(str(folder / "docker.sock"), family=socket.AF_UNIX):
        assert "no answer in time" in refusal()


@pytest.mark.parametrize("body", [b"<html>It works</html>", b"{}", b"[]"])
def test_some_other_server_is_not_taken_for_an_engine(folder, server, monkeypatch, body):
    server.body = body
    monkeypatch.setenv("DOCKER_HOST", server.url)
    assert "what answers there is not Docker" in refusal()


@pytest.mark.parametrize("host", ["ftp://127.0.0.1", "tcp://127.0.0.1:port", "tcp://["])
def test_a_malformed_address_is_one_line(folder, monkeypatch, host):
    monkeypatch.setenv("DOCKER_HOST", host)
    assert refusal().startswith(f"no Docker engine at {host}: ")


def test_missing_tls_files_are_named(folder, monkeypatch):
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(folder))
    assert "ca.pem, cert.pem and key.pem" in refusal()


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_engines_own_authority_is_trusted_whatever_requests_is_told(folder, monkeypatch):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=engine -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", "key.pem", "-out", "ca.pem"], cwd=folder, capture_output=True)
    shutil.copy(folder / "ca.pem", folder / "cert.pem")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(folder))
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", requests.utils.DEFAULT_CA_BUNDLE_PATH)
    with serving(context) as server:
        monkeypatch.setenv("DOCKER_HOST", server.url)
        with engine.connect() as client:
            assert client.api_version == "1.43"


def test_the_current_context_is_followed(folder, server, monkeypatch):
    meta = {"Name": "far", "Metadata": {}, "Endpoints": {"docker": {"Host": server.url, "SkipTLSVerify": False}}}
    write_context(folder, "far", json.dumps(meta))
    (folder / "config.json").write_text('{"currentContext": "far"}')
    monkeypatch.delenv("DOCKER_HOST")
    assert engine.location() == server.url
    with engine.connect() as client:
        assert client.api_version == "1.43"


def test_docker_host_beats_a_context(folder, monkeypatch):
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    assert engine.location() == f"unix://{folder}/docker.sock"


@pytest.mark.parametrize(("text", "words"), [(None, "does not exist"), ("{broken", "cannot be read")])
def test_a_bad_context_is_an_error_and_not_the_local_engine(folder, monkeypatch, text, words):
    if text:
        write_context(folder, "far", text)
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setenv("DOCKER_CONTEXT", "far")
    with pytest.raises(SandboxFault, match=f'context "far" {words}'):
        engine.location()


def test_only_the_first_client_asks_for_the_version(folder, server, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", server.url)
    with engine.connect() as first, engine.connect() as second:
        assert first is not second
        assert second.api_version == "1.43"
    assert server.paths == ["/version"]


def test_an_engine_that_goes_away_is_a_fatal_fault(folder, server, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", server.url)
    with engine.connect() as client:
        server.shutdown()
        server.server_close()
        with pytest.raises(SandboxFault, match="cannot ping: lost the Docker engine") as caught, engine.asking("ping"):
            client.ping()
    assert caught.value.fatal


def test_a_unix_connection_that_fails_leaks_no_socket(folder):
    engine._versions[engine.location()] = "1.43"
    gc.collect()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        with engine.connect() as client, pytest.raises(requests.ConnectionError):
            client.ping()
        gc.collect()
    assert [str(each.message) for each in caught] == []


def test_podmans_socket_is_found_only_where_docker_has_none(folder, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(folder))
    monkeypatch.setattr(engine, "_DOCKER_SOCKET", str(folder / "docker.sock"))
    (folder / "podman").mkdir()
    (folder / "podman/podman.sock").touch()
    assert engine.location() == f"unix://{folder}/podman/podman.sock"
    (folder / "docker.sock").touch()
    assert "podman" not in engine.location()


@pytest.mark.parametrize(("part", "name"), [("Podman Engine", "Podman"), ("Engine", "Docker")])
def test_an_engine_is_called_by_its_name(part, name):
    assert engine.product({"Components": [{"Name": part}, {"Name": "runc"}]}) == name


@pytest.mark.parametrize(
    ("facts", "missing"),
    [
        ({}, []),
        ({"PidsLimit": False}, ["processes"]),
        ({"CgroupDriver": "none"}, ["CPU", "memory", "processes"]),
        ({"SecurityOptions": ["name=rootless"], "CgroupVersion": "1"}, ["CPU", "memory", "processes"]),
        ({"SecurityOptions": ["name=rootless"], "CgroupVersion": "2"}, []),
        ({"SecurityOptions": None, "CgroupVersion": "1"}, []),
    ],
)
def test_the_limits_that_an_engine_drops_are_known_from_its_info(facts, missing):
    assert missing_limits({"CpuCfsQuota": True, "MemoryLimit": True, "PidsLimit": True, **facts}) == missing
