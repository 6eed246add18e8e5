"""An exported task's verifier: judges the files in /case/starter, and writes Harbor's reward. Python 3.6 or later.

It runs as root, and the case's own verifier as nobody. In /tests are case.json, case/ (what /case held before the
agent came) and hidden/. Where there can be no fair verdict it writes no reward, which Harbor takes as an error.
"""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import threading
import uuid
from typing import Any

from .exported_tree import PLAIN, Blob, Files, diff, judged, overlay, read_files, write_files

TESTS = "/tests"
CASE, STARTER, REWARDS = "/case", "/case/starter", "/logs/verifier"
NOBODY = 65534
MOST_LOG_BYTES = 64 * 1024 * 1024
NO_CHANGE = {".scar-no-change": Blob(PLAIN, b"The patch changes nothing.\n")}


class NoPass(Exception):
    pass


def main() -> None:
    with open(os.path.join(TESTS, "case.json"), encoding="utf-8") as file:
        case = json.load(file)
    if not os.path.isdir(STARTER):
        sys.exit("no verdict: the agent's " + STARTER + " did not arrive")
    # Harbor lets anyone write there.
    mode = os.stat(REWARDS).st_mode
    os.chmod(REWARDS, 0o755)
    try:
        judge(case)
        reward, note = 1, "passed"
    except NoPass as why:
        reward, note = 0, "failed: " + str(why)
    finally:
        for name in ("reward.json", "reward.txt"):
            with contextlib.suppress(FileNotFoundError):
                os.remove(os.path.join(REWARDS, name))
        os.chmod(REWARDS, mode)
    sys.stdout.buffer.write(("\n" + note + "\n").encode("utf-8", "replace"))
    with open(os.path.join(REWARDS, "reward.txt"), "x") as file:
        file.write(str(reward) + "\n")


def judge(case: Any) -> None:
    """Raises NoPass."""
    starter = read_files(os.path.join(TESTS, "case/starter"))
    files = judged(starter, read_files(STARTER), case)
    if files == starter:
        raise NoPass("nothing was changed, except perhaps protected files")
    fixed, files = verifiers_view(case, starter, files)
    lay_out(case, fixed, starter)
    if case["setup"]:
        set_up(case)
    put_in_place(starter, files)
    token = uuid.uuid4().hex
    if case["verifier"] == "check.py":
        status, log = run(case, ["python3", os.path.join(CASE, case["launcher"]), token, "check.py"], CASE)
    else:
        status, log = run(case, ["bash", "/case/verify.sh"], STARTER)
    if status != 0:
        raise NoPass("the verifier exited " + str(status))
    marks = re.compile(case["mark"].replace("TOKEN", token) + r"\n?")
    words = [word for _, word, _ in marks.findall(log)]
    if case["verifier"] == "check.py" and words[-1:] != ["done"]:
        raise NoPass("check.py's process ended early, and not by check.py's doing")
    log = re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]", "", marks.sub("", log)).replace("\r\n", "\n")
    if case["reads_json"] and says_failed(log, case["traces"]):
        raise NoPass('the verifier printed "passed": false')
    if case["expect_log"] and not re.search(case["expect_log"], log, re.M):
        raise NoPass("the log does not match expect_log: " + case["expect_log"])


def verifiers_view(case: Any, starter: Files, files: Files) -> "tuple[Files, Files]":
    """What the case's verifier finds beside the starter, and in it."""
    hidden = read_files(os.path.join(TESTS, "hidden"))
    own = read_files(os.path.join(TESTS, "case"))
    fixed = {path: blob for path, blob in own.items() if not path.startswith("starter/")}
    files = overlay(files, hidden)
    if case["applies_patch"]:
        unpatched = overlay(starter, hidden)
        patch = diff(unpatched, files) or diff({}, NO_CHANGE)
        candidate = {"candidate.patch": Blob(PLAIN, patch)}
        fixed, files = overlay(fixed, candidate), overlay(unpatched, candidate)
    return fixed, files


