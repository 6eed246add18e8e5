"""What the benchmarks share: timing whole processes, trivial cases, and the table that they print."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

SCAR = str(Path(sys.executable).with_name("scar"))
FIX = "--- a/app.py\n+++ b/app.py\n@@ -1,2 +1,2 @@\n def answer():\n-    return 41\n+    return 42\n"
CHECK = "import sys\nsys.path.insert(0, 'starter')\nimport app\nassert app.answer() == 42\n"


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    """The peak resident size."""
    cpu: float = 0
    """Seconds, with those of the children that it waited for."""

    @property
    def in_words(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"

    def within(self, seconds: float, megabytes: float) -> bool:
        return self.seconds < seconds and self.megabytes < megabytes


@dataclass(frozen=True)
class Figure:
    what: str
    measured: str
    target: str = ""
    met: bool | None = None


def timed(command: Sequence[str], folder: Path, env: Mapping[str, str] = {}) -> Timing:
    """The whole process, which must succeed."""
    # As an installed package has it: with compiled modules.
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | dict(env)
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{' '.join(command)} failed:\n{log.read()[-2000:].decode(errors='replace')}")
    return Timing(
        seconds, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3), usage.ru_utime + usage.ru_stime
    )


def in_turns(rounds: int, contenders: Mapping[str, Callable[[], Timing]]) -> dict[str, list[Timing]]:
    """Each contender in turn, `rounds` times over, so that a noisy minute hits all alike."""
    timings: dict[str, list[Timing]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            timings[name].append(contender())
    for name, each in timings.items():
        print(f"  {name}: {' '.join(f'{timing.seconds:.3g}' for timing in each)} s", file=sys.stderr)
    return timings


def interleaved(rounds: int, contenders: Mapping[str, Callable[[], Timing]]) -> dict[str, Timing]:
    """The medians of `in_turns`."""
    return {
        name: Timing(*map(statistics.median, zip(*map(astuple, each), strict=True)))
        for name, each in in_turns(rounds, contenders).items()
    }


def write_cases(root: Path, count: int) -> Path:
    for number in range(count):
        case = root / "tasks" / f"case-{number:04}"
        (case / "starter").mkdir(parents=True)
        (case / "prompt.md").write_text(f"Case {number}: make answer() return 42.\n")
        (case / "starter" / "app.py").write_text("def answer():\n    return 41\n")
        (case / "check.py").write_text(CHECK)
    return root


def write_solutions(root: Path) -> None:
    for case in (root / "tasks").iterdir():
        (case / "solution.patch").write_text(FIX)


def print_figures(figures: Sequence[Figure]) -> None:
    from tabulate import tabulate

    words = {True: "met", False: "MISSED", None: ""}
    rows = [(figure.what, figure.measured, figure.target, words[figure.met]) for figure in figures]
    print(tabulate(rows, ("", "measured", "target", ""), tablefmt="github"))
