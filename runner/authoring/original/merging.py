"""Puts a fix on top of its culprit, as if it had been made the same day."""

import re
from dataclasses import replace
from pathlib import Path

from runner.authoring.fix import Fix, listed, read_fix, taken_apart
from runner.authoring.git import MARKER_SIZE, Commit, Repository
from runner.authoring.original.layout import differ_in_layout_only, without_layout
from runner.authoring.snapshot import Snapshot
from runner.errors import InputError
from runner.failures import FailureMode
from runner.patch import Rejection, read_patch
from runner.patch.compare import changes_between, lines_of
from runner.text import bytes_of, one_line, read_text, shown
from runner.tree import File, differing

_CONFLICT = re.compile(
    rb"(?ms)^<{%d} [^\n]*\n(?P<ours>.*?)^\|{%d} [^\n]*\n(?P<base>.*?)^={%d}\r?\n(?P<theirs>.*?)^>{%d} [^\n]*\n"
    % ((MARKER_SIZE,) * 4)
)


def task_of_commit(fix: Fix, commit: Commit) -> Fix:
    """The change from the culprit's parent to the culprit with the fix. Raises InputError if there can be none."""
    repository = fix.before.repository
    if not repository.is_ancestor(commit.id, fix.commit.id):
        raise InputError(f"commit {commit.short} is not in the history before {fix.commit.short}, so it is no culprit")
    if not commit.parents:
        raise InputError(f"the history begins with commit {commit.short}, so there is no earlier code to start from")
    culprit = read_fix(repository, commit.id)
    solved = culprit.after
    steps = _steps_to_a_solution(fix, commit)
    for step in steps:
        solved = _with(step, solved, commit)
    paths = {path for tree in (culprit.before, solved) for path in tree}
    changed = {path for path in paths if _differ(path, culprit.before, solved)}
    if not any(_differ(path, culprit.after, solved) for path in paths - _tests_among(paths, steps)):
        raise InputError(f"the fix changes no code that commit {commit.short} had")
    if fix.commit.is_revert and not changed & culprit.source:
        return _without_a_solution(fix, culprit, solved)
    task = taken_apart(fix.commit, culprit.before, solved, changed, f"commit {commit.short}, with the fix,")
    return replace(task, culprit=culprit)


def task_of_patch(fix: Fix, path: Path) -> Fix:
    """The patch was never committed, so the fix's commit holds the whole task, done right."""
    patch = read_patch(read_text(path), dict(fix.before))
    if isinstance(patch, Rejection):
        cause = f"it does not apply to the parent of {fix.commit.short} ({one_line(patch.detail, 300)})"
        if patch.reason.mode is FailureMode.REFUSED:
            cause = "it holds no diff that changes anything"
        raise InputError(f"{shown(path)}: {cause}; give the output of `git diff --no-color` from before that commit")
    changed = differing(fix.before, patch.tree)
    after = fix.before.with_changes({name: patch.tree.get(name) for name in changed})
    culprit = taken_apart(replace(fix.commit, message=""), fix.before, after, changed, f"{shown(path)}: it")
    its_alone = {name: after[name] for name in culprit.tests if name not in fix.after}
    return replace(fix, after=fix.after.with_changes(its_alone), tests=fix.tests.union(its_alone), culprit=culprit)


def _differ(path: str, one: Snapshot, other: Snapshot) -> bool:
    return one.entries.get(path) != other.entries.get(path) and one.get(path) != other.get(path)


def _tests_among(paths: set[str], steps: list[Fix]) -> set[str]:
    return {path for path in paths if any(path in step.tests for step in steps)}


