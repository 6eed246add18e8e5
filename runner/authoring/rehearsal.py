"""Runs a draft's tests in the sandbox, with the fix and without, and settles the verifier by what they did."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from runner.authoring.draft import Draft
from runner.authoring.fix import listed
from runner.authoring.logs import NOTES, TestResults, read_results
from runner.cases.case import CodingCase
from runner.languages.toolchain import Toolchain
from runner.patch import Patch
from runner.sandbox.sandbox import Sandbox
from runner.text import counted
from runner.tree import Tree
from runner.verify.job import job_for, run_in_image, sources_of, spec_of
from runner.verify.recording import recorded, recorders_for, recording

_FIRST_RUN_SECONDS = 600
"""Seconds for the solution's first run, which may be of a whole slow suite."""
_HEADROOM = 5
_MOST_TRACED = 40
_LACKS = r"ModuleNotFoundError|FileNotFoundError|NotFound\b|fixture '\w+' not found|async def functions are not"


@dataclass(frozen=True)
class Rehearsal:
    before: TestResults
    after: TestResults
    changed: tuple[str, ...] = ()
    """The Python tests that the commit adds or alters."""
    flaky: tuple[str, ...] = ()
    """Those of `after.failed` that passed in one run with the fix."""

    @property
    def turned(self) -> list[str]:
        """The tests that the fix turns green."""
        if self.before.ok:
            return []
        if self.before.failed and not self.before.by_pytest:  # The rest may only have been cut short.
            return [name for name in self.after.passed if name in self.before.failed]
        if self.after.by_pytest and not self.before.by_pytest:  # The starter hung or died, so no test reported.
            return _among(self.after.passed, self.changed)
        earlier = set(self.before.passed)
        return [name for name in self.after.passed if name not in earlier]

    @property
    def shows_fault(self) -> bool:
        return bool(self.turned) or (self.after.ok and not self.before.ok) or self.before.outcome.timed_out


@dataclass(frozen=True)
class Stage:
    """Where a case's drafts are run. Each method raises Fault if the image cannot be had, or the tests cannot start."""

    path: Path
    sandbox: Sandbox
    toolchain: Toolchain
    budget: float
    """Seconds for the tests that the commit did not change."""

    def with_the_fix(self, draft: Draft, timeout: float = _FIRST_RUN_SECONDS) -> TestResults:
        # A command that the user gave is run in full.
        is_timed = self.budget and draft.inferred and draft.changed_tests
        case = draft.for_rehearsal(self.path, timeout, self.budget if is_timed else None)
        self.sandbox.prepare(spec_of(case))
        return self._run(case, draft.solved)

    def again(self, draft: Draft, first: TestResults) -> TestResults:
        """With the fix, and without the tests that failed or came too late in the first run."""
        case = self.narrowed(draft, first).for_rehearsal(self.path, _time_for(first))
        return self._run(case, draft.solved)

    def rehearse(self, draft: Draft, first: TestResults, second: TestResults | None = None) -> Rehearsal:
        """From one or two runs with the fix. A test counts as passing only if it does so in both."""
        if not first.ok and not first.passed:
            return Rehearsal(first, first)
        second = second or self.again(draft, first)
        flaky = {name: message for name, message in second.failed.items() if name not in first.failed}
        passed = tuple(name for name in first.passed if name not in flaky)
        after = replace(first, passed=passed, failed={**first.failed, **flaky})
        case = replace(draft, left_out=after.late).for_rehearsal(self.path, _time_for(after))
        rehearsal = Rehearsal(self._run(case, draft.starter), after, tuple(draft.changed_tests), tuple(flaky))
        return self._with_calls(draft, rehearsal) if after.by_pytest and rehearsal.turned else rehearsal

    def narrowed(self, draft: Draft, results: TestResults) -> Draft:
        """Less the tests that failed or came too late, where the test runner can be told so."""
        left_out = tuple(sorted([*results.failed, *results.late]))
        if results.by_pytest:
            return replace(draft, left_out=left_out)
        if left_out and draft.inferred and draft.command and self.toolchain.narrow:
            return replace(
                draft, left_out=left_out, command=self.toolchain.narrow(draft.command, results.passed, left_out)
            )
        return draft

    def _with_calls(self, draft: Draft, rehearsal: Rehearsal) -> Rehearsal:
        """In runs of their own, since looking at a test's values may change them."""
        case = draft.for_rehearsal(self.path, _time_for(rehearsal.after), traced=rehearsal.turned[:_MOST_TRACED])
        after = replace(rehearsal.after, calls=self._run(case, draft.solved).calls)
        before = rehearsal.before
        if before.by_pytest:
            before = replace(before, calls=self._run(case, draft.starter).calls)
        return replace(rehearsal, before=before, after=after)

    def _run(self, case: CodingCase, tree: Tree) -> TestResults:
        sources = sources_of(case, case.starter)
        recorders = recorders_for(sources)
        job = recording(job_for(case, Patch(tree, "", 0), "", ""), recorders, sources.own)
        outcome = run_in_image(case, replace(job, collect=(*job.collect, NOTES)), self.sandbox)
        return read_results(outcome, recorded(outcome, recorders, case.starter, tree))


def _time_for(earlier: TestResults) -> float:
    return 30 + 3 * earlier.seconds


def shortfall(draft: Draft, after: TestResults) -> tuple[bool, int, int]:
    """How far the fix is from passing for want of files or packages, gravest first. Zeros if nothing hints at it."""
    own = [*_among(after.failed, draft.changed_tests), *(name for name in after.failed if "::" not in name)]
    lacking = [message for message in after.failed.values() if re.search(_LACKS, message)]
    return not after.ok and not after.passed, len(own), len(lacking)


def _among(names: Iterable[str], functions: Iterable[str]) -> list[str]:
    wanted = set(functions)
    return [name for name in names if name.partition("[")[0] in wanted]


def unrehearsed(draft: Draft) -> Draft:
    """With nothing to go by but the command."""
    return replace(draft, pytest=draft.pytest and re.search(r"\bpy\.?test\b", draft.command or "") is not None)


def settled(draft: Draft, rehearsal: Rehearsal, stage: Stage) -> Draft:
    after = rehearsal.after
    if not after.ok and not after.passed:
        return unrehearsed(draft)
    draft = replace(stage.narrowed(draft, after), timeout=_timeout(after.seconds))
    if draft.left_out:
        draft = draft.noting(*_why_left_out(rehearsal))
    return replace(draft, pytest=after.by_pytest)


def _why_left_out(rehearsal: Rehearsal) -> list[str]:
    failed = sorted(set(rehearsal.after.failed) - set(rehearsal.flaky))
    broken = [name for name in failed if name in rehearsal.before.passed]
    remarks = (
        ("as they fail with the fix and without", [name for name in failed if name not in broken]),
        ("as they pass without the fix, and fail with it", broken),
        ("as they passed only one of two runs with the fix", list(rehearsal.flaky)),
        ("to keep the verifier quick (see --other-tests)", list(rehearsal.after.late)),
    )
    return [f"Left out, {why}: {counted(len(names), 'test')} ({listed(names, 3)})." for why, names in remarks if names]


def _timeout(seconds: float) -> int:
    return 60 * max(1, math.ceil(seconds * _HEADROOM / 60))
