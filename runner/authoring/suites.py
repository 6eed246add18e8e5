"""Chooses the tests that count: the whole suite if its CPU time fits the budget, or else those nearest the fix."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate

from runner.authoring.draft import Draft
from runner.authoring.fix import Fix, listed
from runner.authoring.logs import TestResults
from runner.authoring.stage import Stage, time_for
from runner.authoring.toolchains import home_of, nearest_first, other_tests, own_tests, usual_command
from runner.languages import python
from runner.languages.python.pytest import whole_suite
from runner.patch.compare import changes_between, lines_of
from runner.text import counted
from runner.tree import File

Suite = tuple[Draft, TestResults]
"""A draft with its tests chosen, and their run with the fix."""

_LOOKING = 1.5
"""Of a suite that does not fit, this many budgets are spent on looking for tests that run the changed lines."""
_KEEPING = 0.5
"""And tests are kept for this share of the budget."""


def suites(draft: Draft, fix: Fix, stage: Stage) -> Iterator[Suite]:
    """The suites to try, until one shows the bug."""
    if draft.inferred and draft.pytest:
        yield from _of_pytest(draft, fix, stage)
    elif draft.inferred:
        yield from _by_files(draft, fix, stage)
    else:
        stage.say("Running the tests with the fix…")
        yield draft, stage.run(draft, draft.solved)


def _of_pytest(draft: Draft, fix: Fix, stage: Stage) -> Iterator[Suite]:
    whole = replace(draft, command=whole_suite(home_of(fix, python.TOOLCHAIN)))
    stage.say("Running the project's tests with the fix…")
    results = stage.run(whole, draft.solved, plan=_plan(draft, fix, stage.budget))
    if results.by_pytest:
        yield _within_budget(whole, results, stage.budget)
    ran = {name.partition("::")[0] for name in results.notes}
    # The project's settings may not choose the changed files, or another file may end the session.
    if draft.command and not ran.issuperset(test.partition("::")[0] for test in draft.changed_tests or fix.tests):
        stage.say("Running the changed test files with the fix…")
        draft = draft.noting("Left out, as they could not be run with the commit's own: the project's other tests.")
        yield draft, stage.run(draft, draft.solved)
    elif not results.by_pytest:
        yield whole, results
    if results.not_run and fix.tests - ran:
        yield from _readers_of_data(whole, stage)


def _plan(draft: Draft, fix: Fix, budget: float) -> dict[str, object]:
    """Tells the plugin which tests are nearest, and which lines the fix changes."""
    stems = [posixpath.basename(path).partition(".")[0] for path in (*sorted(fix.tests), *sorted(fix.source))]
    folders = [posixpath.basename(posixpath.dirname(path)) for path in sorted(fix.tests)]
    lines: dict[str, list[int]] = {}
    for path in fix.source & draft.solved.keys():
        old, new = (lines_of(tree.get(path, File(b"")).data) for tree in (draft.starter, draft.solved))
        for change in changes_between(old, new):
            lines.setdefault(path, []).extend(
                range(change.new_start + 1, max(change.new_end, change.new_start + 1) + 1)
            )
    return {
        "seconds": max(_LOOKING * budget, 1e-9),
        "words": list(dict.fromkeys([*stems, *folders])),
        "files": {path: rank for rank, path in enumerate(nearest_first(fix, python.TOOLCHAIN))},
        "lines": lines,
    }


def _within_budget(draft: Draft, results: TestResults, budget: float) -> Suite:
    """Each count that comes from a time is rounded down to a power of two, so that every cut gives the same tests."""
    notes = {name: note for name, note in results.notes.items() if "::" in name}
    others = [name for name in notes if notes[name].rank]
    if not results.not_run and sum(notes[name].cpu for name in others) <= budget:
        return draft, results
    seen = others[: _power_of_two(len(others))] if results.not_run else others
    seen.sort(key=lambda name: (notes[name].rank, not notes[name].runs_changed_line))
    fitting = sum(spent <= _KEEPING * budget for spent in accumulate(notes[name].cpu for name in seen))
    named = sum(notes[name].rank == 1 for name in seen[:8])
    kept = {*(name for name in notes if not notes[name].rank), *seen[: max(_power_of_two(fitting), named)]}
    total = len(notes) + results.not_run
    note = (
        f"The suite takes over {budget:g} s (see --other-tests), so the nearest {len(kept):,} of {total:,} tests count."
    )
    draft = replace(draft, only=tuple(sorted(kept))).noting(note)
    return draft, replace(
        results,
        passed=tuple(name for name in results.passed if name in kept),
        failed=tuple(name for name in results.failed if name in kept or "::" not in name),
    )


def _power_of_two(count: int) -> int:
    return 1 << count.bit_length() - 1 if count else 0


def _readers_of_data(draft: Draft, stage: Stage) -> Iterator[Suite]:
    """Any test may read a changed file of data, so the whole suite is run to find those that fail on the starter."""
    stage.say("Running the whole suite without the fix…")
    before = stage.run(draft, draft.starter)
    if failing := tuple(name for name in before.failed if "::" in name):
        note = (
            f"The suite takes over {stage.budget:g} s (see --other-tests), so only the tests that the fix turns count."
        )
        draft = replace(draft, only=failing).noting(note)
        yield draft, stage.run(draft, draft.solved, time_for(before))


def _by_files(draft: Draft, fix: Fix, stage: Stage) -> Iterator[Suite]:
    if draft.command:
        stage.say("Running the commit's tests with the fix…")
        own = stage.run(draft, draft.solved)
        yield _with_others(draft, own, fix, stage)
    if check := stage.toolchain.type_check(fix.after, home_of(fix, stage.toolchain)):
        stage.say("Checking the types with the fix…")
        draft = replace(draft, command=f"{check}\n{draft.command}" if draft.command else check)
        yield draft, stage.run(draft, draft.solved)


def _with_others(draft: Draft, own: TestResults, fix: Fix, stage: Stage) -> Suite:
    """Adds the files of the other tests. If they do not all pass in time, the nearer half is tried."""
    everything = other_tests(fix, stage.toolchain)
    others = everything if stage.budget and (own.passed or own.ok) else []
    suite = draft, own
    while others:
        stage.say(f"Running {counted(len(others), 'file')} of other tests with the fix…")
        command = usual_command(fix, stage.toolchain, [*own_tests(fix, stage.toolchain), *others])
        fuller = replace(draft, command=command, other_tests=tuple(others), first_command=draft.command)
        results = stage.run(fuller, draft.solved, time_for(own) + 3 * stage.budget)
        can_leave_out = stage.toolchain.narrow and results.failed and set(own.passed) <= set(results.passed)
        if (results.ok or can_leave_out) and results.cpu - own.cpu <= stage.budget:
            suite = fuller, replace(results, passed_in_first_command=frozenset(own.passed))
            break
        others = others[: len(others) // 2]
    if unused := everything[len(others) :]:
        files = f"{counted(len(unused), 'file')} of the project's other tests ({listed(unused, 3)})"
        note = f"Left out, as they do not pass here within {stage.budget:g} s (see --other-tests): {files}."
        return suite[0].noting(note), suite[1]
    return suite
