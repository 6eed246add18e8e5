"""Reads a case's folder into memory, and nothing outside it."""

import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from runner import limits
from runner.errors import InputError
from runner.text import shown
from runner.tree import File

LITTER = re.compile(
    r"\.(git|hg|svn|DS_Store|idea|venv|tox|nox|pytest_cache|mypy_cache|ruff_cache|ipynb_checkpoints)"
    r"|__pycache__|__MACOSX|Thumbs\.db|desktop\.ini|\._.*|\..*\.sw[op]|\.#.*|.*~|.*\.pyc"
)


def is_litter(name: str) -> bool:
    """Whether an editor, a tool or an operating system left this name behind, so that it is no part of a case."""
    return LITTER.fullmatch(name) is not None


@dataclass
class Folder:
    root: Path
    files: dict[str, File] = field(default_factory=dict)
    empty_folders: list[str] = field(default_factory=list)
    _bytes: int = 0

    @classmethod
    def read(cls, root: Path) -> "Folder":
        folder = cls(root)
        waiting = [""]
        while waiting:
            prefix = waiting.pop()
            entries = folder._list(prefix)
            if prefix and not entries:
                folder.empty_folders.append(prefix.rstrip("/"))
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{prefix}{entry.name}/")
                else:
                    folder._add(prefix + entry.name, entry)
        return folder

    def under(self, name: str) -> dict[str, File]:
        """The files below one of its folders, by their paths from there."""
        prefix = f"{name}/"
        return {path[len(prefix) :]: self.files[path] for path in sorted(self.files) if path.startswith(prefix)}

    def _list(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(f"{self.root}/{prefix}") as entries:
                return [entry for entry in entries if not is_litter(entry.name)]
        except OSError as error:
            raise InputError(f"{shown(self.root / prefix)}: cannot read it: {error.strerror}") from None

    def _add(self, name: str, entry: os.DirEntry[str]) -> None:
        if entry.is_symlink() and "/" in name:
            self.files[name] = self._link(name)
            return
        # At the top of a case, a link is how authors share one verifier or Dockerfile between cases.
        if not (os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file()):
            what = "a link to a folder or to nothing" if entry.is_symlink() else "not a plain file"
            raise self._refusal(name, f"this is {what}; remove it, or put a copy in its place")
        if entry.is_symlink() and not Path(entry.path).resolve().is_relative_to(self.root.resolve().parent.parent):
            raise self._refusal(name, "this link leads out of the workspace; put a copy in its place")
        try:
            with open(entry.path, "rb", buffering=0) as file:
                status = os.fstat(file.fileno())
                self._count(name, status.st_size)
                self.files[name] = File(file.readall(), executable=bool(status.st_mode & stat.S_IXUSR))
        except OSError as error:
            raise self._refusal(name, f"cannot read it: {error.strerror}") from None

    def _count(self, name: str, size: int) -> None:
        self._bytes += size
        if self._bytes > limits.CASE_BYTES or len(self.files) >= limits.CASE_FILES:
            limit = f"{limits.size(limits.CASE_BYTES)} and {limits.CASE_FILES:,} files"
            fix = "cut the case down, and put dependencies in its Dockerfile"
            raise self._refusal(name, f"with this file the case is over the limit of {limit}; {fix}")

    def _refusal(self, name: str, why: str) -> InputError:
        return InputError(f"{shown(self.root / name)}: {why}")

    def _link(self, name: str) -> File:
        """Reads a link without following it, so that it cannot carry a host file to the model or the sandbox."""
        path = self.root / name
        target = os.readlink(path)
        if os.path.isabs(target) or not Path(os.path.realpath(path)).is_relative_to(self.root.resolve()):
            raise InputError(
                f"{shown(path)}: this link leads to {target}, which the sandbox does not have; "
                "make it a relative link inside the case, or put a copy in its place"
            )
        return File(os.fsencode(target), link=True)
