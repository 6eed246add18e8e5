"""Has a job record its tests one by one, and reads them back."""

from collections.abc import Sequence
from dataclasses import replace

from runner import inside
from runner.languages import TEST_RECORDERS
from runner.languages.sources import Sources
from runner.languages.test_results import SCRIPTS, TestRecorder, TestRun, combined
from runner.sandbox.sandbox import Job, Outcome
from runner.tree import Tree, differing, overlay
from runner.verdict.rules import plain


def recorders_for(unpatched: Sources) -> list[TestRecorder]:
    return [recorder for recorder in TEST_RECORDERS if recorder.applies(unpatched)]


def recording(job: Job, recorders: Sequence[TestRecorder]) -> Job:
    scripts = {f"{SCRIPTS}/{path}": inside.script(name) for each in recorders for path, name in each.scripts.items()}
    return replace(
        job,
        fixed=overlay(job.fixed, scripts),
        environment=tuple(dict.fromkeys(variable for each in recorders for variable in each.environment)),
        collect=tuple(dict.fromkeys(glob for each in recorders for glob in each.collect)),
        watch=(*job.watch, *(pattern for each in recorders for pattern in each.watch)),
    )


def recorded(outcome: Outcome, recorders: Sequence[TestRecorder], starter: Tree, patched: Tree) -> TestRun | None:
    """A report that the patch wrote is no result, though it looks fresh if the verifier applies or copies it."""
    from_patch = {patched[path].data for path in differing(starter, patched) & patched.keys()}
    files = {path: data for path, data in outcome.files.items() if data not in from_patch}
    log = plain(outcome.log)
    return combined(recorder.read(log, files) for recorder in recorders)
