"""Puts exported tasks on the disk, each whole or not at all, and never over anything."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

from runner import files
from runner.errors import InputError
from runner.text import shown
from runner.tree import Tree


def write_tasks(tasks: Mapping[str, Callable[[], Tree]], out: Path) -> None:
    """Writes the tasks, one at a time. Raises InputError, with none written, if one fails or its name is taken."""
    if os.path.lexists(out) and not out.is_dir():
        raise InputError(f"{shown(out)}: this is not a folder; give --out another")
    taken = [name for name in tasks if os.path.lexists(out / name)]
    if taken:
        more = f" (so are {len(taken) - 1} more)" if taken[1:] else ""
        raise InputError(f"{shown(out / taken[0])} is already there{more}; remove it, or give --out another folder")
    with ExitStack() as drafts:
        for name, make in tasks.items():
            drafts.enter_context(files.writing(out / name))
            _write_tree(make(), drafts.enter_context(files.new_folder(out / name)))


def _write_tree(tree: Tree, root: Path) -> None:
    for path, file in tree.items():
        place = root / path
        place.parent.mkdir(parents=True, exist_ok=True)
        if file.link:
            place.symlink_to(os.fsdecode(file.data))
        else:
            place.write_bytes(file.data)
            place.chmod(0o755 if file.executable else 0o644)
