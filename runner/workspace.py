"""A workspace: the folder that holds cases, results and scar.toml."""

import os
from dataclasses import dataclass
from pathlib import Path

from runner.settings_file import Table

_MARKS = ("scar.toml", "failures.jsonl", "tasks", "scars", "corpus", "retired")
_SECTIONS = ("run", "endpoint", "models", "gate", "stale", "secrets")


@dataclass(frozen=True)
class Workspace:
    root: Path
    settings: Table
    """scar.toml. Each section is read, and its keys checked, by the code that it steers."""

    @classmethod
    def at(cls, root: Path) -> "Workspace":
        root = Path(os.path.abspath(root))
        return cls(root, Table.read(root / "scar.toml").only(*_SECTIONS))

    @classmethod
    def find(cls, start: Path | None = None) -> "Workspace":
        return cls.at(cls.root_of(start or Path.cwd()))

    @staticmethod
    def root_of(start: Path) -> Path:
        """The nearest workspace at or above `start`; failing that, `start` itself."""
        start = Path(os.path.abspath(start))
        # A starter may have a tasks/ folder of its own, so the search begins above any case that holds `start`.
        folders = [start, *start.parents]
        cases = [at for at, up in enumerate(folders) if (up / "prompt.md").is_file() and (up / "starter").is_dir()]
        for folder in folders[cases[-1] + 1 if cases else 0 :]:
            if any((folder / mark).exists() for mark in _MARKS):
                return folder
        return start

    @property
    def results(self) -> Path:
        return self.root / "results"

    @property
    def retired(self) -> Path:
        return self.root / "retired"
