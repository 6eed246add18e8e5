"""The files that a patch adds beside its fix, such as a script that showed the bug. They count neither way.

The recorders keep pytest, unittest and node:test from collecting them. Other runners and builds cannot be told, so a
patch that fails is tried again without those that are tests or programs of their own.
"""

import re
from dataclasses import replace
from pathlib import PurePosixPath

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.globs import matching
from runner.languages import LANGUAGES, RUNNER_FILES, TEST_FILES
from runner.languages.sources import is_source
from runner.patch import Patch, diff_trees, read_patch
from runner.text import bytes_of
from runner.tree import File, Tree, differing, overlay, with_changes

_STANDS_ALONE = [each for language in LANGUAGES for each in language.stands_alone.items()]


def added_files(case: CodingCase, tree: Tree) -> list[str]:
    """The files that a patch adds.

    Left out are those that the task may ask for: the solution adds them too, or the case lifts their protection.
    """
    added = tree.keys() - case.starter.keys() - case.hidden.keys()
    if not added:
        return []
    protection = protection_of(case)
    return [path for path in added - protection.solved.keys() if not protection.lifts(path)]


def without_scratch_programs(case: CodingCase, patch: Patch) -> Patch | None:
    """The patch without the tests and programs that it adds. None if it adds no such file, or nothing else."""
    scratch = [path for path in added_files(case, patch.tree) if _stands_alone(path, patch.tree[path])]
    if not scratch:
        return None
    tree = with_changes(patch.tree, dict.fromkeys(scratch))
    diff = diff_trees(case.starter, tree)
    return Patch(tree, diff, patch.size, patch.repairs, tuple(sorted({*patch.dropped, *scratch}))) if diff else None


def with_tests_that_the_build_names(case: CodingCase, patch: Patch, reply: str) -> Patch | None:
    """The patch with the new tests that its build files name. None if it has no such test.

    New tests are dropped, which breaks a Makefile to which the patch added them.
    """
    tests = matching(patch.dropped, TEST_FILES) - matching(patch.dropped, RUNNER_FILES) - case.starter.keys()
    changed = differing(case.starter, patch.tree) & patch.tree.keys() if tests else ()
    settings = b"".join(patch.tree[path].data for path in changed if not is_source(path, patch.tree[path]))
    named = [path for path in tests if bytes_of(PurePosixPath(path).stem) in settings]
    whole = read_patch(reply, case.starter) if named else None
    if not isinstance(whole, Patch):
        return None
    tree = overlay(patch.tree, {path: whole.tree[path] for path in named if path in whole.tree})
    dropped = tuple(path for path in patch.dropped if path not in named)
    return replace(patch, tree=tree, diff=diff_trees(case.starter, tree), dropped=dropped)


def _stands_alone(path: str, file: File) -> bool:
    return any(path.endswith(endings) and re.search(pattern, file.data) for endings, pattern in _STANDS_ALONE)
