"""The files that a patch adds beside its fix, such as a script that showed the bug. They count neither way.

The recorders keep pytest, unittest and node:test from collecting them. Other runners and builds cannot be told, so a
patch that fails is tried again without those that are tests or programs of their own.
"""

import re

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.languages import LANGUAGES
from runner.patch import Patch, diff_trees
from runner.tree import File, Tree, with_changes

_STANDS_ALONE = [each for language in LANGUAGES for each in language.stands_alone.items()]


def added_files(case: CodingCase, tree: Tree) -> list[str]:
    """Less those that the task may ask for: the solution adds them too, or the case lifts their protection."""
    added = tree.keys() - case.starter.keys() - case.hidden.keys()
    if not added:
        return []
    protection = protection_of(case)
    return [path for path in added - protection.solved.keys() if not protection.lifts(path)]


def without_scratch_programs(case: CodingCase, patch: Patch) -> Patch | None:
    """None if it adds no such file, or nothing else."""
    scratch = [path for path in added_files(case, patch.tree) if _stands_alone(path, patch.tree[path])]
    if not scratch:
        return None
    tree = with_changes(patch.tree, dict.fromkeys(scratch))
    diff = diff_trees(case.starter, tree)
    return Patch(tree, diff, patch.size, patch.repairs, tuple(sorted({*patch.dropped, *scratch}))) if diff else None


def _stands_alone(path: str, file: File) -> bool:
    return any(path.endswith(endings) and re.search(pattern, file.data) for endings, pattern in _STANDS_ALONE)
