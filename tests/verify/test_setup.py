"""A case's setup.sh, and `scar shell`, through the real command and a real sandbox."""

import functools
import os
import pty
import select
import subprocess
from pathlib import Path

import pytest

from tests.support.endpoint import Endpoint, Step
from tests.support.workspace import FIX, SCAR, WRONG, returning

SERVED = {
    "setup/page.txt": "up\n",
    "setup.sh": """set -e
python3 -c 'import app' && cp app.py built.py
python3 -m http.server 8123 --bind 127.0.0.1 --directory /case/setup &
until (echo >/dev/tcp/127.0.0.1/8123) 2>/dev/null; do sleep 0.05; done
echo from-the-set-up
""",
    "starter/old.txt": "",
    "hidden/test_it.py": "import app\nassert app.answer() == 42\n",
    "verify.sh": """set -e
python3 -c 'import urllib.request as web; print(web.urlopen("http://127.0.0.1:8123/page.txt").read())'
grep -q 41 built.py && [ test_it.py -nt built.py ]
python3 test_it.py
""",
}


def verdicts(space, *replies, flags=(), status=0):
    for repeat, reply in enumerate(replies, 1):
        space.write(f"replies/answer.{repeat}.patch", reply)
    space.scar("run", "-m", "replay:replies", "--repeat", len(replies), *flags, status=status)
    return sorted(space.rows(), key=lambda row: row["repeat"])


def test_its_service_is_up_and_no_patch_can_make_it_fail(space, sandbox_kind):
    space.case(files=SERVED | {"verify.sh": SERVED["verify.sh"] + "ls\n"})
    removes = FIX + "diff --git a/old.txt b/old.txt\ndeleted file mode 100644\n"
    right, wrong, broken = verdicts(space, removes, WRONG, returning("("), flags=("--sandbox", sandbox_kind))
    assert (right["passed"], right["log_tail"]) == (True, "b'up\\n'\napp.py\nbuilt.py\ntest_it.py\n")
    assert (wrong["reason"], broken["reason"]) == ("check-failed", "syntax-error")


@pytest.mark.parametrize("flags", [(), ("--no-controls",)])
@pytest.mark.parametrize(("ending", "cause"), [("exit 4", "exited with status 4"), ("sleep 600", "did not end")])
def test_its_failure_is_an_error_with_its_log(sandboxed, ending, cause, flags):
    sandboxed.case(files={"setup.sh": f"echo port in use\n{ending}\n", "case.toml": "timeout = 3"})
    (row,) = verdicts(sandboxed, FIX, flags=flags, status=3)
    assert (
        "setup.sh: it " in row["error"] and cause in row["error"] and row["log_tail"].startswith("port in use\nscar:")
    )


def test_one_that_the_verifier_runs_itself_is_left_to_it(sandboxed):
    sandboxed.case(files={"setup.sh": "mkdir /tmp/once\n", "verify.sh": "set -e\n. ../setup.sh\ngrep -q 42 app.py\n"})
    assert verdicts(sandboxed, FIX)[0]["passed"]


def test_an_agent_finds_the_service_up_and_its_files_are_no_part_of_the_patch(sandboxed):
    sandboxed.case(files=SERVED)
    work = Step(bash="echo >/dev/tcp/127.0.0.1/8123 && ls /case && sed -i s/41/42/ app.py && echo '#' >>built.py")
    with Endpoint([work, "Done."]) as endpoint:
        sandboxed.scar("run", "-m", "m+shell", endpoint=endpoint)
    (row,) = sandboxed.rows()
    assert (row["passed"], row["diff_size"]) == (True, 2)
    assert endpoint.requests[1]["messages"][-1]["content"] == "setup\nsetup.sh\nstarter\n[exit status 0]"


@pytest.mark.docker
def test_the_postgresql_example_is_sound(space):
    space.scar("check", Path(__file__).parents[2] / "examples/needs-docker", "--strict", "--sandbox", "docker")


def test_a_shell_has_the_patch_the_set_up_and_the_verifiers_files(space, sandbox_kind):
    space.case(files=SERVED)
    flags = ("--sandbox", sandbox_kind)
    shell = functools.partial(space.scar, "shell", "answer", *flags, process=True)
    commands = "verify && echo passes; cat /tmp/setup.log; printf '\\e]52;c;eA==\\a'; exit 5"
    done = shell("--patch", "solution.patch", input=commands, status=5)
    assert "passes\n" in done.stdout and "from-the-set-up" in done.stdout and "\x1b" not in done.stdout
    (row,) = verdicts(space, WRONG, flags=flags)
    done = shell("--attempt", row["attempt"][:6], input="cat app.py; verify", status=1)
    assert "return 43" in done.stdout and "AssertionError" in done.stdout


def test_on_a_terminal_the_shell_is_interactive(space, sandbox_kind):
    space.case()
    ours, theirs = pty.openpty()
    with subprocess.Popen([*SCAR, "shell", "answer", "--sandbox", sandbox_kind], stdin=theirs, stdout=theirs) as shell:
        os.close(theirs)
        # The program itself says that it runs, since Ctrl-C is lost on a shell that is just starting one.
        waiter = b"[ -t 0 ] && cat <(echo on-a-$((1+1))) -\r"
        try:
            for prompt, keys in [(b"starter$ ", waiter), (b"on-a-2", b"\x03"), (b"starter$ ", b"exit 6\r")]:
                seen = b""
                while prompt not in seen:
                    assert select.select([ours], [], [], 120)[0], seen
                    seen += os.read(ours, 4096)
                os.write(ours, keys)
            assert shell.wait(120) == 6
        finally:
            shell.terminate()
    os.close(ours)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--patch", "none.patch"), "cannot read it"),
        (("--attempt", "abcd"), "no such attempt"),
        (("--patch", "a"), "apply"),
    ],
)
def test_a_shell_that_cannot_be_had_says_why(space, flags, words):
    space.case()
    space.write("a", FIX.replace("41", "40"))
    assert words in space.scar("shell", "answer", *flags, status=2).stderr
