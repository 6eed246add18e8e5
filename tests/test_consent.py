"""Both installers, on a real pseudo-terminal, with a package manager that only leaves a mark."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SET_UP = ("sh", "-c", ". scripts/packages.sh; install_packages bubblewrap")
BOOTSTRAP = (sys.executable, "-c", "from runner.sandbox.docker import bootstrap; bootstrap._install_tool(print)")
QUESTION = "Install them? [Y/n]"


@pytest.fixture
def on_a_terminal(tmp_path):
    """Runs a command with these keys typed, and gives what it showed and whether it installed anything."""
    programs = {"apt-get": f"touch {tmp_path}/installed", "sudo": 'shift; exec "$@"'}
    for name, script in programs.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def run(command, keys=b"", ci="", piped=False):
        path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
        ours, theirs = pty.openpty()
        try:
            os.write(ours, keys)
            streams = {"stdin": subprocess.DEVNULL if piped else theirs, "stdout": theirs, "stderr": theirs}
            subprocess.run(command, cwd=ROOT, env={**os.environ, "PATH": path, "CI": ci}, timeout=120, **streams)
            os.write(theirs, b"<end>")
            shown = b""
            while not shown.endswith(b"<end>"):
                shown += os.read(ours, 4096)
        finally:
            os.close(ours)
            os.close(theirs)
        return shown.decode(), (tmp_path / "installed").exists()

    return run


@pytest.mark.parametrize("command", [SET_UP, BOOTSTRAP], ids=["set-up", "bootstrap"])
@pytest.mark.parametrize(("keys", "agreed"), [(b"\n", True), (b"what\nNo\n", False)])
def test_packages_are_installed_unless_the_answer_is_no(on_a_terminal, command, keys, agreed):
    shown, installed = on_a_terminal(command, keys)
    assert shown.count(QUESTION) == keys.count(b"\n")
    assert installed == agreed
    assert ("sudo sh -c 'apt-get update" in shown) != agreed


@pytest.mark.parametrize("how", [{"ci": "true"}, {"piped": True}])
def test_unattended_nothing_is_asked(on_a_terminal, how):
    shown, installed = on_a_terminal(SET_UP, **how)
    assert installed and QUESTION not in shown


@pytest.mark.parametrize("keys", [b"", b"n", b"\x04"], ids=["silence", "half a line", "end of input"])
def test_a_question_that_nobody_answers_ends_in_going_on(on_a_terminal, keys):
    program = "from runner.consent import may_install; print('gave', may_install('a command', 0.2))"
    shown, _ = on_a_terminal((sys.executable, "-c", program), keys)
    assert "No answer, so going on." in shown and "gave True" in shown


def test_a_background_job_is_not_stopped_by_a_question(on_a_terminal):
    # A session takes the first terminal that it opens for its own, and `set -m` puts the job behind it.
    script = f"set -m; sh -c '{SET_UP[2]}' & wait"
    program = "import os, sys; os.setsid(); open(os.ttyname(0), 'r+b', 0); os.execvp('sh', ['sh', '-c', sys.argv[1]])"
    shown, installed = on_a_terminal((sys.executable, "-c", program, script))
    assert installed and QUESTION not in shown


def test_the_question_is_asked_before_scar_is_installed():
    subprocess.run(
        [sys.executable, "-I", "-S", ROOT / "runner/consent.py", "true"], stdin=subprocess.DEVNULL, check=True
    )
