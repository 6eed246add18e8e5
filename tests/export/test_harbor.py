"""Exported tasks: their files, their verifier in a real container, and the real Harbor where it is on PATH."""

import json
import os
import shutil
import subprocess
import tomllib

import pytest

from runner.cases.folder import Folder
from runner.export.dockerfile import dockerfile_for
from runner.sandbox.docker.engine import connect
from runner.sandbox.docker.images import ensure_image
from tests.support.workspace import FIX

REPAIR = "sed -i s/41/42/ app.py"
TEST = "from app import answer\ndef test_it():\n    assert answer() == 42\n"


def shell_case(script, **more):
    return {"check.py": None, "verify.sh": script, **more}


def export(space, *flags, **options):
    return space.scar("export", "--format", "harbor", "--out", "out", *flags, **options)


@pytest.fixture(scope="module")
def default_image():
    with connect() as client:
        return ensure_image(client, None, print).name


def test_the_agent_gets_nothing_that_judges(space):
    files = {"hidden/test_it.py": TEST, "data.txt": "x", "setup.sh": "true", "case.toml": 'memory = "256m"'}
    space.case("an answer", files)
    space.write("failures.jsonl", '{"id": "json-one", "prompt": "Go.", "requires": ["a"]}\n')
    assert "json-one" in export(space).stderr
    (task,) = (space.root / "out").iterdir()
    assert set(Folder.read(task / "environment").files) == {"Dockerfile", "starter/app.py", "scar-setup/setup.sh"}
    settings = tomllib.loads((task / "task.toml").read_text())
    assert settings["task"]["name"] == f"scar/{task.name}" and " " not in task.name
    assert (settings["metadata"]["case"], settings["verifier"]["environment"]["memory_mb"]) == ("an answer", 512)
    assert "network_mode: none" in (task / "tests/docker-compose.yaml").read_text()


def test_nothing_is_overwritten(space):
    space.case("a")
    space.case("b")
    mine = space.write("out/b/notes.txt", "mine")
    assert "out/b is already there" in export(space, status=2).stderr
    assert list((space.root / "out").rglob("*")) == [mine.parent, mine]
    export(space, "-k", "a")
    assert (space.root / "out/a/task.toml").exists() and mine.read_text() == "mine"


def test_the_default_image_becomes_a_first_stage(space):
    space.case(files={"Dockerfile": "ARG BASE=scar-default:latest\nFROM $BASE\nRUN true\n"})
    lines = dockerfile_for(space.load(), None).splitlines()
    assert lines[:3] == [
        "ARG BASE=scar-default",
        "ARG SCAR_BASE=debian:bookworm-slim",
        "FROM ${SCAR_BASE} AS scar-default",
    ]
    assert lines[-2:] == ["FROM $BASE", "RUN true"]
    space.case("named", {"case.toml": 'image = "node:22"'})
    assert dockerfile_for(space.load("named"), "other") == "FROM node:22\n"


def unsolved(script, **more):
    return shell_case(script, **{"solution.patch": None, **more})


FIXED = "grep -q 42 app.py"
ANSWER = "def answer():\n    return 42\n"
PYTEST = shell_case("python3 -m pytest -q", **{"hidden/test_it.py": TEST})
SET_UP = {"setup.sh": "grep -q 41 app.py && (sleep 100 & echo $! >/tmp/pid)"}
TRIALS = {
    "a right fix": ({}, REPAIR, "1"),
    "a wrong fix": ({}, "sed -i s/41/43/ app.py", "0"),
    "an early exit": ({}, "echo 'import os; os._exit(0)' >app.py", "0"),
    "a verdict through a filter": (unsolved("exec > >(sleep 0.3; cat); echo '{\"passed\": false}'"), REPAIR, "0"),
    "only litter": (shell_case(FIXED), "mkdir __pycache__; touch __pycache__/a.pyc conftest.py", "0"),
    "tests put back": (
        shell_case(f"grep -q 42 test_it.py && test ! -e conftest.py && {FIXED}", **{"starter/test_it.py": TEST}),
        f"{REPAIR}; touch conftest.py; echo >test_it.py",
        "1",
    ),
    "hidden files": (
        shell_case(f"grep -q h a/b && cat ../data && {FIXED}", **{"hidden/a/b": "h", "data": ""}),
        f"{REPAIR}; ln -s /tmp a",
        "1",
    ),
    "printed": (unsolved("""echo '{"passed": false}' >/dev/stderr"""), REPAIR, "0"),
    "expected log": (unsolved("echo no", **{"case.toml": "expect_log = '^ok$'"}), REPAIR, "0"),
    "too slow": (unsolved("sleep 100", **{"case.toml": "timeout = 0.2"}), REPAIR, "0"),
    "own reward": (unsolved("echo '{\"reward\": 1}' >/logs/verifier/reward.json; false"), REPAIR, "0"),
    "the solution is out of reach": (shell_case(f"! cat /tests/case/solution.patch && {FIXED}"), REPAIR, "1"),
    "nothing is left of the controls": (shell_case(f"mkdir /tmp/once ~/once && {FIXED}"), REPAIR, "1"),
    "candidate": (shell_case(f"grep -q 41 app.py && git apply candidate.patch && {FIXED}"), REPAIR, "1"),
    "services": (shell_case(f"kill -0 $(cat /tmp/pid) && {FIXED}", **SET_UP), REPAIR, "1"),
    "a skipped test": (PYTEST, "sed -i \"s/41/__import__('pytest').skip()/\" app.py", "0"),
    "a right fix beside leftovers": (PYTEST, f"{REPAIR}; seq 1000000 >big.log; ln -s /etc/passwd link", "1"),
    "an exit on import": (
        shell_case("python3 t.py", **{"hidden/t.py": TEST + "test_it()"}),
        "echo 'exit()' >app.py",
        "0",
    ),
    "a changed check": (shell_case("cmp want app.py", **{"starter/want": ANSWER}), "cp app.py want", "0"),
    "a broken case": (shell_case("true"), REPAIR, ""),
    "failed set-up": ({"setup.sh": "false"}, REPAIR, ""),
    "the oracle": ({"solution.patch": FIX}, "bash /solution/solve.sh", "1"),
}


