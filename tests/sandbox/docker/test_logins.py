import json
import os

import pytest

from runner.errors import SandboxFault
from runner.sandbox.docker.engine import connect
from runner.sandbox.docker.logins import login_for, logins_for

GOOD = """echo '{"Username": "me", "Secret": "pass"}'"""
EXPIRED = 'touch "$0.asked"; echo token expired; exit 1'


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    for name, script in {"good": GOOD, "expired": EXPIRED, "odd": "echo []"}.items():
        helper = tmp_path / f"docker-credential-{name}"
        helper.write_text(f"#!/bin/sh\n{script}\n")
        helper.chmod(0o755)
    return lambda **config: (tmp_path / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("helper", "words"),
    [("absent", "-absent is not installed"), ("expired", "token expired"), ("odd", "no login for docker.io")],
)
def test_a_helper_that_fails_is_mentioned_and_done_without(configure, helper, words):
    configure(credsStore=helper)
    said = []
    assert login_for("docker.io", said.append) == {}
    assert words in said[0]


def test_only_the_registries_that_a_dockerfile_names_are_asked_for(configure, tmp_path):
    configure(credHelpers={"ours.invalid": "good", "other.invalid": "expired"})
    sent = logins_for("FROM ours.invalid/base", pytest.fail).get_all_credentials()
    assert sent["ours.invalid"]["Password"] == "pass"
    assert not (tmp_path / "docker-credential-expired.asked").exists()


def test_a_login_that_cannot_be_read_is_blamed_on_its_file_and_not_on_the_engine(configure, tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")
    configure(auths={"ours.invalid": {"auth": "Zm9v"}})
    with pytest.raises(SandboxFault, match=r"config\.json: a login in it cannot be read"):
        connect()