def _steps_to_a_solution(fix: Fix, culprit: Commit) -> list[Fix]:
    """The fix alone, or where the culprit was reverted: the revert, and the commit that did the work again."""
    repository = fix.before.repository
    if not fix.commit.is_revert or culprit.id[:7] not in fix.commit.message:
        reverts = _mentioning(repository, f"This reverts commit {culprit.id}", fix.commit.parents[0], f"^{culprit.id}")
        return [*(read_fix(repository, revert.id) for revert in reverts[-1:]), fix]
    later = (repository.resolve("HEAD") or fix.commit.id, f"^{fix.commit.id}")
    again = _mentioning(repository, fix.commit.id[:7], *later) or _mentioning(repository, culprit.subject, *later)
    return [fix, *(read_fix(repository, commit.id) for commit in again[-1:])]


def _mentioning(repository: Repository, text: str, *revisions: str) -> list[Commit]:
    return repository.commits("--no-merges", "--fixed-strings", f"--grep={text}", *revisions)


def _with(fix: Fix, tree: Snapshot, culprit: Commit) -> Snapshot:
    """Merges the fix into the tree, file by file. A test that will not merge is taken as the fix has it."""
    deleted_tests = {path for path in fix.before if path not in fix.after} - fix.source - fix.given
    changes: dict[str, File | None] = {}
    conflicts = []
    for path in sorted(fix.source | fix.tests | fix.given | deleted_tests):
        was_moved = path in fix.before and path not in tree
        name = tree.repository.path_then(path, culprit.id, fix.commit.parents[0]) if was_moved else path
        ours, base, theirs = tree.get(name), fix.before.get(path), fix.after.get(path)
        if ours == base:
            changes[name] = theirs
        elif ours and base and theirs and (merged := _merged(path, ours, base, theirs, tree.repository)):
            changes[name] = merged
        elif path in fix.tests:
            changes[name] = theirs
        elif path in fix.source and ours:  # A file that came later has none of the culprit's code.
            conflicts.append(path)
    if conflicts:
        raise InputError(f"the fix conflicts with commit {culprit.short} in {listed(conflicts)}")
    return tree.with_changes(changes)


def _merged(path: str, ours: File, base: File, theirs: File, repository: Repository) -> File | None:
    if any(file.binary or file.link for file in (ours, base, theirs)):
        return None
    if differ_in_layout_only(path, ours.data, base.data):
        return theirs
    data = _CONFLICT.sub(_settled, repository.merged(ours.data, base.data, theirs.data))
    return None if _CONFLICT.search(data) else replace(theirs, data=data)


def _settled(conflict: re.Match[bytes]) -> bytes:
    """Settles a conflict with reformatting, or with lines that merely stand next to those of the fix."""
    ours, base, theirs = conflict["ours"], conflict["base"], conflict["theirs"]
    if without_layout(ours) == without_layout(base):
        return theirs
    if theirs.startswith(base):
        return ours + theirs.removeprefix(base)
    if theirs.endswith(base):
        return theirs.removesuffix(base) + ours
    settled, old, new = lines_of(ours), lines_of(base), lines_of(theirs)
    for change in changes_between(old, new):
        replaced = old[change.start : change.end]
        places = [at for at in range(len(settled)) if settled[at : at + len(replaced)] == replaced]
        if not replaced or len(places) != 1:
            return conflict[0]
        settled[places[0] : places[0] + len(replaced)] = new[change.new_start : change.new_end]
    return bytes_of("".join(settled))


def _without_a_solution(revert: Fix, culprit: Fix, reverted: Snapshot) -> Fix:
    """The task is judged by the culprit's tests, which the revert took away, and by any that the revert brought."""
    tests = reverted.only(revert.tests)
    for path in culprit.tests:
        ours, base, theirs = (tree.get(path, File(b"")).data for tree in (culprit.after, culprit.before, reverted))
        tests[path] = replace(culprit.after[path], data=reverted.repository.merged(ours, base, theirs, "--union"))
    after = culprit.before.with_changes({**culprit.after.only(culprit.given), **tests})
    return replace(culprit, commit=revert.commit, after=after, tests=frozenset(tests), related=(), culprit=culprit)
