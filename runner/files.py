"""Writing to the user's folders: whole or not at all, and on the disk by the time the call returns.

All of it goes by way of a hidden draft beside the target, whose name ends in `~`, so that one left by a kill is never
taken for a case or a label. Errors are OSError: the caller knows what they mean for the user.
"""

import contextlib
import errno
import fcntl
import os
import secrets
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from runner.errors import StorageError
from runner.text import shown


def write(path: Path, data: bytes, mode: int | None = None) -> None:
    """Writes a file whole, in place of whatever file is there."""
    with draft_of(path, data, mode) as draft:
        draft.replace(path)


def create(path: Path, data: bytes, mode: int | None = None) -> None:
    """Writes a new file, whole.

    Raises FileExistsError if the name is taken, however lately. On Linux a kill leaves not even a draft.
    """
    if _create_unnamed(path, data, mode):
        return
    with draft_of(path, data, mode) as draft:
        try:
            os.link(draft, path)
        except FileExistsError:
            raise
        except OSError:  # A file system with no hard links: claim the name, then fill it.
            path.touch(exist_ok=False)
            draft.replace(path)


def write_output(path: Path, data: bytes) -> None:
    """Writes to a path that the user names. What a new file could not stand in for is written in place."""
    if not os.path.lexists(path):
        write(path, data)
        return
    status = path.lstat()
    plain = stat.S_ISREG(status.st_mode) and status.st_nlink == 1  # No link or pipe, and so not /dev/stdout.
    ours = status.st_uid == os.geteuid() and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)
    if plain and ours:
        try:
            write(path, data, mode_of(path))
            return
        except OSError as error:
            if error.errno != errno.EBUSY:  # A file that is mounted into a container cannot be replaced.
                raise
    path.write_bytes(data)


def edit(path: Path, old: bytes, new: bytes) -> bool:
    """Replaces a file that others may append to. False, with nothing changed, unless it still holds `old`."""
    if not path.exists():
        if not old:
            create(path, new)
        return not old
    with open(path, "rb") as before, draft_of(path, new, mode_of(path)) as draft:
        status = os.fstat(before.fileno())
        with contextlib.suppress(OSError):
            os.chown(draft, status.st_uid, status.st_gid)
        if before.read() != old or not os.path.samestat(status, path.stat()):
            return False
        draft.replace(path)
        if appended_meanwhile := before.read():
            with open(path, "ab") as after:
                after.write(appended_meanwhile)
    return True


def symlink(path: Path, target: str) -> None:
    """Makes a link, in place of whatever link is there."""
    draft = _draft_name(path)
    draft.symlink_to(target)
    draft.replace(path)
    sync(path.parent)


def mode_of(path: Path) -> int:
    return stat.S_IMODE(path.stat().st_mode)


def remove_drafts(folder: Path) -> None:
    """Removes the drafts that a kill left in the folder."""
    for draft in folder.glob(".scar-*~"):
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def draft_of(path: Path, data: bytes, mode: int | None = None) -> Iterator[Path]:
    """A file beside `path` that holds `data`, for the caller to put in its place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = _draft_name(path)
    try:
        with open(draft, "xb") as file:
            _fill(file, data, mode)
        yield draft
    finally:
        draft.unlink(missing_ok=True)
    sync(path.parent)


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """An empty folder to fill, which then becomes `path`. Raises FileExistsError if that name is taken."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".scar-", suffix="~", dir=path.parent) as staging:
        draft = Path(staging, path.name)
        draft.mkdir()
        yield draft
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path))
        draft.rename(path)
    sync(path.parent)


def sync(folder: Path) -> None:
    """Flushes a folder to disk, where it can be, so that no later change survives a power cut without this one."""
    with contextlib.suppress(OSError):
        fd = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)


@contextlib.contextmanager
def locked(path: Path, on_wait: Callable[[], None] = lambda: None) -> Iterator[None]:
    """Waits until no other process has the lock on this folder or file. It goes with its holder, however that ends.

    Where no lock can be had, as on some network file systems, the work goes on without one.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            fd = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, fd)
            try:
                fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(fd, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns an OSError into the one line that the user sees."""
    try:
        yield
    except OSError as error:
        raise StorageError(f"{shown(path)}: cannot write it: {error.strerror}") from None


def _draft_name(path: Path) -> Path:
    return path.with_name(f".scar-{secrets.token_hex(4)}~")


def _create_unnamed(path: Path, data: bytes, mode: int | None) -> bool:
    """Fills a file that has no name until it is whole. False if that fails, as it does where there are none such."""
    if not hasattr(os, "O_TMPFILE"):
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(path.parent, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb") as file:
            _fill(file, data, mode)
            # Python follows the link in /proc only if it is given a descriptor, which an absolute path then ignores.
            os.link(f"/proc/self/fd/{file.fileno()}", path, src_dir_fd=file.fileno())
    except OSError:
        return False
    sync(path.parent)
    return True


def _fill(file: BinaryIO, data: bytes, mode: int | None) -> None:
    if mode is not None:
        with contextlib.suppress(OSError):
            os.fchmod(file.fileno(), mode)
    file.write(data)
    file.flush()
    os.fsync(file.fileno())
