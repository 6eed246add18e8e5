"""Records tests through a script that stands in for a tool on PATH, so that nothing rests on what the log keeps."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace

from runner.environment import Variable
from runner.languages.sources import Sources
from runner.languages.test_results import SCRIPTS, UNNAMED, TestRecorder, TestResult, TestRun, TestStatus, combined
from runner.text import lossy_text, without_colour

_RECORDS = "/tmp/.scar-tests"
"""As the scripts in runner/inside/ have it."""
_MOST_COUNTED = 100_000


def tool_recorder(
    runner: str,
    tool: str,
    is_used: Callable[[Sources], bool],
    read_record: Callable[[str], TestRun | None],
    helpers: Iterable[str] = (),
) -> TestRecorder:
    """A recorder that reads a tool's output. `read_record` is given the runner's lines from one run of the tool."""
    folder = f"{_RECORDS}/{tool}"
    # A script that asks whether the tool is installed, or where, would be misled.
    locates_tool = re.compile(rf"""\b(?:which|command -v|type -[pP]|hash)[ ('"]+{tool}\b""".encode())

    def applies(sources: Sources) -> bool:
        return is_used(sources) and not any(map(locates_tool.search, _scripts_in(sources)))

    def read(log: str, files: Mapping[str, bytes]) -> TestRun | None:
        records = sorted(data for path, data in files.items() if path.startswith(f"{folder}/"))
        run = combined(read_record(without_colour(lossy_text(data))) for data in records)
        return run and replace(run, results=tuple(numbered(run.results)))

    return TestRecorder(
        runner,
        applies,
        read,
        environment=(Variable("PATH", f"/case/{SCRIPTS}/{tool}", ":"),),
        scripts={f"{tool}/{tool}": "record_tool.sh", **{name: name for name in helpers}},
        collect=(f"{folder}/*.log",),
    )


def _scripts_in(sources: Sources) -> Iterator[bytes]:
    for path, file in sources.may_start_a_runner.items():
        if path.endswith((".sh", ".py", ".mk", "Makefile")):
            yield file.data


def unnamed_passes(group: str, count: int) -> list[TestResult]:
    """Results for a runner that only counts the tests that pass.

    Its failures should have `group` as their function too.
    """
    return [TestResult("", TestStatus.PASSED, group)] * min(count, _MOST_COUNTED)


def numbered(results: Iterable[TestResult]) -> Iterator[TestResult]:
    """Numbers the passes that have no name. A user sees such a name only when fewer tests passed than should have."""
    counts: Counter[str | None] = Counter()
    for result in results:
        if result.name:
            yield result
        else:
            counts[result.function] += 1
            yield replace(result, name=f"{UNNAMED} {counts[result.function]} of {result.function}")
