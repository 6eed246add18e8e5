"""The patch in the tree that an agent leaves. The tar is untrusted, and is never unpacked on the host.

No leftover spoils the rest: what a patch cannot hold is dropped, and named.
"""

import posixpath
import tarfile
import tempfile
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from runner import limits
from runner.errors import SandboxFault
from runner.patch import Patch, diff_trees, read_patch
from runner.patch.edits import Budget, TooCostly
from runner.patch.safety import unsafe_links
from runner.sandbox.layout import CASE, STARTER
from runner.sandbox.session import Session
from runner.solvers.litter import Litter, is_compiled
from runner.text import bytes_of
from runner.tree import File, Tree, all_folders, differing, folders_of, overlay, with_changes

_MOST_ENTRIES = 500_000
_MOST_NEW_FILES = 5000
_MOST_NAMED = 100
_TOP = f"{CASE}/{STARTER}/"


class TreeTooLarge(Exception):
    pass


@dataclass(frozen=True)
class Snapshot:
    tree: Tree
    dropped: frozenset[str] = frozenset()
    """The changes that `tree` is without. Litter is not among them."""


def snapshot_of(
    session: Session, starter: Tree, most_bytes: int, *, final: bool = True, ignoring: Collection[str] = ()
) -> Snapshot:
    """Takes the agent's files. A `final` snapshot ends its processes. `most_bytes` bounds the tar, litter included."""
    with tempfile.TemporaryFile() as packed:

        def write(data: bytes) -> None:
            if packed.tell() + len(data) > most_bytes:
                raise TreeTooLarge
            packed.write(data)

        try:
            session.snapshot(write, final=final)
            packed.seek(0)
            return unpacked(packed, starter, ignoring)
        except (tarfile.TarError, OSError, KeyError) as error:
            raise SandboxFault(f"the agent's files could not be read: {error}") from None


def unpacked(packed: IO[bytes], starter: Tree, ignoring: Collection[str] = ()) -> Snapshot:
    """Reads a snapshot from a tar. `ignoring` are new files that are known not to be the agent's."""
    with tarfile.open(fileobj=packed, mode="r:", encoding="utf-8") as tar:
        members: dict[str, tarfile.TarInfo] = {}
        for count, member in enumerate(tar):
            if count > _MOST_ENTRIES:
                raise TreeTooLarge
            if member.isfile() or member.issym() or member.islnk():
                members[member.name.removeprefix("./")] = member
        old = _starters_files(tar, members, starter)
        new = _new_files(tar, members, starter, members.keys() - starter.keys() - set(ignoring))
    return _without_unsafe_links(Snapshot({**old.tree, **new.tree}, old.dropped | new.dropped), starter)


def as_diff(snapshot: Snapshot, starter: Tree) -> tuple[str, tuple[str, ...]]:
    """The diff, less its largest changes until it is within the limit, and the names of all that was dropped."""
    diff = diff_trees(starter, snapshot.tree)
    while (excess := len(bytes_of(diff)) - limits.REPLY_BYTES) > 0:
        sizes = Counter({path: _diff_size(path, starter, snapshot.tree) for path in differing(starter, snapshot.tree)})
        largest = []
        for path, size in sizes.most_common():
            largest.append(path)
            excess -= size
            if excess <= 0:
                break
        snapshot = _undone(snapshot, largest, starter)
        diff = diff_trees(starter, snapshot.tree)
    return diff, _named(snapshot.dropped)


def _starters_files(tar: tarfile.TarFile, members: Mapping[str, tarfile.TarInfo], starter: Tree) -> Snapshot:
    tree, dropped, room = {}, set(), limits.REPLY_BYTES
    for path in sorted(starter.keys() & members, key=lambda path: members[path].size - len(starter[path].data)):
        old = starter[path]
        file = _read(tar, path, members[path], len(old.data) + room + 1)
        growth = len(file.data) - len(old.data)
        if growth > room:
            dropped.add(path)
        else:
            room -= max(0, growth)
        tree[path] = old if file == old or path in dropped else file  # Not a second copy in memory.
    return Snapshot(tree, frozenset(dropped))


