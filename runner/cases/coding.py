"""Loads a coding case from its folder."""

from dataclasses import replace
from pathlib import Path

import msgspec

from runner.cases import settings
from runner.cases.case import ATTACK_RECORD, Attack, CodingCase
from runner.cases.folder import Folder
from runner.cases.parts import case_of, require_parts
from runner.errors import InputError
from runner.settings_file import SettingsTable
from runner.text import read_text, shown
from runner.workspace import Workspace


def load_coding_case(path: Path, workspace: Workspace) -> CodingCase:
    """Loads the coding case in a folder. Raises InputError for a case that cannot be run."""
    folder = Folder.read(path)
    require_parts(folder)
    table = SettingsTable.read(path / "case.toml").only(*settings.JUDGING_KEYS, *settings.NOTE_KEYS)
    timeout = settings.timeout_in(workspace.settings.table("run")) or CodingCase.timeout
    return replace(
        case_of(folder, settings.judging_settings(table), timeout),
        family=table.text("family") or None,
        slice=settings.slice_in(table),
        source=settings.source_in(table),
        date=settings.date_in(table, path.name),
        added=settings.added_in(table),
        starter_passes=bool(table.get("starter_passes", bool)),
        attack=_attack_on(path),
        scar=path.is_relative_to(workspace.root / "scars"),
        retired=path.is_relative_to(workspace.retired),
    )


def _attack_on(folder: Path) -> Attack | None:
    path = folder / ATTACK_RECORD
    if not path.is_file():
        return None
    try:
        return msgspec.toml.decode(read_text(path), type=Attack)
    except msgspec.MsgspecError as error:
        raise InputError(f"{shown(path)}: {error}; delete it, and run `scar tighten` again") from None
