"""A commit, taken apart into the fix, its tests and the rest."""

import re
from collections.abc import Set
from dataclasses import dataclass

from runner.authoring.git import Commit, Repository
from runner.authoring.inline_tests import code_and_tests
from runner.authoring.roles import FileRole, is_test_support, role_of
from runner.authoring.snapshot import Snapshot
from runner.cases.secrets.files import is_secret_file
from runner.errors import InputError
from runner.text import one_line, shown

_MOST_MERGED = 20


@dataclass(frozen=True)
class Fix:
    commit: Commit
    before: Snapshot
    after: Snapshot
    source: frozenset[str]
    """Changed, added or deleted: what a model must do too."""
    tests: frozenset[str]
    """Changed or added."""
    given: frozenset[str]
    """Other changes that the tests may rest on, and that no model could be asked for: manifests and binary files."""
    related: tuple[Commit, ...]
    """What a merge brought in, or what a revert took back."""
    inline_tests: frozenset[str] = frozenset()
    """The source files whose own tests it changes."""
    culprit: "Fix | None" = None
    """For an original task: the change that brought the bug in. `before` is then its parent, and `after` has both."""

    @property
    def time_of_the_starter(self) -> Commit:
        """The commit by whose day and history the packages are chosen."""
        return self.culprit.commit if self.culprit else self.commit


def read_fix(repository: Repository, revision: str) -> Fix:
    commit = repository.commit(revision)
    where = f"{shown(repository.path)}: commit {commit.short}"
    if repository.is_cut_off(commit):
        raise InputError(f"{where} is where this shallow clone ends; run `git fetch --unshallow` there")
    if not commit.parents:
        raise InputError(f"{where} is the first, so there is no earlier code to start from; name the commit of a fix")
    before, after = Snapshot(repository, commit.parents[0]), Snapshot(repository, commit.id)
    changed = {change.path for change in repository.changes([commit]).get(commit.id, ())}
    if lacking := sorted(changed & {*before.absent, *after.absent}):
        raise InputError(f"{where} changes {listed(lacking)}, which this partial clone lacks; use a complete clone")
    return taken_apart(commit, before, after, changed, where)


def taken_apart(commit: Commit, before: Snapshot, after: Snapshot, changed: Set[str], where: str) -> Fix:
    """Sorts the changed paths by their roles. Raises InputError, which begins with `where`, if none is source."""
    roles = {
        path: _role(path, after if path in after else before) for path in changed if path in before or path in after
    }
    binary = {path for path in roles if any(path in tree and tree[path].binary for tree in (before, after))}

    def of(role: FileRole) -> frozenset[str]:
        return frozenset(path for path in roles if roles[path] is role)

    # A fix may lie in an example or a manifest, but only where nothing else changed.
    candidates = (of(role) - binary for role in (FileRole.SOURCE, FileRole.EXAMPLE, FileRole.BUILD))
    fixed = next(filter(None, candidates), frozenset())
    source = frozenset(path for path in fixed if not is_secret_file(path))
    if not source:
        raise InputError(f"{where} {_instead(changed, roles, binary)}, so there is no fix to ask for; name the fix")
    given = (of(FileRole.BUILD) | (of(FileRole.SOURCE) & binary)) - source
    inline = frozenset(path for path in source if _changes_inline_tests(path, before, after))
    tests = of(FileRole.TEST) & frozenset(after)
    return Fix(commit, before, after, source, tests, given, _related(before.repository, commit), inline)


def _changes_inline_tests(path: str, before: Snapshot, after: Snapshot) -> bool:
    if path not in after:
        return False
    old, new = (code_and_tests(path, tree[path].data if path in tree else b"")[1] for tree in (before, after))
    return bool(new) and old != new


def listed(paths: list[str], most: int = 4) -> str:
    more = f" and {len(paths) - most:,} more" if len(paths) > most else ""
    return one_line(", ".join(paths[:most]), 600) + more


def _role(path: str, tree: Snapshot) -> FileRole:
    role = role_of(path)
    return FileRole.SOURCE if role is FileRole.TEST and is_test_support(path, tree.text(path)) else role


def _instead(changed: Set[str], roles: dict[str, FileRole], binary: set[str]) -> str:
    if not changed:
        return "changes nothing against its first parent"
    if set(roles.values()) == {FileRole.TEST}:
        return "changes only tests"
    if any(roles[path] is FileRole.SOURCE for path in binary):
        return "changes no source but binary files, which a model cannot write"
    return "changes only tests, docs, submodules or other files that are no source code"


def _related(repository: Repository, commit: Commit) -> tuple[Commit, ...]:
    if len(commit.parents) > 1:
        choice = (f"--max-count={_MOST_MERGED}", "--no-merges", *commit.parents[1:], f"^{commit.parents[0]}")
        return tuple(repository.commits(*choice))
    return reverted_by(repository, commit)


def reverted_by(repository: Repository, commit: Commit) -> tuple[Commit, ...]:
    named = re.findall(r"This reverts commit ([0-9a-f]{7,64})", commit.message)[:_MOST_MERGED]
    return tuple(repository.commit(found) for found in map(repository.resolve, named) if found)
