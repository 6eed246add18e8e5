"""What the test recorders share: the file that their scripts write, and names that stay the same from run to run.

A record is a line of five fields with tabs between: the process, an event, the test's file, its name, and what tells a
subtest or a set of parameters from the others. The event is a TestStatus, or one of these:

    started   a runner began
    none      it ended with no test to run
    file      the file holds tests, whose names do not say so
    unloaded  the file did not load
    other     something else kept tests from running, such as the set-up of a class
"""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from runner.languages.test_results import TestResult, TestRun, TestStatus
from runner.limits import COLLECTED_BYTES
from runner.text import lossy_text

_STATUSES = {status.value: status for status in TestStatus}
_ADDRESS = re.compile(r"\b0x[0-9a-fA-F]{8,16}\b|(?<=\w@)[0-9a-f]{6,8}\b")
_TEMPORARY_PATH = re.compile(r"/tmp/[\w./-]++")


def stable(name: str) -> str:
    return _TEMPORARY_PATH.sub("/tmp/…", _ADDRESS.sub("…", name))


def told_apart(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Numbers the tests that share a name in one run of a runner. What follows a failure is a retry of that test."""
    settled: Counter[str] = Counter()
    for result in results:
        number = settled[result.name] + 1
        settled[result.name] += result.status is not TestStatus.FAILED
        if number == 1:
            yield result
        else:
            yield replace(result, name=f"{result.name} #{number}", function=result.function or result.name)


def read_records(data: bytes, separator: str) -> TestRun | None:
    """The results in a recorder's file.

    `separator` stands between a test's file and its name. None if the file was cut: the rest would seem missing.
    """
    if len(data) >= COLLECTED_BYTES:
        return None
    starts: Counter[str] = Counter()
    runs: dict[tuple[str, int], list[TestResult]] = defaultdict(list)
    files: dict[str, set[str]] = defaultdict(set)
    for line in lossy_text(data).split("\n"):
        fields = line.split("\t")
        if len(fields) != 5:
            continue
        process, event, file, name, member = fields
        file = file and _shown(file)
        files[event].add(file)
        starts[process] += event == "started"
        if event in _STATUSES:
            function = stable(f"{file}{separator}{name}" if file else name)
            result = TestResult(function + stable(member), _STATUSES[event], function if member else None)
            runs[process, starts[process]].append(result)
    return TestRun(
        results=tuple(result for run in runs.values() for result in told_apart(run)),
        found_none=files.keys() - {"started"} == {"none"},
        files=frozenset(file for event in ("file", *_STATUSES) for file in files.get(event, ()) if file),
        unloaded=frozenset(files.get("unloaded", ())),
    )


def _shown(file: str) -> str:
    """A test file's path from the starter's top.

    Outside /case only its name, as folders there may have random names.
    """
    path = posixpath.normpath(file)
    if path.startswith("/case/"):
        return path.removeprefix("/case/").removeprefix("starter/")
    name = posixpath.basename(path)
    return "…" if name.startswith("tmp") else name
