"""Finds the cases that a command was asked about."""

import os
import re
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from runner.cases.case import Case
from runner.cases.contract import CORPUS, LEDGER, load_contract_case, records_in
from runner.cases.folder import is_litter
from runner.cases.index import indexed_case
from runner.cases.parts import PARTS
from runner.cases.strays import WHAT_A_CASE_NEEDS, stray_warnings
from runner.errors import InputError, did_you_mean
from runner.globs import name_matches, names_among
from runner.text import shown
from runner.workspace import Workspace, is_case_folder, is_workspace


@dataclass(frozen=True)
class Selection:
    targets: tuple[str, ...] = ()
    """Paths, or else names or globs of names. None at all means the workspace."""
    names: tuple[str, ...] = ()
    """Globs. These and the rest narrow down what the targets gave."""
    families: tuple[str, ...] = ()
    slices: tuple[str, ...] = ()
    retired: bool = False
    """Take retired cases too, although no target names them."""


EVERY_LIVE_CASE = Selection()


@dataclass(frozen=True)
class Broken:
    """A case that does not load."""

    name: str
    path: Path
    problem: str


@dataclass(frozen=True)
class Place:
    """Where a case is. Loading waits until it is known to be wanted, so that one broken case stops no other's use."""

    name: str
    path: Path
    load: Callable[[], Case]
    line: int | None = None
    meant_name: str | None = None

    @property
    def where(self) -> str:
        return f"{shown(self.path)}:{self.line}" if self.line else shown(self.path)


def find_cases(workspace: Workspace, selection: Selection = EVERY_LIVE_CASE) -> list[Case]:
    """The selected cases, of which there is at least one. Raises InputError for the first that does not load."""
    found = survey(workspace, selection)
    broken = [entry for entry in found if isinstance(entry, Broken)]
    if broken:
        more = f" ({len(broken) - 1} more do not load; `scar check --static` lists them)" if broken[1:] else ""
        raise InputError(broken[0].problem + more)
    return [entry for entry in found if isinstance(entry, Case)]


def left_out(workspace: Workspace, selection: Selection) -> list[str]:
    """Warnings of the folders that are no cases, when the selection is of the whole workspace or of its folders."""
    if not selection.targets:
        return stray_warnings(workspace.root)
    return [line for target in selection.targets for line in stray_warnings(workspace.root, within=Path(target))]


def survey(workspace: Workspace, selection: Selection = EVERY_LIVE_CASE) -> list[Case | Broken]:
    """The selected cases, whether or not they load. Raises InputError if there are none."""
    live = cache(lambda: list(_live_places(workspace.root, workspace)))
    places = [place for target in selection.targets for place in _target_places(target, workspace, live)]
    if not selection.targets:
        places = [*live(), *(_places(workspace.retired, workspace) if selection.retired else ())]
    if not places and (strays := stray_warnings(workspace.root)):
        raise InputError(f"no cases in this workspace: {strays[0].removeprefix('warning: ')}")
    if not places:
        raise InputError(
            f"{workspace.root}: no cases in this folder; add examples with `scar init`, or yours with `scar new`"
        )
    unique = {(place.path, place.line): place for place in places}.values()
    named = _named(unique, selection.names) if selection.names else list(unique)
    if not named:
        hint = did_you_mean(selection.names[0], (place.name for place in places))
        raise InputError(f"no case is named {' or '.join(selection.names)}{hint}; `scar list` shows the names")
    return _narrowed(list(_loaded(named)), selection)


def case_places(workspace: Workspace) -> list[Place]:
    """Where every case is, the retired ones first. None is loaded."""
    return [*_places(workspace.retired, workspace), *_live_places(workspace.root, workspace)]


def cases_by_name(workspace: Workspace, only: Container[str] | None = None) -> dict[str, Case]:
    """Every case that loads, retired ones too: for commands that read results, which no broken case may stop."""
    places = (place for place in case_places(workspace) if only is None or place.name in only)
    return {entry.name: entry for entry in map(_load, places) if isinstance(entry, Case)}


def full_name(word: str, names: Collection[str]) -> str:
    """The name that a word means: `pager` for 2026-04_pager, or else the word. Raises InputError if several fit."""
    dated = {name for name in names if re.fullmatch(rf"\d{{4}}-\d\d(-\d\d)?_{re.escape(word)}", name)}
    if word in names or not dated:
        return word
    if len(dated) > 1:
        raise InputError(f"{word}: this fits {' and '.join(sorted(dated))}; give the whole name")
    return dated.pop()


