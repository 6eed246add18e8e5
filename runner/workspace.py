"""A workspace: the folder that holds cases, results and scar.toml."""

import os
from dataclasses import dataclass
from pathlib import Path

from runner.settings_file import SettingsTable

_MARKS = ("scar.toml", "failures.jsonl", "tasks", "scars", "corpus", "retired")
_SURE_SIGNS = ("scar.toml", "failures.jsonl", "tasks/*/prompt.md", "scars/*/prompt.md", "results/*.journal")
_SECTIONS = ("run", "endpoint", "models", "agents", "gate", "stale", "secrets", "projects")


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: SettingsTable
    """scar.toml. Each section is read, and its keys checked, by the code that it steers."""

    @classmethod
    def at(cls, root: Path) -> "Workspace":
        root = Path(os.path.abspath(root))
        return cls(root, SettingsTable.read(root / "scar.toml").only(*_SECTIONS))

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace":
        return cls.at(cls.root_of(start or Path.cwd()))

    @staticmethod
    def root_of(start: Path) -> Path:
        """The nearest workspace at or above `start`; failing that, `start` itself."""
        start = Path(os.path.abspath(start))
        # A starter may have a tasks/ folder of its own, so the search begins above any case that holds `start`.
        folders = [start, *start.parents]
        cases = [at for at, up in enumerate(folders) if is_case_folder(up)]
        candidates = folders[cases[-1] + 1 if cases else 0 :]
        return next((folder for folder in candidates if is_workspace(folder) and _is_meant(folder, start)), start)

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def retired(self) -> Path:
        return self.root / "retired"


def is_case_folder(folder: Path) -> bool:
    return os.path.isfile(folder / "prompt.md") and os.path.isdir(folder / "starter")


def is_workspace(folder: Path) -> bool:
    """Whether the folder has a workspace's mark. A case named like one does not count, nor does retired/'s ledger."""
    marks = ("scar.toml",) if folder.name == "retired" else _MARKS
    return any(os.path.exists(folder / mark) and not is_case_folder(folder / mark) for mark in marks)


def _is_meant(folder: Path, start: Path) -> bool:
    """Whether the folder is the workspace meant from `start`. A mark's name is too little: many a home has a tasks/."""
    if folder == start or start.relative_to(folder).parts[0] in (*_MARKS, "results", "labels", "schemas"):
        return True
    return any(next(folder.glob(sign), None) for sign in _SURE_SIGNS)
