"""Which files a patch may not change: the tests, whatever steers the program that runs them, and build output."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from runner.globs import matching
from runner.languages import RUNNER_FILES, TEST_FILES
from runner.languages.python.code import is_unittest_module
from runner.languages.python.shadows import FOR_PYTEST, shadows_a_module
from runner.patch.runner_settings import with_settings_kept
from runner.text import one_line
from runner.tree import File, Tree, all_folders, differing, folders_of

_DEFAULT_GLOBS = (*TEST_FILES, *RUNNER_FILES)
_MOST_NAMED = 20


@dataclass(frozen=True)
class Protection:
    """Made by `protection_for`. With no arguments it protects nothing."""

    globs: tuple[str, ...] | None = ()
    """The case's `protect`, which adds to the default. With no globs it lifts all, and None is the default alone."""
    starter: Tree = field(default_factory=dict)
    solved: Tree = field(default_factory=dict)
    """The starter with all of the solution's changes. With no solution, the starter."""
    shadowable: Callable[[], frozenset[str]] = lambda: FOR_PYTEST
    """Finds the library modules that the verifier may import from the starter's top folder. It reads the whole case."""
    build_output: frozenset[str] = frozenset()
    """The files and folders that the verifier makes."""
    fix_is_in_tests: bool = False
    """The controls have shown that the task is to change what is in `changed_by_solution`."""

    def covers(self, path: str) -> bool:
        """Whether every change to this path is dropped."""
        if not self.build_output.isdisjoint((path, *folders_of(path))) or path in self._chosen([path])[0]:
            return True
        if self.lifts(path):
            return False
        is_new = path not in self.starter and path not in self.solved
        return bool(self._tests([path])) or (is_new and shadows_a_module(path, self._existing, self.shadowable()))

    def lifts(self, path: str) -> bool:
        """Whether a patch is free to change this file, though it be a test or a part of the check."""
        return self.globs == () or path in self._chosen([path])[1] or path in self._spared

    @cached_property
    def changed_by_solution(self) -> frozenset[str]:
        """The files in which the solution changes what the default protects: all of a test, or a runner's settings."""
        changed = differing(self.starter, self.solved) if self.globs != () else set()
        changed = changed.difference(*self._chosen(changed))
        settings = {path for path in changed if self._without_new_settings(path) != self.solved.get(path)}
        return frozenset(self._tests(changed) | settings)

    def notice(self) -> str:
        """What the prompt says of it. Empty when nothing is protected."""
        if self.globs == ():
            return ""
        added, lifted = self._chosen(self.starter.keys())
        # To name the files that the solution changes, or all but those, would tell the model where it is.
        paths = sorted(added | (self._tests(self.starter.keys()) - lifted - self.changed_by_solution))
        has_exceptions = self.changed_by_solution or any(glob.startswith("!") for glob in self.globs or ())
        but = ", except where the task needs them changed" if has_exceptions else ""
        sentences = [
            "Tests and the test runner's settings (such as conftest.py and pytest's options) are protected"
            f"{but}: changes to them are ignored."
        ]
        if globs := [glob for glob in self.globs or () if not glob.startswith("!")]:
            sentences.append(f"So are files that match {', '.join(globs)}.")
        if any(path.endswith(".py") for path in self.starter):
            sentences.append("Do not add modules that shadow pytest or the standard library.")
        if paths:
            more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
            sentences.append(f"Protected here: {', '.join(map(one_line, paths[:_MOST_NAMED]))}{more}.")
        return " ".join(sentences)

    def _chosen(self, paths: Collection[str]) -> tuple[set[str], set[str]]:
        """Those that the case's own globs add, and those that they lift. The last glob that matches decides."""
        added: set[str] = set()
        lifted: set[str] = set()
        for glob in self.globs or ():
            found = matching(paths, (glob.removeprefix("!"),))
            if glob.startswith("!"):
                added, lifted = added - found, lifted | found
            else:
                added, lifted = added | found, lifted - found
        return added, lifted

    def _tests(self, paths: Collection[str]) -> set[str]:
        """Tests and runners' files. Some of the starter's are known only by their text."""
        by_text = {path for path in paths if path in self.starter and is_unittest_module(path, self.starter[path].data)}
        return by_text | matching(paths, _DEFAULT_GLOBS)

    def _without_new_settings(self, path: str) -> File | None:
        return with_settings_kept(path, self.starter.get(path), self.solved.get(path))

    @cached_property
    def _spared(self) -> frozenset[str]:
        """A task may be to mend a test or a runner's settings. A solution that changes nothing else says so."""
        if self.fix_is_in_tests:
            return self.changed_by_solution
        changed = differing(self.starter, self.solved)
        others = changed - self._tests(changed)
        if any(self._without_new_settings(path) != self.starter.get(path) for path in others):
            return frozenset()
        return self.changed_by_solution

    @cached_property
    def _existing(self) -> frozenset[str]:
        return frozenset((*self.starter, *all_folders(self.starter)))


NO_PROTECTION = Protection()
