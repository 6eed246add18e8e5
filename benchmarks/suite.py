"""Suites of real size. Starters are cut from the source of the packages that are installed beside scar."""

import itertools
import json
import os
import shutil
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import click

from benchmarks.measure import FIX, SCAR, Figure, Timing, interleaved, timed, write_cases, write_solutions
from tests.support.endpoint import Endpoint

CASES = int(os.environ.get("BENCH_CASES", 300))
FILES = 500


def real_files() -> Iterator[tuple[Path, Path]]:
    """Each with a path for it, for ever."""
    packages = Path(click.__file__).parent.parent
    files = sorted(packages.rglob("*.py"))
    for round_ in itertools.count():
        yield from ((path, Path(f"vendor{round_}", path.relative_to(packages))) for path in files)


def write_suite(root: Path, cases: int, files: int) -> None:
    write_solutions(write_cases(root, cases))
    sources = real_files()
    for case in sorted((root / "tasks").iterdir()):
        (case / "case.toml").write_text('show = ["/app.py"]\n')
        for source, name in itertools.islice(sources, files - 1):
            (case / "starter" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, case / "starter" / name)
    time.sleep(2)  # Files any newer are not indexed.


def suite(root: Path, rounds: int) -> Iterator[Figure]:
    write_suite(root, CASES, FILES)
    size = f"{CASES} cases of {FILES} files"
    cold = timed([SCAR, "show", "case-0000"], root)
    yield Figure(f"`show` among {size}, with no index", cold.in_words, "about 1 s, 100 MB", cold.within(1.5, 100))
    yield from _runs(root, rounds)
    attempt = json.loads(max((root / "results").glob("*.jsonl")).read_text().splitlines()[0])["attempt"]
    commands = ("list", "report", "stale", "review --list", f"label {attempt} model-wrong")
    medians = interleaved(rounds, {each: partial(timed, [SCAR, *each.split()], root) for each in commands})
    for name, timing in medians.items():
        yield Figure(f"`{name.split()[0]}` on {size}", timing.in_words, "under 2 s, 100 MB", timing.within(2, 100))


def _runs(root: Path, rounds: int) -> Iterator[Figure]:
    """The last leaves a quiet failure for every case."""
    run = [SCAR, "run", "--sandbox", "bwrap", "-m"]

    def first_run() -> Timing:
        shutil.rmtree(root / ".scar-cache")
        return timed([*run, "reference"], root)

    with Endpoint(FIX.replace("42", "43")) as endpoint:
        contenders = {
            "the first `run`, which indexes the cases and runs their controls": first_run,
            "tar": partial(timed, ["sh", "-c", "tar c tasks | sha256sum"], root),
            "a later `run`": partial(timed, [*run, "reference"], root),
            "the first `run` of a paid model": partial(timed, [*run, "wrong"], root, {"EVAL_BASE_URL": endpoint.url}),
        }
        medians = interleaved(rounds, contenders)
    tar = medians.pop("tar")
    for name, timing in medians.items():
        ratio = timing.cpu / tar.cpu
        yield Figure(f"{name}: CPU against `tar | sha256sum`", f"{ratio:.1f}x", "at most 5x", ratio <= 5)
        yield Figure(f"{name}: memory", f"{timing.megabytes:.0f} MB", "under 150 MB", timing.megabytes < 150)


def big_case(root: Path, rounds: int) -> Iterator[Figure]:
    write_suite(root, 1, 5000)
    run = [SCAR, "run", "-m", "reference", "--sandbox", "bwrap", "--repeat"]
    timed([*run, "1"], root)
    medians = interleaved(rounds, {count: partial(timed, [*run, count], root) for count in ("1", "11")})
    each = (medians["11"].cpu - medians["1"].cpu) / 10
    yield Figure("CPU for an attempt on 5,000 files", f"{each:.2f} s", "under 0.7 s", each < 0.7)
