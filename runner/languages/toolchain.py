"""How a language's tests are usually run, and the image that they need. `scar new --from-commit` goes by this."""

import datetime
import posixpath
import re
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from runner.limits import MIB
from runner.tree import File, Tree, folders_of

DEFAULT_BASE = "scar-default"
_IN_TEST_DATA = re.compile(r"(?:^|/)(?:testdata|fixtures|node_modules|vendor|resources)/")


class ProjectFiles(Protocol):
    """A project's files at one commit."""

    def __contains__(self, path: object) -> bool: ...

    def __getitem__(self, path: str) -> File: ...

    def text(self, path: str) -> str:
        """A file's text. Empty if it is not there."""

    def under(self, folder: str) -> list[str]:
        """Every file below a folder, by its whole path. The top folder is the empty text."""


@dataclass(frozen=True)
class ImageRecipe:
    base: str
    steps: tuple[str, ...] = ()
    files: Tree = field(default_factory=dict)
    """What the steps copy: manifests only, so that the build runs none of the project's code."""
    before_tests: tuple[str, ...] = ()
    """Lines for the verifier, which put what the steps compiled where the tools may write."""
    from_debian: str = ""
    """Debian's packages that can stand in for `base` on the default image, where that cannot be pulled."""
    tools: str = ""
    """The step that installs those."""


@dataclass(frozen=True)
class InlineTests:
    """How to take tests out of the file that they test, and put them back, in a language that has them there."""

    split: Callable[[str], tuple[str, str]]
    """A file's code, and its tests."""
    include: Callable[[str], str]
    """The line that brings the tests back into the code, from the name of a file beside it that holds them."""


@dataclass(frozen=True, kw_only=True)
class Toolchain:
    """How a language's projects are built and tested, for making cases.

    `home` is the nearest folder above the fix that has a manifest, with a slash. It is empty for the top.
    """

    endings: tuple[str, ...] = ()
    manifests: tuple[str, ...] = ()
    build_files: tuple[str, ...] = ()
    """The names of manifests, lock files and the like, in lower case. A change to one is seldom the fix."""
    command: Callable[[ProjectFiles, str, list[str]], str | None] = lambda tree, home, tests: None
    """From the fixed tree, and the changed test files by their paths from `home`."""
    declares_test: str = r"(?!)"
    """A pattern that finds a test in a file's text."""
    narrow: Callable[[str, Sequence[str], Sequence[str]], str] | None = None
    """The usual command less the tests that failed, from the recorded names of those that passed and failed."""
    inline_tests: InlineTests | None = None
    image: Callable[[ProjectFiles, str, datetime.date], ImageRecipe | None] = lambda tree, home, date: None
    """From the fixed tree, `home` and the commit's date."""
    memory: int = 1024 * MIB
    """What its compiler or its test runner needs, with the files that they write."""
    exports: Mapping[str, str] = field(default_factory=dict)
    type_check: Callable[[ProjectFiles, str], str | None] = lambda tree, home: None
    """The command that checks the project's types, for a fix that no test shows."""
    missing: Callable[[ProjectFiles, str], Tree] = lambda tree, home: {}
    """Files that today's tools insist on, and that an old commit lacks."""


def as_arguments(paths: Iterable[str]) -> str:
    """The paths as a command's arguments: quoted for the shell, and so that none is taken for an option."""
    return shlex.join(f"./{path}" if path.startswith(("-", "@")) else path for path in paths)


def named(tree: ProjectFiles, top: str, *names: str) -> list[str]:
    """Every file below `top` that has one of these names, by its path from there. Tests' data is passed over."""
    paths = (path.removeprefix(top) for path in tree.under(top.rstrip("/")))
    return [path for path in paths if posixpath.basename(path) in names and not _IN_TEST_DATA.search(path)]


def outermost(home: str, is_top: Callable[[str], bool]) -> str:
    """The highest folder at or above `home` that is the top of a workspace, or else `home`."""
    above = ["", *(f"{folder}/" for folder in folders_of(home))]
    return next(filter(is_top, above), home)


def copies(tree: ProjectFiles, home: str, names: Iterable[str]) -> dict[str, File]:
    return {name: File(tree[home + name].data) for name in names if home + name in tree}
