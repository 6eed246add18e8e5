"""Loads large coding cases without holding their files, and without reading those that have not changed.

As in git's index, a case counts as unchanged while each of its files has the same size, times and inode. A file may
change again within one tick of the file system's clock, so a case with a file that new is not remembered.
"""

import hashlib
import marshal
import os
import threading
import time
import weakref
from collections.abc import ItemsView, Iterator, KeysView, Mapping, ValuesView
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any, TypeVar

from runner.bundled import code_digest
from runner.cache import Cache
from runner.cases.case import Case, CodingCase
from runner.cases.coding import load_coding_case
from runner.cases.folder import is_litter
from runner.cases.hashing import hash_of
from runner.errors import CaseFault, InputError
from runner.limits import KIB
from runner.patch import Patch, read_patch
from runner.text import shown
from runner.tree import File, Tree, digest
from runner.workspace import Workspace

_KIND = "cases"
_SMALL_FILES, _SMALL_BYTES = 32, 64 * KIB
"""A case within both is simply read, which is as quick as looking it up."""
_SETTLED_NS = 2_000_000_000
"""The coarsest clock that a file system has."""
_SIZE_TIMES_AND_INODE = attrgetter("st_size", "st_ctime_ns", "st_mtime_ns", "st_ino")
_TREES = ("starter", "hidden", "helpers")

AnyCase = TypeVar("AnyCase", bound=Case)

_in_memory: weakref.WeakValueDictionary[tuple[Path, str], CodingCase] = weakref.WeakValueDictionary()
_threads = threading.local()
_reading = threading.Lock()
"""Threads that read at once trade Python's own lock at every system call, which takes five times the CPU."""


@dataclass(frozen=True)
class _FolderState:
    signature: str
    is_small: bool
    is_settled: bool


@dataclass(frozen=True)
class _Indexed:
    signature: str
    case: CodingCase
    """With its trees left empty."""
    build_digest: str | None


def indexed_case(path: Path, workspace: Workspace) -> CodingCase:
    """Loads a case as `load_coding_case` does, but reads a large case's files only while they are in use."""
    listing = _listing(path)
    if listing is None or listing.is_small:
        return _with_solution_size(load_coding_case(path, workspace))
    cache, key = Cache(workspace.root, _KIND), hash_of(str(path))
    run_timeout = repr(workspace.settings.table("run").values.get("timeout"))
    signature = hash_of(listing.signature, str(workspace.root), run_timeout, code_digest())
    entry = cache.get(key, _Indexed)
    if entry is None or entry.signature != signature:
        whole = _hold(_load_next(path, workspace))
        bare = replace(_with_solution_size(whole), starter={}, hidden={}, helpers={}, build_context=None)
        entry = _Indexed(signature, bare, None if whole.build_context is None else digest(whole.build_context))
        if listing.is_settled:
            cache.put(key, entry)
    on_disk = partial(TreeOnDisk, entry.case, workspace, signature if listing.is_settled else None)
    trees: dict[str, Any] = {name: on_disk(name) for name in _TREES}
    if entry.build_digest:
        trees["build_context"] = on_disk("build_context", entry.build_digest)
    return replace(entry.case, **trees)


def signature_of(case: Case) -> str | None:
    """A key by which to remember something about a large case's files. None if they are in memory, or too new.

    `Case.hash` would not do: it takes two spellings of an accented name for one, and stays when a program swaps a tree.
    """
    if not isinstance(case, CodingCase):
        return None
    trees = (case.starter, case.hidden, case.helpers, case.build_context)
    signatures = [getattr(tree, "signature", None) for tree in trees if tree is not None]
    return hash_of(str(case.path), signatures) if all(signatures) else None


def _with_solution_size(case: CodingCase) -> CodingCase:
    patch = read_patch(case.solution, case.starter) if case.solution else None
    return replace(case, solution_size=patch.size) if isinstance(patch, Patch) else case


