"""Where each case is, whether or not it loads, and where it may go."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.cases.case import Case, ContractCase
from runner.cases.contract import LEDGER, records_in
from runner.cases.find import Broken, Selection, full_name, survey
from runner.errors import InputError, did_you_mean
from runner.settings_file import SettingsTable
from runner.text import counted, shown
from runner.workspace import Workspace


@dataclass(frozen=True)
class Location:
    name: str
    path: Path
    line: int | None
    retired: bool
    entry: Case | Broken

    @property
    def where(self) -> str:
        return f"{shown(self.path)}:{self.line}" if self.line else shown(self.path)


@dataclass(frozen=True)
class Move:
    """A move that has been checked and not yet made. A case is in its new place before it leaves the old."""

    name: str
    destination: Path
    make: Callable[[], None]
    is_half_made: bool = False
    """A command that was killed left the case in both places."""


def all_locations(workspace: Workspace) -> list[Location]:
    return list(_locations(survey(workspace, Selection(retired=True)), workspace))


def location_named(target: str, locations: list[Location], workspace: Workspace, *, retired: bool) -> Location:
    """Finds the one case that a name or a path means: among the `retired` or the live ones, or else among the others.

    Unlike for a run, a folder or a glob does not stand for its cases.
    """
    if not target.strip():
        raise InputError("a case's name is empty; check the variable that should hold it")
    found = _matching(target, locations) or _on_disk(target, locations, workspace)
    wanted = [location for location in found if location.retired == retired]
    if len(wanted) > 1:
        where = " and ".join(location.where for location in wanted[:3])
        raise InputError(f"{target}: {where} have that name; rename one, or name it by its place: {wanted[-1].where}")
    if found:
        return (wanted or found)[0]
    for location in locations:
        if location.retired != retired and _file_name(location) == Path(target).name:
            return location  # It has moved already.
    names = [location.name for location in locations if location.retired == retired]
    hint = did_you_mean(os.path.basename(target), names)
    kind, listing = ("retired case", "scar list retired") if retired else ("case", "scar list")
    raise InputError(f"{target}: no such {kind}{hint}; `{listing}` shows them")


def _matching(target: str, locations: list[Location]) -> list[Location]:
    file, _, line = target.rpartition(":")
    # Lines shift as records leave, so a number stands only for a record that its name cannot pick out.
    broken = [each for each in locations if isinstance(each.entry, Broken)]
    if by_number := [each for each in broken if str(each.line) == line and _same(each.path, file)]:
        return by_number
    if exact := [each for each in locations if each.name == target or _is_at(each, target)]:
        return exact
    name = full_name(target, {each.name for each in locations})
    return [each for each in locations if each.name == name]


def _on_disk(target: str, locations: list[Location], workspace: Workspace) -> list[Location]:
    """Finds the case at a path outside the usual folders."""
    if not os.path.exists(target):
        return []
    held = list(_locations(survey(workspace, Selection((target,))), workspace))
    if found := [each for each in held if _is_at(each, target)]:
        return found
    if held[0].line and not any(each.path == held[0].path for each in locations):
        raise InputError(f"{target}: this is not one of the workspace's ledgers; move the record to {LEDGER} first")
    raise InputError(f"{target}: this holds {counted(len(held), 'case')}; name each, such as {held[0].name}")


def _file_name(location: Location) -> str | None:
    return None if location.line else location.path.name


def _is_at(location: Location, target: str) -> bool:
    return location.line is None and _same(location.path, target)


def in_the_way(path: Path) -> InputError:
    return InputError(f"{shown(path)}: this is in the way, and nothing is overwritten; rename or remove it")


def changed(path: Path) -> InputError:
    return InputError(f"{shown(path)}: it changed during the move, and is left as it is; run the command again")


def inside(root: Path, relative: str) -> Path:
    """The path under `root`. Raises InputError if `..` or a linked folder takes it out of the workspace."""
    path = root / relative
    if path.name == ".." or not Path(os.path.realpath(path.parent)).is_relative_to(os.path.realpath(root)):
        raise InputError(f"{shown(path)}: this leads out of the workspace, and cases move only inside it")
    return path


def ledger_at(path: Path, workspace: Workspace) -> Path:
    """The file to change. A ledger that is a link stays one."""
    path = inside(workspace.root, relative(path, workspace))
    return inside(workspace.root, os.path.realpath(path)) if path.is_symlink() else path


def relative(path: Path, workspace: Workspace) -> str:
    """Its path from the workspace's root, which it must lie under."""
    if not path.is_relative_to(workspace.root):
        path = Path(os.path.realpath(path.parent), path.name)
        name = os.path.relpath(path, os.path.realpath(workspace.root))
    else:
        name = path.relative_to(workspace.root).as_posix()
    inside(workspace.root, name)
    return name


def home_in(record: SettingsTable, workspace: Workspace) -> Path | None:
    """The record's `from`, if it has one. People write and merge these files, so it is not taken on trust."""
    if not (given := record.text("from")):
        return None
    path = Path(os.path.normpath(workspace.root / given))
    root = Path(os.path.realpath(workspace.root))
    if "\0" in given or path == workspace.root or not Path(os.path.realpath(path.parent)).is_relative_to(root):
        record.refuse("from", "a place inside the workspace")
    parts = Path(os.path.realpath(path.parent), path.name).relative_to(root).parts
    in_a_case = any((root.joinpath(*parts[:n]) / "prompt.md").exists() for n in range(1, len(parts)))
    if parts[0] == workspace.retired.name or ".git" in parts or in_a_case:
        record.refuse("from", "a place for a live case, outside retired/ and other cases")
    return path


def require_free(path: Path) -> None:
    if os.path.lexists(path):
        raise in_the_way(path)
    require_writable(path)


def require_writable(path: Path) -> None:
    """Raises InputError unless the path can be made, changed or removed."""
    folder = next(up for up in path.parents if os.path.lexists(up))
    if not folder.is_dir():
        raise in_the_way(folder)
    for each in (folder, path):
        if each.exists() and not os.access(each, os.W_OK):
            raise InputError(f"{each}: it is read-only; make it writable")


def _same(path: Path, target: str) -> bool:
    other = Path(os.path.abspath(target))
    return other.name == path.name and os.path.realpath(other.parent) == os.path.realpath(path.parent)


def _locations(entries: Iterable[Case | Broken], workspace: Workspace) -> Iterator[Location]:
    # A Broken does not know its line, but a ledger's entries come in the order of its records.
    lines: dict[Path, Iterator[int | None]] = {}
    for entry in entries:
        line = None
        if entry.path.suffix.lower() == ".jsonl" and entry.path.is_file():
            if entry.path not in lines:
                lines[entry.path] = (record.line for record in records_in(entry.path))
            line = next(lines[entry.path], None)
        line = entry.line if isinstance(entry, ContractCase) else line
        yield Location(entry.name, entry.path, line, entry.path.is_relative_to(workspace.retired), entry)