def _target_places(target: str, workspace: Workspace, live: Callable[[], list[Place]]) -> list[Place]:
    path = Path(os.path.abspath(target))
    at_path = list(_named_places(path, workspace)) if os.path.exists(path) else []
    found = at_path or _named(live(), (target,))
    found = found or [place for place in _places(workspace.retired, workspace) if place.name == target]
    if not found:
        places = [*live(), *_places(workspace.retired, workspace)]
        name = full_name(target, {place.name for place in places})
        found = [place for place in places if place.name == name]
    if found:
        return found
    is_a_stray = any(os.path.isdir(workspace.root / home / target) for home in ("tasks", "scars"))
    if os.path.exists(path) or is_a_stray:
        raise InputError(f"{target}: no cases here; {WHAT_A_CASE_NEEDS}")
    hint = did_you_mean(path.name, (place.name for place in live()))
    raise InputError(f"{target}: no such path, and no case of that name{hint}; `scar list` shows the cases")


def _named(places: Collection[Place], globs: tuple[str, ...]) -> list[Place]:
    """The places whose names match, and any record that does not parse but that the globs may have meant."""
    names = names_among({place.name for place in places} | {place.meant_name or "" for place in places}, globs)
    is_pattern = any(not set(glob).isdisjoint("*?[") for glob in globs)

    def may_be_meant(place: Place) -> bool:
        return place.meant_name in names if place.meant_name else is_pattern and place.name == place.where

    return [place for place in places if place.name in names or may_be_meant(place)]


def _live_places(root: Path, workspace: Workspace) -> Iterator[Place]:
    for name in ("tasks", "scars", LEDGER, CORPUS):
        yield from _places(root / name, workspace)


def _named_places(path: Path, workspace: Workspace) -> Iterator[Place]:
    """The places at a path that the user gave, which may also be a workspace, or a ledger or a fixture of any name."""
    if path.is_file() and path.suffix.lower() in (".json", ".jsonl"):
        return _records(path, workspace)
    if is_workspace(path) and not is_case_folder(path):
        return _live_places(path, workspace)
    return _places(path, workspace, in_corpus=path.parent.name == CORPUS)


def _places(path: Path, workspace: Workspace, above: tuple[Path, ...] = (), in_corpus: bool = False) -> Iterator[Place]:
    is_fixture = in_corpus and path.suffix.lower() == ".json"
    if path.is_file() and (path.name == LEDGER or is_fixture):
        yield from _records(path, workspace)
    if not path.is_dir() or path.resolve() in above:
        return
    try:
        names = sorted(os.listdir(path))
    except OSError as error:
        raise InputError(f"{shown(path)}: cannot read it: {error.strerror}") from None
    if is_case_folder(path) or (not in_corpus and _is_half_a_case(path, names, workspace)):
        yield Place(path.name, path, partial(indexed_case, path, workspace))
        return
    for name in names:
        if not _is_passed_over(path / name):
            yield from _places(path / name, workspace, (*above, path.resolve()), in_corpus or path.name == CORPUS)


def _is_passed_over(path: Path) -> bool:
    holds_retired_cases = path.name == "retired" and not is_case_folder(path)
    return path.name.startswith(".") or is_litter(path.name) or holds_retired_cases


def _records(path: Path, workspace: Workspace) -> Iterator[Place]:
    for record in records_in(path):
        yield Place(record.name, path, partial(load_contract_case, record, workspace), record.line, record.meant_id)


def _is_half_a_case(path: Path, names: list[str], workspace: Workspace) -> bool:
    """Whether the folder has any part of a case. One that holds cases does not count: they may share a script."""
    if path == workspace.root or path.name in ("tasks", "scars", "retired", CORPUS):
        return False
    return bool(set(PARTS) & set(names)) and not any(is_case_folder(path / name) for name in names)


def _loaded(places: list[Place]) -> Iterator[Case | Broken]:
    first: dict[str, Place] = {}
    for place in places:
        twin = first.setdefault(place.name, place)
        if twin is place:
            yield _load(place)
        else:
            problem = f'{place.where}: the name "{place.name}" is taken by {twin.where}; rename one of them'
            yield Broken(place.name, place.path, problem)


def _load(place: Place) -> Case | Broken:
    try:
        return place.load()
    except InputError as error:
        return Broken(place.name, place.path, str(error))


def _narrowed(entries: list[Case | Broken], selection: Selection) -> list[Case | Broken]:
    for field, wanted in (("family", selection.families), ("slice", selection.slices)):
        present = sorted({getattr(entry, field, None) or "" for entry in entries} - {""})
        entries = [e for e in entries if isinstance(e, Broken) or _matches(getattr(e, field) or "", wanted)]
        if not entries:
            raise InputError(
                f"no case has the {field} {' or '.join(wanted)}; there are: {', '.join(present) or 'none'}"
            )
    return entries


def _matches(name: str, globs: tuple[str, ...]) -> bool:
    return not globs or name_matches(name, globs)