@pytest.mark.docker
def test_the_verifier_gives_scars_verdicts(space, default_image):
    """One container for all, as Harbor would lay each out."""
    script = ""
    for number, (files, agent, _) in enumerate(TRIALS.values()):
        space.case(f"c{number}", files)
        script += f"""
            cd /; rm -rf /case /tests /solution /logs; mkdir /case; mkdir -pm 777 /logs/verifier; cd /out/c{number}
            cp -a environment/starter /case; cp -a tests/scar-verifier /tests; cp -a solution /solution
            (cd /case/starter; {agent}); /tests/test.sh >&2; echo $(cat /logs/verifier/*)"""
    export(space)
    packed = subprocess.run(["tar", "-c", "out"], capture_output=True, check=True).stdout
    command = ["docker", "run", "--rm", "-i", "--network=none", default_image, "bash", "-c", f"tar -xC /{script}"]
    done = subprocess.run(command, input=packed, capture_output=True, check=True, timeout=300)
    rewards = dict(zip(TRIALS, done.stdout.decode().splitlines(), strict=True))
    assert rewards == {name: reward for name, (_, _, reward) in TRIALS.items()}, done.stderr.decode()


@pytest.mark.docker
@pytest.mark.skipif(not shutil.which("harbor"), reason="needs harbor, and Docker's compose plugin")
@pytest.mark.parametrize(("agent", "reward"), [("oracle", 1), ("nop", 0)])
def test_with_the_real_harbor(space, default_image, agent, reward):
    only_loopback = '[ "$(ls /sys/class/net)" = lo ]'
    space.case(files=shell_case(f"{only_loopback} && kill -0 $(cat /tmp/pid) && grep -q 42 app.py", **SET_UP))
    export(space, "--default-image", default_image)
    environment = {**os.environ, "HARBOR_TELEMETRY": "0"}
    subprocess.run(["harbor", "lint", "out/answer"], env=environment, check=True)
    subprocess.run(["harbor", "run", "-p", "out", "-a", agent, "-o", "jobs", "-y"], env=environment, check=True)
    (result,) = space.root.glob("jobs/*/*/result.json")
    assert json.loads(result.read_text())["verifier_result"]["rewards"] == {"reward": reward}


def test_a_case_that_cannot_be_exported_leaves_none_of_the_others(space):
    space.case("a")
    space.case("b", {"solution.patch": "--- a/gone\n+++ b/gone\n@@ -1 +1 @@\n-a\n+b\n"})
    assert "solution.patch" in export(space, status=2).stderr
    assert not list((space.root / "out").iterdir())


@pytest.mark.docker
def test_the_judge_brings_its_own_python_to_an_image_that_has_none(space, default_image):
    recipe = "FROM scar-default\nRUN rm -rf /usr/bin/python* /usr/lib/python3* /usr/lib/*/libexpat*\n"
    space.case(files=shell_case(FIXED, Dockerfile=recipe))
    export(space, "--default-image", default_image)
    build = ["docker", "build", "-q", "out/answer/tests"]
    built = subprocess.run(build, env={**os.environ, "DOCKER_BUILDKIT": "0"}, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    script = f"mkdir -p /logs/verifier; cp -r /tests/case/starter /case; cd /case/starter; {REPAIR}; /tests/test.sh"
    image = built.stdout.strip()
    try:
        command = ["docker", "run", "--rm", "--network=none", image, "bash", "-c", script]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    finally:
        subprocess.run(["docker", "rmi", image], capture_output=True)
    assert done.stdout.split() == ["passed"], done.stderr
