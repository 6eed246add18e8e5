"""What the sandbox costs, as ratios to baselines timed in the same run. See docs/reference/measurements.md."""

import argparse
import json
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent.parent))

from benchmarks.cluster import cluster
from benchmarks.decide import decide
from benchmarks.measure import FIX, SCAR, Figure, Timing, in_turns, interleaved, print_figures, timed, write_cases
from benchmarks.report import history, report
from benchmarks.suite import big_case, suite
from benchmarks.watch import watch
from runner.sandbox.docker.engine import connect
from runner.sandbox.docker.images import ensure_image
from tests.support.endpoint import Endpoint, Step

CASES = 96
CHECK_IT = "cd /tmp && tar x && python3 check.py"
THINKING_SECONDS = 5


def scar_run(root: Path, endpoint: Endpoint, attempts: int, *flags: str) -> Timing:
    out = root / "rows.jsonl"
    command = [SCAR, "run", "-m", "bench", "--out", str(out), *flags]
    timing = timed(command, root, {"EVAL_BASE_URL": endpoint.url, "EVAL_API_KEY": ""})
    with open(out) as rows:
        assert sum(json.loads(row)["passed"] is True for row in rows) == attempts, "not every attempt passed"
    out.unlink()
    endpoint.requests.clear()
    return timing


def throughput(root: Path, rounds: int) -> Iterator[Figure]:
    write_cases(root, CASES)
    with connect() as engine:
        image = ensure_image(engine, None, print).id
    # The baseline is given the fixed code ready packed: it asks no model, applies no diff and writes no row.
    fixed = write_cases(root / "baseline", 1) / "tasks" / "case-0000"
    subprocess.run(["patch", "-sp1"], input=FIX.encode(), cwd=fixed / "starter", check=True)
    with tarfile.open(root / "case.tar", "w") as archive:
        for name in ("check.py", "starter"):
            archive.add(fixed / name, name)
    one = f"docker run --rm -i --network none {image} sh -c '{CHECK_IT}' <case.tar"
    baseline = ["sh", "-c", f'seq {CASES} | xargs -P4 -I{{}} sh -c "{one}"']
    bare = [sys.executable, str(Path(__file__).with_name("bare.py")), image, "case.tar", str(CASES), CHECK_IT]
    with Endpoint(FIX) as endpoint:
        contenders = {kind: partial(scar_run, root, endpoint, CASES, "--sandbox", kind) for kind in ("docker", "bwrap")}
        for contender in contenders.values():
            contender()  # So that the controls are remembered.
        others = {"baseline": partial(timed, baseline, root), "bare": partial(timed, bare, root)}
        timings = in_turns(rounds, others | contenders)
    rates = {name: [CASES / timing.seconds for timing in each] for name, each in timings.items()}
    yield Figure("baseline: `xargs -P4 docker run`", f"{median(rates['baseline']):.1f} attempts/s")
    yield Figure("the engine's own limit", f"{median(map(truediv, rates['bare'], rates['baseline'])):.2f}x")
    for kind, what, other, least in (
        ("docker", "Docker, against the engine alone", "bare", 0.95),
        ("bwrap", "bubblewrap, against the baseline", "baseline", 6),
    ):
        # Round by round, since a machine's speed drifts by more than these contenders differ.
        ratios = list(map(truediv, rates[kind], rates[other]))
        measured = f"{median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f}), {median(rates[kind]):.1f} a second"
        yield Figure(what, measured, f"at least {least}x", median(ratios) >= least)


def overlap(root: Path, rounds: int) -> Iterator[Figure]:
    write_cases(root, 16)
    with Endpoint(Step(FIX, delay=THINKING_SECONDS)) as endpoint:
        run = partial(scar_run, root, endpoint, 16, "--jobs", "16", "--sandbox")
        run("docker"), run("bwrap")  # So that the controls are remembered.
        medians = interleaved(rounds, {"Docker": partial(run, "docker"), "bubblewrap": partial(run, "bwrap")})
    for name, timing in medians.items():
        ratio = timing.seconds / THINKING_SECONDS
        what = f"16 attempts at once, the model taking {THINKING_SECONDS} s, {name}"
        yield Figure(what, f"{ratio:.2f}x the model's time", "at most 1.3x", ratio <= 1.3)


