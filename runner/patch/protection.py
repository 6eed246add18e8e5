"""Which files a patch may not change: the tests, and whatever steers the program that runs them."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import cached_property

from runner.errors import InputError
from runner.globs import is_glob, matching
from runner.languages import RUNNER_FILES, TEST_FILES
from runner.languages.python.code import is_unittest_module
from runner.languages.python.shadows import FOR_PYTEST, shadows_a_module
from runner.patch.runner_settings import is_exemption_announced, needs_settings_changed
from runner.text import one_line
from runner.tree import Tree, all_folders, differing

_DEFAULT_GLOBS = (*TEST_FILES, *RUNNER_FILES)
_MOST_NAMED = 20


@dataclass(frozen=True)
class Protection:
    """Made by `protection_for`. With no arguments it protects nothing."""

    globs: tuple[str, ...] = ()
    default: bool = False
    """Adds the rules that no glob can state: shadowing modules, and settings inside other files."""
    exempt: frozenset[str] = frozenset()
    starter: Tree = field(default_factory=dict)
    """Some of its tests are known only by their text, and only a file that it lacks can shadow a module."""
    shadowable: Callable[[], frozenset[str]] = lambda: FOR_PYTEST
    """Finds the library modules that the verifier may import from the starter's top folder. It reads the whole case."""
    exempt_settings: frozenset[str] = frozenset()
    """The files in which the solution needs the tests or settings changed."""

    def covers(self, path: str) -> bool:
        """Whether every change to this path is dropped."""
        if path in self.exempt:
            return False
        if self._matching([path]):
            return True
        return self.default and path not in self.starter and shadows_a_module(path, self._existing, self.shadowable())

    def covered(self) -> list[str]:
        """The starter's files that it covers."""
        return sorted(self._matching(self.starter.keys()) - self.exempt)

    def guards_settings(self, path: str) -> bool:
        """Whether tests and runners' settings in this file are kept, while the rest of it may change."""
        return self.default and path not in self.exempt_settings and not self._matching([path])

    def notice(self) -> str:
        """What the prompt says of it. Empty when nothing is protected."""
        if not self.globs:
            return ""
        paths = self.covered()
        more = f" and {len(paths) - _MOST_NAMED:,} more" if len(paths) > _MOST_NAMED else ""
        named = f" Protected here: {', '.join(map(one_line, paths[:_MOST_NAMED]))}{more}." if paths else ""
        if not self.default:
            return f"Files that match {', '.join(self.globs)} are protected: changes to them are ignored.{named}"
        # Naming the files that are exempt would tell the model where the solution is.
        spares_files = self._matching(self.exempt)
        spares_settings = any(map(is_exemption_announced, self.exempt_settings))
        but = ", except where the task needs them changed" if spares_files or spares_settings else ""
        python = any(path.endswith(".py") for path in self.starter)
        shadows = " Do not add modules that shadow pytest or the standard library." if python else ""
        return (
            "Tests and the test runner's settings (such as conftest.py and pytest's options) are protected"
            f"{but}: changes to them are ignored.{shadows}{named}"
        )

    def _matching(self, paths: Collection[str]) -> set[str]:
        starter = self.starter if self.default else {}
        tests = {path for path in paths if path in starter and is_unittest_module(path, starter[path].data)}
        return tests | matching(paths, self.globs)

    @cached_property
    def _existing(self) -> frozenset[str]:
        return frozenset((*self.starter, *all_folders(self.starter)))


NO_PROTECTION = Protection()


def protection_by(globs: tuple[str, ...], starter: Tree) -> Protection:
    for glob in globs:
        if not is_glob(glob):
            raise InputError(f'protect: "{one_line(glob)}" is not a glob; write it as a line of .gitignore')
    return Protection(globs, starter=starter)


def default_protection(starter: Tree, solved: Tree) -> Protection:
    """It spares what the solution needs changed. Without a solution, `solved` is the starter."""
    exempt = frozenset(differing(starter, solved))
    settings = (path for path in exempt if needs_settings_changed(path, starter.get(path), solved.get(path)))
    return Protection(_DEFAULT_GLOBS, True, exempt, starter, exempt_settings=frozenset(settings))
