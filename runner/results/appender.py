"""JSON-lines files that several processes append to, and that a kill or a full disk leaves readable."""

import codecs
import contextlib
import fcntl
import json
import os
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from runner.errors import StorageError
from runner.jsonl import as_line
from runner.text import shown


class Appender:
    """Appends JSON lines to a file. Each line goes in whole or not at all."""

    def __init__(self, path: Path, *, mode: int = 0o666) -> None:
        """Opens the file, making it if need be. Raises StorageError if it cannot be appended to."""
        self.path = path
        self._lock = threading.Lock()
        self._claimed = False
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._fd: int | None = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, mode)
        except OSError as error:
            raise StorageError(f"{shown(path)}: cannot write it: {error.strerror}") from None
        if not path.is_file() or os.pread(self._fd, 2, 0) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
            self.close()
            raise StorageError(f"{shown(path)}: cannot append to it: it is not a plain UTF-8 file")

    def append(self, value: Mapping[str, Any], *, durable: bool = False) -> None:
        line = as_line(value)
        with self._lock:
            if self._fd is None:
                raise StorageError(f"{shown(self.path)}: cannot write it: the run has ended")
            try:
                with self._alone(self._fd):
                    _append(self._fd, line)
                if durable:
                    os.fsync(self._fd)
            except OSError as error:
                raise StorageError(f"{shown(self.path)}: cannot write it: {error.strerror}") from None

    def claim(self) -> bool:
        """Become the file's only writer until it is closed or this process dies. False if another process is."""
        assert self._fd is not None
        try:
            fcntl.flock(self._fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        self._claimed = True
        return True

    def mend(self) -> None:
        """Clear away a torn last line now, since there may be nothing more to append."""
        with self._lock, contextlib.suppress(OSError):
            if self._fd is not None:
                with self._alone(self._fd):
                    _append(self._fd, b"")

    def close(self) -> None:
        with self._lock:
            if self._fd is not None:
                os.close(self._fd)
            self._fd = None

    @contextlib.contextmanager
    def _alone(self, fd: int) -> Iterator[None]:
        fcntl.flock(fd, fcntl.LOCK_EX)
        try:
            yield
        finally:
            if not self._claimed:
                fcntl.flock(fd, fcntl.LOCK_UN)


def is_claimed(path: Path) -> bool:
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def _append(fd: int, line: bytes) -> None:
    size = os.fstat(fd).st_size
    if unfinished := _unfinished_line(fd, size):
        if _is_torn(unfinished):
            size -= len(unfinished)
            os.ftruncate(fd, size)
        else:
            line = b"\n" + line
    try:
        while line:
            line = line[os.write(fd, line) :]
    except OSError:
        with contextlib.suppress(OSError):
            os.ftruncate(fd, size)
        raise


def _unfinished_line(fd: int, size: int) -> bytes:
    """Whatever follows the last newline."""
    length = 1
    while True:
        end = os.pread(fd, length, max(0, size - length))
        if b"\n" in end or length >= size:
            return end.rpartition(b"\n")[2]
        length *= 64


def _is_torn(line: bytes) -> bool:
    """Whether the line is the start of an object whose writer died. A whole row with no newline is not."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return line.startswith(b"{")
    return False
