"""The example results that docs/reference/reports.md quotes, and the CI script."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.workspace import FIX, WRONG

ROOT = Path(__file__).parent.parent


def gate(space, *args):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["sh", ROOT / "examples/ci/gate.sh", *args]
    return subprocess.run(command, cwd=space.root, env=env, capture_output=True, text=True, timeout=600)


def test_the_manual_quotes_what_the_example_prints(space):
    space.scar("init")
    subprocess.run([sys.executable, ROOT / "examples/example_results.py"], cwd=space.root, check=True)
    printed = space.scar("report").stdout
    printed += space.scar("compare", "example-old", "example-new", "--latency-budget", "30s", status=3).stdout
    page = (ROOT / "docs/reference/reports.md").read_text(encoding="utf-8")
    blocks = page.partition("## An example")[2].partition("\n## ")[0].split("```text\n")[1:]
    quoted = [line for block in blocks for line in block.partition("```")[0].splitlines()]
    assert quoted and not set(quoted) - set(printed.splitlines())


@pytest.mark.parametrize(("reply", "status"), [(FIX, 0), (WRONG, 1)], ids=["promote", "hold"])
def test_the_ci_script_exits_with_the_decision_and_leaves_the_reports(sandboxed, reply, status):
    sandboxed.case()
    sandboxed.write("new/answer.patch", reply)
    done = gate(sandboxed, "reference", "replay:new")
    assert done.returncode == status, done.stderr
    assert {"rows.jsonl", "gate.md", "gate.html", "gate.xml"} <= set(os.listdir(sandboxed.root / "gate"))
    assert gate(sandboxed, "reference", "replay:new").returncode == 2


def test_the_ci_script_cannot_say_when_errors_outlast_a_resume(sandboxed):
    sandboxed.case()
    sandboxed.write("new/answer.1.patch", FIX)
    done = gate(sandboxed, "reference", "replay:new")
    assert done.returncode == 3 and "UNDECIDED on replay:new" in done.stdout
    assert len(sandboxed.rows("gate/rows.jsonl")) == 6 + 2
