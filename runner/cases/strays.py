"""Folders under tasks/ and scars/ that are not cases, although they may be meant as such.

They are named and passed over. To refuse them would stop a suite that keeps notes or shared files there.
"""

import os
from collections.abc import Iterator
from pathlib import Path

from runner.cases.contract import CORPUS, LEDGER
from runner.cases.folder import is_litter
from runner.cases.parts import PARTS
from runner.text import one_line, shown

WHAT_A_CASE_NEEDS = "a case needs prompt.md (what is wrong), starter/ (the code) and verify.sh or check.py (the test)"


def stray_warnings(root: Path, within: Path | None = None) -> list[str]:
    """A warning for each folder that is no case, unless a case links into it. `within` narrows it to one folder."""
    homes = [root / "tasks", root / "scars"]
    scope = Path(os.path.abspath(within or root))
    if any(home in scope.parents for home in homes) and not _has_a_case(scope):
        strays = list(_strays_in(scope))
    else:
        strays = [stray for home in homes if home.is_relative_to(scope) for stray in _strays_in(home)]
    if not strays:
        return []
    shared = [Path(os.path.realpath(path)) for home in homes for path in _links_in(home)]
    return [_warning(stray) for stray in strays if not _holds_any(stray, shared)]


def _holds_any(folder: Path, paths: list[Path]) -> bool:
    return any(path.is_relative_to(folder.resolve()) for path in paths)


def _strays_in(group: Path) -> Iterator[Path]:
    for name in _names_in(group):
        folder = group / name
        if name.startswith("_") or name == "retired" or folder.is_symlink() or _has_a_case(folder):
            continue
        if any(_holds_a_case(folder / inner) for inner in _names_in(folder)):
            yield from _strays_in(folder)
        elif _names_in(folder):
            yield folder


def _has_a_case(folder: Path) -> bool:
    """Whether the folder is a case, whole or half made, or has contract cases."""
    return not {*PARTS, LEDGER, CORPUS}.isdisjoint(_names_in(folder))


def _holds_a_case(folder: Path) -> bool:
    if _has_a_case(folder):
        return True
    return not folder.is_symlink() and any(_holds_a_case(folder / name) for name in _names_in(folder))


def _links_in(home: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(home):
        folders[:] = [name for name in folders if name != "starter"]  # A link in there never leaves its case.
        yield from filter(Path.is_symlink, (Path(folder, name) for name in files))


def _names_in(folder: Path) -> list[str]:
    """The sorted names in a folder, less hidden ones and litter. Empty for a file, or a folder that cannot be read."""
    try:
        return sorted(name for name in os.listdir(folder) if not name.startswith(".") and not is_litter(name))
    except OSError:
        return []


def _warning(folder: Path) -> str:
    has = one_line(", ".join(_names_in(folder)), 60)
    return (
        f"warning: {shown(folder)}: not a case, so it is left out. It has {has}; {WHAT_A_CASE_NEEDS}. "
        "If it is not meant as one, begin its name with _"
    )
