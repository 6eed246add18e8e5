"""Files held in memory. Starters are patched and shipped in this form, so no reply ever names a path on the host."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate

from runner.text import bytes_of


@dataclass(frozen=True, slots=True)
class File:
    """What git keeps of a file: its bytes and whether it is executable. A link's `data` is its target."""

    data: bytes
    executable: bool = False
    link: bool = False

    @property
    def binary(self) -> bool:
        """Whether it is binary, by git's own test: a NUL among the first 8,000 bytes."""
        return b"\0" in self.data[:8000]


Tree = Mapping[str, File]
"""Relative POSIX paths to files. No path is a folder of another."""


def overlay(tree: Tree, top: Tree) -> dict[str, File]:
    """`top` laid over `tree`. Whatever is in its way goes, be it a file, a link or a folder."""
    if not top:
        return dict(tree)
    needed = all_folders(top)
    in_the_way = tuple(f"{folder}/" for folder in all_folders(tree) & top.keys())
    kept = {path: file for path, file in tree.items() if path not in needed and not path.startswith(in_the_way)}
    return {**kept, **top}


def with_changes(tree: Tree, changes: Mapping[str, File | None]) -> dict[str, File]:
    """The tree with these files changed or added. None deletes a file."""
    return {path: file for path, file in {**tree, **changes}.items() if file is not None}


def differing(old: Tree, new: Tree) -> set[str]:
    """The paths that are added, deleted or changed. A patched tree shares the rest of its files with the starter."""
    changed = {path for path, file in new.items() if (before := old.get(path)) is not file and before != file}
    return changed | (old.keys() - new.keys())


def folders_of(path: str) -> list[str]:
    """The folders that hold a path, outermost first: `a` and `a/b` for `a/b/c.py`."""
    return list(accumulate(path.split("/")[:-1], "{}/{}".format))


def all_folders(paths: Iterable[str]) -> set[str]:
    """Every folder that holds one of the paths, however deep."""
    nearest = {path.rpartition("/")[0] for path in paths if "/" in path}
    return nearest.union(*map(folders_of, nearest))


def digest(tree: Tree) -> str:
    """A hash of paths, bytes and kinds that is the same on every machine."""
    whole = hashlib.sha256()
    for path in sorted(tree):
        file = tree[path]
        kind = "link" if file.link else "exec" if file.executable else "file"
        whole.update(bytes_of(f"{kind} {len(file.data)} {path}\0"))
        whole.update(file.data)
    return whole.hexdigest()[:16]
