"""Gives the verifier the solution's copy of the tests that it changes, where the starter's will not do."""

from dataclasses import replace

from runner.cases.case import CodingCase, TestsFrom
from runner.cases.prompt import protection_of
from runner.patch import Patch
from runner.patch.runner_settings import with_settings_of
from runner.tree import File, overlay, with_changes


def with_chosen_tests(case: CodingCase, patch: Patch) -> tuple[CodingCase, Patch]:
    """The case and the patch as the verifier meets them. A whole file of tests becomes a hidden one."""
    if case.tests_from is not TestsFrom.SOLUTION:
        return case, patch
    protection = protection_of(case)
    hidden: dict[str, File] = {}
    changes: dict[str, File | None] = {}
    for path in protection.changed_by_solution:
        solved = protection.solved.get(path)
        if protection.lifts(path):
            continue
        if not protection.covers(path):
            changes[path] = with_settings_of(path, solved, patch.tree.get(path))
        elif solved is None:
            changes[path] = None
        else:
            hidden[path] = solved
    return replace(case, hidden=overlay(hidden, case.hidden)), replace(patch, tree=with_changes(patch.tree, changes))
