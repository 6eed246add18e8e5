"""Has a job record its tests one by one, and reads them back."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from runner.languages import TEST_RECORDERS
from runner.languages.sources import Sources
from runner.languages.test_results import SCRIPTS, TestRecorder, TestRun, combined
from runner.sandbox.sandbox import Job, Outcome
from runner.text import bytes_of
from runner.tree import File, Tree, differing, overlay
from runner.verdict.rules import plain
from runner.verify.job import scripts


def recorders_for(unpatched: Sources) -> list[TestRecorder]:
    return [recorder for recorder in TEST_RECORDERS if recorder.applies(unpatched)]


def recording(job: Job, recorders: Sequence[TestRecorder], own: Collection[str], added: Collection[str] = ()) -> Job:
    """The job, with the recorders put into it.

    `own` are the verifier's files, by their paths in /case. `added` are the patch's, which no runner may collect.
    """
    lists = {"own": own, "added": added}
    files = {f"{SCRIPTS}/{name}": File(bytes_of("\0".join(sorted(paths)))) for name, paths in lists.items() if paths}
    for recorder in recorders:
        files |= scripts(recorder.scripts)
    return replace(
        job,
        fixed=overlay(job.fixed, files),
        environment=tuple(dict.fromkeys(variable for each in recorders for variable in each.environment)),
        collect=tuple(dict.fromkeys(glob for each in recorders for glob in each.collect)),
    )


def recorded(outcome: Outcome, recorders: Sequence[TestRecorder], starter: Tree, patched: Tree) -> TestRun | None:
    """The tests that the recorders saw.

    A report that the patch wrote is no result, though it looks fresh if the verifier applies or copies it.
    """
    from_patch = {patched[path].data for path in differing(starter, patched) & patched.keys()}
    files = {path: data for path, data in outcome.files.items() if data not in from_patch}
    log = plain(outcome.log)
    return combined(recorder.read(log, files) for recorder in recorders)
