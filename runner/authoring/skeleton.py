"""A case to fill in by hand."""

import datetime
from pathlib import Path

from runner.authoring.home import home_for, write_case
from runner.cases.placeholders import MARK
from runner.tree import File
from runner.workspace import Workspace

# Each note in prompt.md is one line with the mark in it, so that no part of a note can be left and sent.
_PROMPT = f"""\
<!-- {MARK}: Give the symptom as it was reported: what was done, what happened, and what should have. -->
<!-- {MARK}: State every requirement that the verifier holds a fix to, but not the fix. -->
<!-- {MARK}: The model gets this file and starter/. Nothing is sent until these three lines are deleted. -->
"""

_VERIFIER = f"""\
#!/usr/bin/env bash
# Runs in the sandbox, inside the patched copy of starter/. Exit 0 is a pass.
# Put the tests in hidden/: it is laid over starter/ after the patch, and the model never sees it.
# Check behaviour, not how it is done, so that every right fix passes.
set -eo pipefail

# {MARK}: run the tests here in place of the next line, such as with: python3 -m pytest -q
exit 1
"""

_ORIGIN = f"""\
## What broke
<!-- {MARK}: When, for whom, and how it was noticed. No model sees this file. -->

## What the fix taught
<!-- {MARK}: The cause, and any wrong fix that was tried first. Save that in known-bad/ as a patch. -->

## Why the verifier is strict
<!-- {MARK}: What it rejects that looks right, and what it leaves free. -->
"""

_SETTINGS = """\
# Every key is optional.
date = {date}
added = {date}
# family = "time"                    # the kind of incident; reports group by it
# source = "TICKET-123"              # the ticket or commit
# slice = "rotating"                 # or "frozen", to keep it for good
# timeout = 60                       # seconds for the verifier
# show = ["app/"]                    # the files whose text the model gets; by default, all
"""


def make_skeleton(workspace: Workspace, name: str, *, task: bool) -> Path:
    today = datetime.date.today()
    path = home_for(workspace, name, today, task=task)
    stated = path.name[:7] != today.isoformat()[:7] and path.name[:4].isdigit()
    # A name that brings its own month is the better witness of when the incident was.
    settings = _SETTINGS.replace("date = ", "# date = " if stated else "date = ", 1).format(date=today)
    texts = {"prompt.md": _PROMPT, "verify.sh": _VERIFIER, "case.toml": settings}
    texts |= {} if task else {"origin.md": _ORIGIN}
    write_case(path, {name: File(text.encode(), executable=name == "verify.sh") for name, text in texts.items()})
    (path / "hidden").mkdir()
    return path
