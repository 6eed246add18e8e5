"""Adds the project's other tests to a draft, so that a patch which breaks something else fails."""

from dataclasses import replace

from runner.authoring.draft import Draft
from runner.authoring.drafts import Drafter, Extent
from runner.authoring.fix import listed
from runner.authoring.logs import TestResults
from runner.authoring.rehearsal import Rehearsal, Stage
from runner.errors import InputError
from runner.text import counted

_SPARE_SECONDS = 10


def rehearsed_with_others(drafter: Drafter, extent: Extent, own: TestResults, stage: Stage) -> tuple[Draft, Rehearsal]:
    """`own` is the run of the commit's own tests. If the others cannot all be had, the nearer half is tried."""
    everything = drafter.other_tests()
    others = everything if stage.budget and own.passed else []
    while others:
        if tried := _try(drafter, extent, others, own, stage):
            break
        others = others[: len(others) // 2]
    else:
        draft = drafter.draft(extent)
        tried = draft, stage.rehearse(draft, own)
    draft, rehearsal = tried
    if unused := [path for path in everything if path not in draft.other_tests]:
        files = f"{counted(len(unused), 'file')} of the project's other tests ({listed(unused, 3)})"
        why = f"do not pass here within {stage.budget:g} s (see --other-tests)"
        if not own.passed:
            why = "were not tried, since none of the commit's own was seen to pass"
        draft = draft.noting(f"Left out, as they {why}: {files}.")
    return draft, rehearsal


def _try(
    drafter: Drafter, extent: Extent, others: list[str], own: TestResults, stage: Stage
) -> tuple[Draft, Rehearsal] | None:
    try:
        draft = drafter.draft(extent, others)
    except InputError:  # They are more than a case holds.
        return None
    # pytest keeps to the budget by itself, once the test that is under way has ended.
    budget = 2 * stage.budget if own.by_pytest else stage.budget
    first = stage.with_the_fix(draft, 2 * own.seconds + budget + _SPARE_SECONDS)
    spoils_own_tests = not set(own.passed).isdisjoint(first.failed)
    if first.outcome.timed_out or spoils_own_tests or first.by_pytest != own.by_pytest:
        return None
    if first.by_pytest:
        draft, first = _without_idle_files(drafter, extent, draft, first)
    second = stage.again(draft, first)
    can_leave_out = first.by_pytest or stage.toolchain.narrow
    if not second.ok and not (second.failed and can_leave_out):
        return None
    return draft, stage.rehearse(draft, first, second)


def _without_idle_files(
    drafter: Drafter, extent: Extent, draft: Draft, results: TestResults
) -> tuple[Draft, TestResults]:
    """Those in which no test passed. One that does not load would fail the command that names it."""
    passing_files = {test.partition("::")[0] for test in results.passed}
    idle = [path for path in draft.other_tests if path not in passing_files]
    if not idle:
        return draft, results

    def stays(test: str) -> bool:
        return test.partition("::")[0] not in idle

    failed = {test: message for test, message in results.failed.items() if stays(test)}
    results = replace(results, failed=failed, late=tuple(filter(stays, results.late)))
    return drafter.draft(extent, [path for path in draft.other_tests if path not in idle]), results
