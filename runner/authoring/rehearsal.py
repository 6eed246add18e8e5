"""Runs a suite with the fix and without, finds the tests that show the bug, and leaves out those that cannot judge."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from runner.authoring.draft import Draft
from runner.authoring.fix import listed
from runner.authoring.logs import TestResults
from runner.authoring.stage import Stage, time_for
from runner.text import counted

_HEADROOM = 5
_MOST_REPEATS = 5
_CPU_FOR_REPEATS = 8
"""Seconds. A suite that takes less is run again, since more runs find more flaky tests."""


@dataclass(frozen=True)
class Rehearsal:
    before: TestResults
    after: TestResults
    turned: tuple[str, ...] = ()
    """The tests that fail without the fix, and pass with it."""

    @property
    def works(self) -> bool:
        """Whether any test runs, and passes, with the fix."""
        return self.after.ok or bool(self.after.passed)

    @property
    def shows_fault(self) -> bool:
        fails_as_a_whole = self.after.ok and not self.before.ok and not self.before.failed
        return self.works and (bool(self.turned) or fails_as_a_whole or self.before.outcome.timed_out)


def rehearse(draft: Draft, after: TestResults, stage: Stage) -> tuple[Draft, Rehearsal]:
    """Settles the verifier, from a first run with the fix."""
    rehearsal = Rehearsal(after, after)
    draft = replace(draft, pytest=after.by_pytest) if rehearsal.works else draft
    if not rehearsal.works:
        return draft, rehearsal
    stage.say("Running them without the fix…")
    before = stage.run(draft, draft.starter, time_for(after))
    rehearsal = Rehearsal(before, after, turned_by(before, after, draft))
    if not rehearsal.shows_fault:
        return _narrowed(draft, rehearsal, (), stage), rehearsal
    stage.say("Looking for flaky tests…")
    flaky = _flaky_failures(draft, rehearsal, stage)
    spent = 0.0
    for _ in range(_MOST_REPEATS):
        settled = _narrowed(draft, rehearsal, flaky, stage)
        last = stage.run(settled, draft.solved, time_for(after))
        spent += last.cpu
        flaky |= set(last.failed)
        if not last.failed and spent >= _CPU_FOR_REPEATS:
            break
    settled = _narrowed(draft, rehearsal, flaky, stage)
    turned = tuple(name for name in rehearsal.turned if name in settled.first or name not in settled.left_out)
    notes = _why_left_out(rehearsal, flaky, settled.left_out)
    timeout = 60 * max(1, math.ceil(last.cpu * _HEADROOM / 60), math.ceil(last.seconds * 2 / 60))
    return replace(settled, timeout=timeout).noting(*notes), replace(rehearsal, turned=turned)


def turned_by(before: TestResults, after: TestResults, draft: Draft) -> tuple[str, ...]:
    """The tests that pass in one run, and did not in the run before."""
    if before.ok:
        return ()
    if after.by_pytest and not before.by_pytest:  # The starter hung or died, so no test reported.
        return tuple(name for name in after.passed if name.partition("[")[0] in draft.changed_tests)
    failed, ran = set(before.failed), {*before.passed, *before.failed}
    if before.by_pytest:
        return tuple(name for name in after.passed if name in failed or name.partition("::")[0] in failed)
    if failed - set(after.failed):  # The rest may only have been cut short.
        return tuple(name for name in after.passed if name in failed)
    return tuple(name for name in after.passed if name not in ran)


def _flaky_failures(draft: Draft, rehearsal: Rehearsal, stage: Stage) -> set[str]:
    """Runs again what failed, with the fix and without, and gives the tests that then pass."""
    flaky: set[str] = set()
    if rehearsal.before.by_pytest:
        for tree, names in ((draft.solved, rehearsal.after.failed), (draft.starter, rehearsal.turned)):
            if tests := tuple(name for name in names if "::" in name):
                flaky.update(stage.run(replace(draft, only=tests), tree, time_for(rehearsal.after)).passed)
    return flaky


def _narrowed(draft: Draft, rehearsal: Rehearsal, flaky: Collection[str], stage: Stage) -> Draft:
    """Leaves out the tests that fail with the fix and the flaky ones, and puts those that show the bug first."""
    after = rehearsal.after
    if after.by_pytest:
        siblings = _siblings(flaky, (*after.passed, *after.failed))
        is_trusted = (name not in siblings or after.notes[name].rank < 2 for name in rehearsal.turned)
        first = [
            name for name, trusted in zip(rehearsal.turned, is_trusted, strict=True) if trusted and name not in flaky
        ]
        left_out = {*after.failed, *flaky, *siblings} - set(first)
        return replace(draft, first=tuple(first), left_out=tuple(sorted(left_out)))
    draft = replace(draft, left_out=tuple(sorted({*after.failed, *flaky})))
    if not (rehearsal.turned and after.passed_in_first_command.issuperset(rehearsal.turned)):
        draft = replace(draft, first_command=None)
    narrow = stage.toolchain.narrow
    if not (draft.left_out and draft.inferred and draft.command and narrow):
        return replace(draft, left_out=())
    return replace(
        draft,
        command=narrow(draft.command, after.passed, draft.left_out),
        first_command=draft.first_command and narrow(draft.first_command, after.passed, draft.left_out),
    )


def _siblings(flaky: Iterable[str], tests: Iterable[str]) -> set[str]:
    """The tests that share a function or a class with a flaky one. What made it flake may well make them."""

    def group(name: str) -> str:
        return "::".join(name.partition("[")[0].split("::")[:2])

    groups = set(map(group, flaky))
    return {name for name in tests if group(name) in groups}


def _why_left_out(rehearsal: Rehearsal, flaky: Collection[str], left_out: Collection[str]) -> list[str]:
    failed = [name for name in left_out if name in rehearsal.after.failed and name not in flaky]
    broken = [name for name in failed if name in rehearsal.before.passed]
    remarks = (
        ("as they fail with the fix and without", [name for name in failed if name not in broken]),
        ("as they pass without the fix, and fail with it", broken),
        ("as they or their siblings are flaky", [name for name in left_out if name not in failed]),
    )
    return [f"Left out, {why}: {counted(len(names), 'test')} ({listed(names, 3)})." for why, names in remarks if names]
