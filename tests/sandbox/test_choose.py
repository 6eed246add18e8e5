import socket
import subprocess
import sys

import pytest

from runner.errors import InputError, SandboxFault
from tests.support.sandboxes import opened


@pytest.fixture
def no_engine(monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{not_listening.getsockname()[1]}")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield


@pytest.mark.docker
def test_auto_is_docker_where_an_engine_answers():
    with opened("auto") as sandbox:
        assert sandbox.name == "docker"


@pytest.mark.bwrap
def test_auto_is_bubblewrap_where_none_does_and_says_so(no_engine):
    said = []
    with opened("auto", say=said.append) as sandbox:
        assert sandbox.name == "bwrap"
    assert said[0].startswith("Using bubblewrap instead of Docker: no Docker engine at ")


def test_docker_by_name_never_falls_back(no_engine):
    with pytest.raises(SandboxFault, match="no Docker engine") as raised:
        opened("docker")
    assert raised.value.fatal


@pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")
def test_with_neither_one_line_gives_both_mends(no_engine, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    said = []
    with pytest.raises(SandboxFault, match=r"\Ano Docker engine.*start Docker.*apt-get install bubblewrap.*\Z"):
        opened("auto", say=said.append)
    assert not said


def test_there_is_no_unsandboxed_choice():
    with pytest.raises(InputError, match="auto, docker, bwrap"):
        opened("none")


@pytest.mark.bwrap
def test_bubblewrap_does_not_load_the_docker_library():
    code = "import sys, runner.sandbox.choose as c; c.open_sandbox('bwrap', run='x', say=len); print(*sys.modules)"
    assert "docker" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