def _new_files(
    tar: tarfile.TarFile, members: Mapping[str, tarfile.TarInfo], starter: Tree, paths: Collection[str]
) -> Snapshot:
    litter = Litter(starter, paths)
    sizes = {path: members[path].size for path in paths if not litter.has(path)}
    gone = [starter[path] for path in starter.keys() - members.keys()]  # These may have been moved, which is free.
    room = limits.REPLY_BYTES + sum(len(file.data) for file in gone)
    tree: dict[str, File] = {}
    dropped = set()
    for path in _likeliest_first(sizes, starter):
        start = _read(tar, path, members[path], 8000)
        if is_compiled(start.data):
            continue
        is_too_much = len(tree) >= _MOST_NEW_FILES + len(gone) or sizes[path] > room
        if is_too_much or (start.binary and litter.is_ignored_by_git(path)):
            dropped.add(path)
        else:
            tree[path] = _read(tar, path, members[path], room)
            room -= len(tree[path].data)
    return _undone(Snapshot(tree, frozenset(dropped)), _unfit_names(list(tree), starter), starter)


def _likeliest_first(sizes: Mapping[str, int], starter: Tree) -> list[str]:
    """Sorts new files, the likeliest part of a fix first. Large files come last, as do new folders full of files."""
    folders = all_folders(starter)
    tops = {path: next((folder for folder in folders_of(path) if folder not in folders), path) for path in sizes}
    counts = Counter(tops.values())
    return sorted(sizes, key=lambda path: (sizes[path] + limits.KIB * counts[tops[path]], path))


def _read(tar: tarfile.TarFile, path: str, member: tarfile.TarInfo, most: int) -> File:
    if member.issym():
        target = member.linkname
        if target.startswith(_TOP):
            target = posixpath.relpath(target, posixpath.dirname(_TOP + path))
        return File(bytes_of(target), link=True)
    content = tar.extractfile(member)
    return File(content.read(most) if content else b"", executable=bool(member.mode & 0o100))


def _unfit_names(paths: Sequence[str], starter: Tree) -> list[str]:
    """The paths that do not come back from a diff as they went in, such as `.GIT/notes` or `starter/app.py`."""
    tree = overlay(starter, dict.fromkeys(paths, File(b"text\n")))
    patch = read_patch(diff_trees(starter, tree), starter) if paths else None
    if patch is None or (isinstance(patch, Patch) and patch.tree.keys() == tree.keys()):
        return []
    if len(paths) == 1:
        return list(paths)
    half = len(paths) // 2
    return _unfit_names(paths[:half], starter) + _unfit_names(paths[half:], starter)


def _without_unsafe_links(snapshot: Snapshot, starter: Tree) -> Snapshot:
    try:
        unsafe = list(unsafe_links(starter, snapshot.tree, Budget()))
    except TooCostly:
        unsafe = [path for path, file in snapshot.tree.items() if file.link and file != starter.get(path)]
    return _undone(snapshot, unsafe, starter)


def _undone(snapshot: Snapshot, paths: Collection[str], starter: Tree) -> Snapshot:
    restored = {path: starter[path] for path in paths if path in starter}
    tree = overlay(with_changes(snapshot.tree, dict.fromkeys(paths)), restored)
    return Snapshot(tree, snapshot.dropped.union(paths))


def _diff_size(path: str, old: Tree, new: Tree) -> int:
    before, after = ({path: tree[path]} if path in tree else {} for tree in (old, new))
    return len(bytes_of(diff_trees(before, after)))


def _named(paths: Collection[str]) -> tuple[str, ...]:
    """The paths to name, sorted. Of very many, only their folders at the top."""
    if len(paths) > _MOST_NAMED:
        paths = {"".join(path.partition("/")[:2]) for path in paths}
    return tuple(sorted(paths)[:_MOST_NAMED])
