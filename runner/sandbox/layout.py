"""What a job finds in its sandbox, whichever kind it is: the user, the folders, the environment and the limits."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from runner.errors import SandboxFault
from runner.limits import size
from runner.sandbox import tar
from runner.sandbox.sandbox import Job, Spec
from runner.text import bytes_of, one_line
from runner.tree import File, all_folders

UID = 65534
USER = "nobody"
CASE = "/case"
STARTER = "starter"
HOME = "/home/scar"
SCRATCH = ("/tmp", "/var/tmp", "/run/lock")
"""Where any user of a Linux system may write."""
HOSTNAME = "localhost"
"""So that a program can look up its own host's name with no network."""

ENVIRONMENT = {
    "HOME": HOME,
    "USER": USER,
    "LOGNAME": USER,
    "LANG": "C.UTF-8",
    "PYTHONUNBUFFERED": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
}

MOST_TASKS = 512
"""Processes and threads together."""
MOST_CPUS = 2

_OLD_SECONDS, _NEW_SECONDS = 60, 2
"""The age of the starter's untouched files, and of all others. What a build then makes is newer than both."""
_NOT_NAMES = frozenset(("", ".", ".."))
_PAGE = 4096
_NAME_BYTES = 255


class CaseEntry(NamedTuple):
    """A file, or with no `file` a folder. The path is relative to /case."""

    path: str
    file: File | None = None
    new: bool = False

    @property
    def writable(self) -> bool:
        return self.path.partition("/")[0] == STARTER

    @property
    def mode(self) -> int:
        return 0o755 if self.file is None or self.file.executable else 0o644


def folder_bytes(spec: Spec) -> int:
    """The size of each writable folder. They are held in memory, so a full one must leave room to run in."""
    return spec.memory // 2


def entries(job: Job) -> list[CaseEntry]:
    """All that goes into /case, each folder before what is in it."""
    files = {**job.fixed, **{f"{STARTER}/{path}": file for path, file in job.starter.items()}}
    folders = {STARTER, *job.empty_folders}
    folders |= all_folders([*files, *folders])
    for path in (*files, *folders):
        if problem := _problem(path, clash=path in files and path in folders):
            raise SandboxFault(f"cannot put {one_line(path, 100)} in the sandbox: {problem}")
    needed = sum(-(-len(file.data) // _PAGE) * _PAGE for file in files.values())
    if needed > folder_bytes(job.spec):
        raise SandboxFault(
            f"the case's files take {size(needed)}, over half of its {size(job.spec.memory)} of memory;"
            " raise `memory` in case.toml"
        )
    new = {*job.fixed, *(f"{STARTER}/{path}" for path in job.changed)}
    return [*map(CaseEntry, sorted(folders)), *(CaseEntry(path, file, path in new) for path, file in files.items())]


def _problem(path: str, *, clash: bool) -> str | None:
    parts = path.split("/")
    if "\0" in path or not _NOT_NAMES.isdisjoint(parts):
        return "it is not a plain relative path"
    if clash:
        return "it is both a file and a folder"
    may_be_long = len(path) > _NAME_BYTES or not path.isascii()
    if may_be_long and any(len(bytes_of(part)) > _NAME_BYTES for part in parts):
        return f"a name may have {_NAME_BYTES} bytes at most"
    return None


def pack(contents: Iterable[CaseEntry], *, sticky: bool = False) -> list[bytes]:
    """A tar to unpack in /case, in pieces that share the files' bytes.

    Root owns all but the starter. With `sticky`, /case takes new files as /tmp does.
    """
    now = int(time.time())
    pieces = tar.member(".", None, 0o1777, 0, now - _OLD_SECONDS) if sticky else []
    for entry in contents:
        owner = UID if entry.writable else 0
        mtime = now - (_NEW_SECONDS if entry.new else _OLD_SECONDS)
        pieces += tar.member(entry.path, entry.file, entry.mode, owner, mtime)
    return [*pieces, tar.END]
