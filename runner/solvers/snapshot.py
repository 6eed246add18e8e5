"""The tree that an agent leaves, less its litter. The tar is untrusted, and is never unpacked on the host."""

import posixpath
import re
import tarfile
import tempfile
from collections.abc import Callable, Collection
from typing import IO

from runner import limits
from runner.cases.folder import is_litter
from runner.errors import SandboxFault
from runner.globs import is_glob, path_matches
from runner.sandbox.session import Session
from runner.text import decode
from runner.tree import File, Tree, folders_of

_MOST_ENTRIES = 500_000
MADE_BY_TOOLS = re.compile(r"node_modules|\.hypothesis|\.gradle|\.coverage(\..*)?|.*\.egg-info|\.aider.*|nohup\.out")
FOLDER_TAGS = ("CACHEDIR.TAG", "pyvenv.cfg")
"""A folder that holds one is a cache, such as Cargo's target/, or a virtual environment."""
COMPILED = (b"\x7fELF", b"\xca\xfe\xba\xbe", b"!<arch>\n")
"""The verifier builds from the source. A program left beside it could pass for built, whatever the source says."""


class TreeTooLarge(Exception):
    pass


def tree_left_in(session: Session, starter: Tree, most_bytes: int, *, final: bool = True) -> Tree:
    """A `final` one ends the session's processes. `most_bytes` bounds the tar, litter included."""
    with tempfile.TemporaryFile() as packed:

        def write(data: bytes) -> None:
            if packed.tell() + len(data) > most_bytes:
                raise TreeTooLarge
            packed.write(data)

        try:
            session.snapshot(write, final=final)
            packed.seek(0)
            return unpacked(packed, starter)
        except (tarfile.TarError, OSError, KeyError) as error:
            raise SandboxFault(f"the agent's files could not be read: {error}") from None


def unpacked(packed: IO[bytes], starter: Tree) -> Tree:
    """A file of the starter always counts. A new one counts unless it is litter."""
    with tarfile.open(fileobj=packed, mode="r:", encoding="utf-8") as tar:
        members: dict[str, tarfile.TarInfo] = {}
        for count, member in enumerate(tar):
            if count > _MOST_ENTRIES:
                raise TreeTooLarge
            if member.isfile() or member.issym() or member.islnk():
                members[member.name.removeprefix("./")] = member
        is_left_behind = _litter_test(starter, members)
        tree: dict[str, File] = {}
        room = limits.CASE_BYTES
        for path, member in members.items():
            if path in starter or not (is_left_behind(path) or _read(tar, member, 8).data.startswith(COMPILED)):
                file = _read(tar, member, room + 1)
                tree[path] = starter[path] if starter.get(path) == file else file  # Not a second copy in memory.
                room -= len(file.data)
            if room < 0 or len(tree) > limits.CASE_FILES:
                raise TreeTooLarge
    return tree


def _read(tar: tarfile.TarFile, member: tarfile.TarInfo, most: int) -> File:
    if member.issym():
        return File(member.linkname.encode(errors="surrogateescape"), link=True)
    content = tar.extractfile(member)
    return File(content.read(most) if content else b"", executable=bool(member.mode & 0o100))


def _litter_test(starter: Tree, paths: Collection[str]) -> Callable[[str], bool]:
    new_tags = (path for path in paths if posixpath.basename(path) in FOLDER_TAGS and path not in starter)
    tagged = {posixpath.dirname(path) for path in new_tags}
    # The starter's own, so that an agent cannot hide a file by ignoring it.
    ignored = {
        posixpath.dirname(path): tuple(filter(is_glob, decode(file.data, "replace").splitlines()))
        for path, file in starter.items()
        if posixpath.basename(path) == ".gitignore"
    }

    def is_left_behind(path: str) -> bool:
        folders = folders_of(path)
        if tagged.intersection(folders):
            return True
        if any(is_litter(name) or MADE_BY_TOOLS.fullmatch(name) for name in path.split("/")):
            return True
        return any(
            path_matches(path[len(folder) :].removeprefix("/"), ignored[folder])
            for folder in ("", *folders)
            if folder in ignored
        )

    return is_left_behind
