"""What a run set out to do, as its journal keeps it for `--resume`."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from runner.cases.find import Selection
from runner.errors import InputError
from runner.results.journal import latest_plan
from runner.text import shown
from runner.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class StoredPlan:
    models: tuple[str, ...] = ()
    """As rows call them."""
    ids: Mapping[str, str] = field(default_factory=dict)
    """The model behind each name that is only a label."""
    selections: tuple[Selection, ...] = ()
    """Each as `portable` gives it."""
    cases: tuple[str, ...] = ()
    """In place of selections, for a run that has lost its journal."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The flags and keys of `[run]` that were set, by their names in Python."""
    asked_with: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By model, the settings that decide its replies."""
    results: str = ""
    """The name of the file of its rows, beside the journal."""
    python: bool = False
    """It was started through the Python API."""
    rescored_from: str | None = None
    decide: Mapping[str, Any] = field(default_factory=dict)
    """The terms of a run of `scar decide`."""
    watch: str | None = None
    """What its rows say in their field of that name."""
    selected: tuple[str, ...] = ()
    """The cases that such a run is about."""

    @classmethod
    def read(cls, journal: Path) -> "StoredPlan | None":
        stored = latest_plan(journal)
        try:
            return msgspec.convert(stored, cls) if stored else None
        except msgspec.ValidationError as error:
            raise InputError(f"{shown(journal)}: its plan is damaged: {error}; move the file away") from None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in msgspec.to_builtins(self, enc_hook=float).items() if value}

    def selections_in(self, workspace: Workspace) -> list[Selection]:
        return [_rooted(selection, workspace) for selection in self.selections]


def portable(selection: Selection, workspace: Workspace) -> Selection:
    """The selection with its paths relative to the workspace, behind `./`, so that any folder can resume the run."""
    targets = (f"./{os.path.relpath(t, workspace.root)}" if os.path.exists(t) else t for t in selection.targets)
    return replace(selection, targets=tuple(targets))


def _rooted(selection: Selection, workspace: Workspace) -> Selection:
    targets = (str(workspace.root / t) if t.startswith("./") else t for t in selection.targets)
    return replace(selection, targets=tuple(targets))
