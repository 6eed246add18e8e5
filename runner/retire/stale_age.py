"""When git first had each case. A file's own times will not do, since a clone resets them."""

import datetime
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from runner.cases.case import Case, CodingCase

_SECONDS = 60
_LOG = ("log", "--no-show-signature", "--diff-filter=A", "--no-renames", "--relative", "--name-only", "-z")


def committed_on(cases: Iterable[Case], root: Path) -> dict[str, datetime.date]:
    """When git added each case, by name. A ledger's records have no date: their file's says nothing of any of them."""
    added = _files_added(root)
    dates = {}
    for case in cases:
        file = case.path / "prompt.md" if isinstance(case, CodingCase) else case.path
        if date := added.get(Path(os.path.relpath(file, root)).as_posix()):
            dates[case.name] = date
    return dates


def _files_added(root: Path) -> dict[str, datetime.date]:
    """When each prompt and fixture was last added, as a name may have been used before. Empty outside a repository."""
    command = ["git", "-c", "core.fsmonitor=", *_LOG, "--format=/%ct", "--", "*prompt.md", "*.json"]
    try:
        log = subprocess.run(command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return {}
    added: dict[str, datetime.date] = {}
    date = datetime.date.max
    for entry in os.fsdecode(log.stdout).split("\0"):
        if entry.startswith("/"):  # No path in a repository does.
            date = datetime.date.fromtimestamp(int(entry[1:]))
        else:
            added.setdefault(entry.removeprefix("\n"), date)
    return added
