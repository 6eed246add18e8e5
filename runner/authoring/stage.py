"""Where a draft's tests are run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from runner.authoring.draft import CPU_TIMES, Draft
from runner.authoring.logs import NOTES, TestResults, read_results
from runner.languages.toolchain import Toolchain
from runner.patch import Patch
from runner.sandbox.sandbox import Sandbox
from runner.tree import Tree
from runner.verify.job import job_for, run_in_image, sources_of, spec_of
from runner.verify.recording import recorded, recorders_for, recording

LONGEST_RUN = 600
"""Seconds for a run of which nothing is known yet."""


@dataclass(frozen=True)
class Stage:
    """Each method raises Fault if the image cannot be had, or the tests cannot start."""

    path: Path
    sandbox: Sandbox
    toolchain: Toolchain
    budget: float
    """Seconds of CPU time for the tests that the commit did not change."""
    say: Callable[[str], None]

    def prepare(self, draft: Draft) -> None:
        self.sandbox.prepare(spec_of(draft.for_rehearsal(self.path, LONGEST_RUN)))

    def run(
        self, draft: Draft, tree: Tree, timeout: float = LONGEST_RUN, plan: Mapping[str, object] | None = None
    ) -> TestResults:
        case = draft.for_rehearsal(self.path, timeout, plan)
        sources = sources_of(case, case.starter)
        recorders = recorders_for(sources)
        job = recording(job_for(case, Patch(tree, "", 0), "", ""), recorders, sources.own)
        outcome = run_in_image(case, replace(job, collect=(*job.collect, NOTES, CPU_TIMES)), self.sandbox)
        return read_results(outcome, recorded(outcome, recorders, case.starter, tree))


def time_for(earlier: TestResults) -> float:
    """How long to wait for a run that is like an earlier one."""
    return 30 + 3 * earlier.seconds
