"""Results to review, written without running a sandbox."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from runner.patch import read_patch
from runner.results.row import Row, new_attempt_id
from runner.tree import File
from tests.support.workspace import USUAL_CASE, returning

_STARTER = {"app.py": File(USUAL_CASE["starter/app.py"].encode())}
LOG = (
    'setting up\nTraceback (most recent call last):\n  File "/case/check.py", line 4, in <module>\n'
    "    assert app.answer() == 42, 'not 42'\nAssertionError: not 42\n"
)


def normalised(value):
    return read_patch(returning(value), _STARTER).diff


def attempt(case="answer", value=43, *, run=1, model="m", **fields):
    """A row whose patch makes answer() return `value`: a quiet failure unless that is 42. Runs are numbered in time."""
    failure = {"passed": False, "failure_mode": "wrong-output", "reason": "check-failed", "log_tail": LOG}
    usual = {"attempt": new_attempt_id(), "time": f"2026-01-{run:02}T00:00:00.000Z", "case_hash": "h1"}
    answer = {"reply": f"Here you are.\n{returning(value)}", "patch": normalised(value)}
    verdict = {"passed": True} if fields.get("passed", value == 42) else failure
    return Row.from_json({"run": f"run{run}", "model": model, "case": case, **usual, **answer, **verdict, **fields})


def record(space, *rows, to=None):
    """Appends the rows, as judged by their cases as they are now, and gives them. A missing case is made."""
    written = []
    for row in rows:
        if row.kind == "coding" and not any(space.root.glob(f"*/{row.case}/prompt.md")):
            space.case(row.case)
        case = space.load(row.case)
        written.append(replace(row, case_hash=case.hash, input_hash=case.input_hash))
        path = space.root / (to or f"results/{row.run}.jsonl")
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            print(json.dumps(written[-1].to_json()), file=file)
    return written


def saved(space):
    """Each label file's case, label and note."""
    labels = (json.loads(path.read_text()) for path in space.root.glob("labels/*/*.json"))
    return sorted((label["case"], label["label"], label["note"]) for label in labels)


def kept(space):
    """The known patches, as `case/known-bad` to their bytes."""
    return {f"{p.parent.parent.name}/{p.parent.name}": p.read_bytes() for p in space.root.glob("*/*/known-*/*")}


def program(*names):
    """The path of one of these. With none, the test is skipped, or fails under SCAR_TEST_ALL_SANDBOXES=1."""
    if found := next(filter(None, map(shutil.which, names)), None):
        return found
    if os.environ.get("SCAR_TEST_ALL_SANDBOXES") == "1":
        pytest.fail(f"SCAR_TEST_ALL_SANDBOXES=1, but there is no {names[0]}", pytrace=False)
    pytest.skip(f"needs {names[0]}")
