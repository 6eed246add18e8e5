"""Moves a coding case's folder: one rename, with its record written before and its links mended after."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import tomli_w

from runner import files
from runner.cases.contract import CORPUS, LEDGER
from runner.cases.folder import is_litter
from runner.cases.settings import date_in
from runner.errors import InputError
from runner.retire.locations import Location, Move, home_in, relative, require_free, require_writable
from runner.settings_file import SettingsTable
from runner.text import shown
from runner.workspace import Workspace

RECORD = "retired.toml"
_HOMES = ("tasks", "scars")


def retiring(case: Location, facts: Mapping[str, object], others: list[Path], workspace: Workspace) -> Move:
    """The move that retires a case's folder. `others` are all cases' folders, whose links into it must follow it."""
    if case.name in (CORPUS, LEDGER, workspace.retired.name) or case.name.startswith(".") or is_litter(case.name):
        raise InputError(f'{case.where}: under the name "{case.name}" it would not be found in retired/; rename it')
    file, target = case.path / RECORD, workspace.retired / case.name
    from_a_kill = SettingsTable.read(file)
    if os.path.lexists(file) and from_a_kill.values.get("from") != facts["from"]:
        raise InputError(f"{case.where}/{RECORD}: this is left from an earlier retirement; remove or rename it")
    _require_movable(case.path, target, workspace)
    spellings = {link.name: os.readlink(link) for link in _outward_links(case.path)} | _spellings(from_a_kill)
    try:
        text = tomli_w.dumps({**facts, "links": spellings} if spellings else facts).encode()
    except UnicodeEncodeError:
        raise InputError(f"{case.where}: its path is not UTF-8, which {RECORD} cannot hold; rename it") from None

    def make() -> None:
        files.write(file, text)
        _rename(case.path, target)
        finish(target, others, workspace)

    return Move(case.name, target, make)


def restoring(case: Location, others: list[Path], workspace: Workspace) -> Move:
    record = SettingsTable.read(case.path / RECORD)
    target = _parent(case, home_in(record, workspace), workspace) / case.name
    _require_movable(case.path, target, workspace)

    def make() -> None:
        _rename(case.path, target)
        finish(target, others, workspace, came_from=case.path)

    return Move(case.name, target, make)


def finish(folder: Path, others: list[Path], workspace: Workspace, came_from: Path | None = None) -> None:
    """Mends links and clears up after a rename, which is safe to repeat. A restored case loses its record last."""
    file, is_retired = folder / RECORD, folder.is_relative_to(workspace.retired)
    record = SettingsTable.read(file)
    if came_from is None:
        came_from = home_in(record, workspace) if is_retired else workspace.retired / folder.name
    if came_from and not os.path.lexists(came_from):
        _mend_links(came_from, folder, others, _spellings(record))
    files.remove_drafts(folder)
    if not is_retired:
        file.unlink(missing_ok=True)


def links_in(folder: Path) -> list[Path]:
    """The links at the top of a case. One that lies deeper cannot leave the case, and so moves with it unharmed."""
    try:
        return sorted(path for path in folder.iterdir() if path.is_symlink() and not is_litter(path.name))
    except OSError:
        return []


def links_into(folder: Path, others: Iterable[Path]) -> Iterator[Path]:
    real = os.path.realpath(folder)
    for link in (link for other in others if other != folder for link in links_in(other)):
        if Path(os.path.realpath(link)).is_relative_to(real) or _target_of(link).is_relative_to(real):
            yield link


def _parent(case: Location, home: Path | None, workspace: Workspace) -> Path:
    """The folder to restore a case into. Without a record, one that tells of an incident is a scar."""
    if home:
        return home if home.parent == workspace.root and home.name in _HOMES else home.parent
    between = case.path.parent.relative_to(workspace.retired)
    if between.parts and between.parts[0] in _HOMES:
        return workspace.root / between
    scar = (case.path / "origin.md").exists() or date_in(SettingsTable({}, ""), case.name)
    return workspace.root / ("scars" if scar else "tasks")


def _require_movable(source: Path, target: Path, workspace: Workspace) -> None:
    if source.is_symlink():
        raise InputError(f"{shown(source)}: this is a link to {os.readlink(source)}; remove it, or name that folder")
    relative(source, workspace)
    relative(target, workspace)
    require_writable(source)
    require_free(target)


def _spellings(record: SettingsTable) -> dict[str, str]:
    """How the case's links were written before it retired."""
    links = record.table("links")
    return {name: links.text(name) or "" for name in links.values}


def _rename(source: Path, target: Path) -> None:
    """Moves a case's folder. Its outward links are made absolute first, so that they work from either place."""
    for link in _outward_links(source):
        files.symlink(link, str(_target_of(link)))
    target.parent.mkdir(parents=True, exist_ok=True)
    source.rename(target)  # Under a race too, this replaces nothing but an empty folder.
    files.sync(target.parent)
    files.sync(source.parent)


def _mend_links(source: Path, target: Path, others: Iterable[Path], spellings: Mapping[str, str]) -> None:
    """Points the links into the old place at the new. The case's own get their old spelling, where that still fits."""
    before, after = Path(os.path.realpath(source)), Path(os.path.realpath(target))
    respelt = [link for link in links_in(target) if link.name in spellings]
    for link in {*respelt, *_outward_links(target), *links_into(source, others)}:
        aim = _target_of(link)
        if aim.is_relative_to(before):
            aim = after / aim.relative_to(before)
        text = spellings.get(link.name) if link.parent == target else None
        if not text or "\0" in text or _target_of(link, text) != aim:
            text = os.path.relpath(aim, os.path.realpath(link.parent))
        files.symlink(link, text)


def _target_of(link: Path, text: str | None = None) -> Path:
    """What a link at this place names. If that is a link too, it is not followed."""
    path = link.parent / (text or os.readlink(link))
    return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))


def _outward_links(folder: Path) -> Iterator[Path]:
    for link in links_in(folder):
        text = Path(os.readlink(link))
        if text.is_absolute() or ".." in text.parts:
            yield link