def start_up(root: Path, rounds: int) -> Iterator[Figure]:
    commands = {"click": [sys.executable, "-c", "import click"], "scar": [SCAR, "--help"]}
    medians = interleaved(5 * rounds, {name: partial(timed, command, root) for name, command in commands.items()})
    ratio = medians["scar"].seconds / medians["click"].seconds
    measured = f"{ratio:.2f}x ({1000 * medians['scar'].seconds:.0f} ms)"
    yield Figure("`scar --help`, against `import click`", measured, "at most 3x", ratio <= 3)


def scale(root: Path, rounds: int) -> Iterator[Figure]:
    write_cases(root, 100)
    with Endpoint(FIX) as endpoint:
        runs = {
            str(count): partial(scar_run, root, endpoint, count, "--sandbox", "bwrap", "--repeat", str(count // 100))
            for count in (1000, 10_000)
        }
        medians = interleaved(max(1, rounds // 3), runs)
    ratio, memory = medians["10000"].seconds / medians["1000"].seconds / 10, medians["10000"].megabytes
    yield Figure("10,000 attempts against 1,000: time each", f"{ratio:.2f}x", "within 20%", 0.8 <= ratio <= 1.2)
    yield Figure("10,000 attempts: the runner's memory", f"{memory:.0f} MB", "under 150 MB", memory < 150)


def flood(root: Path, rounds: int) -> Iterator[Figure]:
    write_cases(root, 1)
    (root / "tasks/case-0000/verify.sh").write_text("yes 'a line of output' | head -c 1000000000; grep -q 42 app.py\n")
    with Endpoint(FIX) as endpoint:
        run = partial(scar_run, root, endpoint, 1, "--timeout", "600", "--sandbox")
        medians = interleaved(1, {"Docker": partial(run, "docker"), "bubblewrap": partial(run, "bwrap")})
    for name, timing in medians.items():
        what = f"1 GB of verifier output, {name}: the runner's memory"
        yield Figure(what, f"{timing.megabytes:.0f} MB", "under 150 MB", timing.megabytes < 150)


def stuck_reply(root: Path, rounds: int) -> Iterator[Figure]:
    """A model in a loop repeats its diff up to its token limit. It must pass, as the diff alone does."""
    write_cases(root, 1)

    def run(size: int) -> Timing:
        with Endpoint(FIX * max(1, size // len(FIX))) as endpoint:
            return scar_run(root, endpoint, 1, "--sandbox", "bwrap")

    run(0)
    medians = interleaved(rounds, {"once": partial(run, 0), "400 KB": partial(run, 400_000)})
    more = medians["400 KB"].seconds - medians["once"].seconds
    yield Figure("a diff repeated to 400 KB, against the diff alone", f"{more:.1f} s more", "about 1 s", more < 1.5)


def agent_step(root: Path, rounds: int) -> Iterator[Figure]:
    """A run of 201 steps less one of 1, with a model that answers at once and a command that does nothing."""
    write_cases(root, 1)
    edit = Step("Fixing it.", bash="sed -i s/41/42/ app.py")

    def agent_run(steps: int, sandbox: str) -> Timing:
        idle = [Step("Looking.", bash=f": {number}") for number in range(steps - 1)]
        with Endpoint([*idle, edit, "Done."]) as endpoint:
            return scar_run(root, endpoint, 1, "--agent", "shell", "--max-steps", "300", "--sandbox", sandbox)

    for sandbox in ("docker", "bwrap"):
        agent_run(1, sandbox)
        medians = interleaved(rounds, {str(steps): partial(agent_run, steps, sandbox) for steps in (1, 201)})
        ms = 1000 * (medians["201"].seconds - medians["1"].seconds) / 200
        yield Figure(f"a step of the shell agent, {sandbox}", f"{ms:.0f} ms", "under 50 ms", ms < 50)


BENCHMARKS = {
    each.__name__.replace("_", "-"): each
    for each in (
        throughput,
        overlap,
        start_up,
        scale,
        flood,
        stuck_reply,
        agent_step,
        cluster,
        report,
        history,
        decide,
        watch,
        suite,
        big_case,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(BENCHMARKS)}; by default, all")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    figures: list[Figure] = []
    for name in options.names or BENCHMARKS:
        print(name, file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="scar-bench-") as folder:
            figures += BENCHMARKS[name](Path(folder), options.rounds)
    print_figures(figures)


if __name__ == "__main__":
    main()