def lay_out(case: Any, fixed: Files, starter: Files) -> None:
    """Makes /case afresh, with the untouched starter. Root owns all but that."""
    os.umask(0o022)
    os.chdir("/")
    shutil.rmtree(CASE)
    os.makedirs(STARTER)
    write_files(CASE, fixed)
    write_files(STARTER, starter)
    for folder in case["empty_folders"]:
        os.makedirs(os.path.join(CASE, folder), exist_ok=True)
    give_starter_to_nobody()
    if case["verifier"] == "check.py":
        os.chmod(CASE, 0o1777)  # It is the current folder, where checks put their output.


def set_up(case: Any) -> None:
    """It comes before the agent's changes, so its failure is never the agent's."""
    script = "bash /case/setup.sh >/tmp/setup.log 2>&1 || { cat /tmp/setup.log; exit 1; }"
    if start(case, ["bash", "-c", script], STARTER).wait(case["timeout"]) != 0:
        sys.exit("no verdict: setup.sh failed")


def put_in_place(starter: Files, files: Files) -> None:
    changed = {path: blob for path, blob in files.items() if starter.get(path) != blob}
    # In order, so that a link is gone before any path beneath it is looked at.
    for path in sorted({*changed, *(starter.keys() - files.keys())}):
        place = os.path.join(STARTER, path)
        if os.path.islink(place) or os.path.isfile(place):
            os.remove(place)
        elif os.path.isdir(place):
            shutil.rmtree(place)
    write_files(STARTER, changed)
    give_starter_to_nobody()


def give_starter_to_nobody() -> None:
    subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", STARTER], check=True)


def start(case: Any, command: "list[str]", folder: str, output: "int | None" = None) -> "subprocess.Popen[bytes]":
    def become_nobody() -> None:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)

    streams: Any = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
    environment = {**os.environ, "PWD": folder, **case["environment"]}
    return subprocess.Popen(command, cwd=folder, env=environment, preexec_fn=become_nobody, **streams)


def run(case: Any, command: "list[str]", folder: str) -> "tuple[int, str]":
    """The exit status and the log. None of nobody's processes is left."""
    reading, writing = os.pipe()
    os.fchown(writing, NOBODY, NOBODY)  # So that /dev/stderr can be opened.
    output = bytearray()

    def keep_output() -> None:
        for data in iter(lambda: os.read(reading, 65536), b""):
            if len(output) <= MOST_LOG_BYTES:
                output.extend(data)

    verifier = start(case, command, folder, writing)
    reader = threading.Thread(target=keep_output, daemon=True)
    reader.start()
    try:
        status = verifier.wait(case["timeout"])
    except subprocess.TimeoutExpired:
        raise NoPass("stopped at the time limit of {:g} s".format(case["timeout"])) from None
    finally:
        ending = "exec 2>/dev/null\n{}\nkill -KILL -1".format(case["await_filters"])
        start(case, ["bash", "-c", ending], "/", writing).wait()
        os.close(writing)
        reader.join(10)
        sys.stdout.buffer.write(re.sub(rb"<scar [0-9a-f]{32} .*>\n", b"", output))
    if len(output) > MOST_LOG_BYTES:
        raise NoPass("the verifier printed over 64 MiB")
    return status, output.decode("utf-8", "replace")


def says_failed(log: str, traces: bool) -> bool:
    """Whether `"passed": false` stands in the log as a member of an object, which need not parse."""
    # `set -x` and `pytest -v` show what the verifier compares with, or feeds in.
    if traces:
        log = re.sub(r"(?m)^\++ [^{\n].*", "", log)
    log = re.sub(r"(?m)^(?:PASSED )?[^\s:]+::[\w:]+\[.*\](?= |$)", "", log)
    for found in re.finditer(r'"passed"\s*:\s*false\b', log):
        before = log[max(0, found.start() - 200) : found.start()].rstrip(" \t")
        after = log[found.end() : found.end() + 200]
        in_object = before.endswith(("{", ",")) or re.match(r"\s*[,}]", after)
        alone_on_its_line = before[-1:] in ("", "\n") and re.match(r"(?m)[ \t]*$", after)
        if in_object or alone_on_its_line:
            return True
    return False


if __name__ == "__main__":
    main()
