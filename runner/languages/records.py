"""What the test recorders share: the file that their scripts write, and names that stay the same from run to run.

A record is a line of four fields with tabs between: an event, the test's file, its name, and what tells a subtest or a
set of parameters from the others. The event is a TestStatus, or one of these:

    started   a runner began
    none      it ended with no test to run
    other     a file did not load, or the set-up of a class failed
"""

import posixpath
import re

from runner.languages.test_results import TestResult, TestRun, TestStatus
from runner.limits import COLLECTED_BYTES

_STATUSES = {status.value: status for status in TestStatus}
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{8,16}\b|(?<=\w@)[0-9a-f]{6,8}\b")
_TEMPORARY_PATH = re.compile(r"/tmp/[\w./-]++")


def stable(name: str) -> str:
    return _TEMPORARY_PATH.sub("/tmp/…", _ADDRESS.sub("…", name))


def read_records(data: bytes, separator: str) -> TestRun | None:
    """`separator` stands between a test's file and its name. None if the file was cut: the rest would seem missing."""
    if len(data) >= COLLECTED_BYTES:
        return None
    results, events = [], set()
    for line in data.decode(errors="replace").split("\n"):
        fields = line.split("\t")
        if len(fields) != 4:
            continue
        event, file, name, member = fields
        events.add(event)
        if event in _STATUSES:
            function = stable(f"{_shown(file)}{separator}{name}" if file else name)
            results.append(TestResult(function + stable(member), _STATUSES[event], function if member else None))
    return TestRun(tuple(results), found_none=events - {"started"} == {"none"})


def _shown(file: str) -> str:
    """From the starter's top, whatever the runner took for its root. Outside /case, folders may have random names."""
    path = posixpath.normpath(file)
    if path.startswith("/case/"):
        return path.removeprefix("/case/").removeprefix("starter/")
    name = posixpath.basename(path)
    return "…" if name.startswith("tmp") else name