def with_files(case: AnyCase) -> AnyCase:
    """The same case with its files in memory, for work that reads them all. Raises CaseFault if they have changed."""
    if not isinstance(case, CodingCase):
        return case
    on_disk = {name: tree for name in _TREES if isinstance(tree := getattr(case, name), TreeOnDisk)}
    trees: dict[str, Any] = {name: tree.read() for name, tree in on_disk.items()}
    return replace(case, **trees) if trees else case


class TreeOnDisk(Mapping[str, File]):
    """One of a case's trees. Using it reads the case, which then stays in memory until its thread moves on."""

    def __init__(
        self, case: CodingCase, workspace: Workspace, signature: str | None, name: str, known_digest: str | None = None
    ) -> None:
        self._case, self._workspace, self._name = case, workspace, name
        self.signature, self.known_digest = signature, known_digest

    def read(self) -> Tree:
        key = self._case.path, self._case.hash
        if whole := _in_memory.get(key):
            _hold(whole)
        else:
            with _reading:  # The thread that had the lock before may have read this very case.
                whole = _hold(_in_memory.get(key) or _read_again(self._case, self._workspace))
        tree: Tree = getattr(whole, self._name)
        return tree

    def __getitem__(self, path: str) -> File:
        return self.read()[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self.read())

    def __len__(self) -> int:
        return len(self.read())

    def keys(self) -> KeysView[str]:
        return self.read().keys()

    def values(self) -> ValuesView[File]:
        return self.read().values()

    def items(self) -> ItemsView[str, File]:
        return self.read().items()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickles as a plain dict of the files, since a cluster's worker does not have the case's folder."""
        return dict, (dict(self.read()),)


def _read_again(case: CodingCase, workspace: Workspace) -> CodingCase:
    with suppress(InputError):
        if (whole := _load_next(case.path, workspace)).hash == case.hash:
            return whole
    # What has changed may be something that the listing does not show, such as where a link leads.
    Cache(workspace.root, _KIND).forget(hash_of(str(case.path)))
    raise CaseFault(f"{shown(case.path)}: it has changed since this command began; run the command again")


def _load_next(path: Path, workspace: Workspace) -> CodingCase:
    """Loads a case, having let go of the thread's last one, so that it never has two in memory."""
    _threads.case = None
    return load_coding_case(path, workspace)


def _hold(case: CodingCase) -> CodingCase:
    """Keeps the case in memory until this thread reads another. Threads share what any of them keeps."""
    if getattr(_threads, "case", None) is not case:
        _threads.case = _in_memory[case.path, case.hash] = case
    return case


def _listing(root: Path) -> _FolderState | None:
    """The state of a case's folder, by its files' metadata. None if it cannot be listed, which loading will report."""
    began = time.time_ns()
    names: list[str] = []
    statuses: list[os.stat_result] = []
    waiting = [""]
    try:
        while waiting:
            folder = waiting.pop()
            names.append(folder)
            fd = os.open(f"{root}/{folder}", os.O_RDONLY | os.O_DIRECTORY)
            try:
                for entry in os.scandir(fd):
                    if not entry.is_dir(follow_symlinks=False):
                        names.append(entry.name)
                        statuses.append(entry.stat(follow_symlinks=not folder))  # Only a link at the top is followed.
                    elif not is_litter(entry.name):
                        waiting.append(f"{folder}{entry.name}/")
            finally:
                os.close(fd)
    except OSError:
        return None
    found = list(map(_SIZE_TIMES_AND_INODE, statuses))
    return _FolderState(
        signature=hashlib.sha256(marshal.dumps((names, found), 2)).hexdigest(),
        is_small=len(names) <= _SMALL_FILES and sum(status.st_size for status in statuses) <= _SMALL_BYTES,
        is_settled=max(map(attrgetter("st_ctime_ns"), statuses), default=0) < began - _SETTLED_NS,
    )
