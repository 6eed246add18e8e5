"""What scar remembers to save time, in the workspace's .scar-cache/. Deleting it loses nothing."""

import contextlib
import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec

from runner import files

T = TypeVar("T")
FOLDER = ".scar-cache"


@dataclass(frozen=True)
class Cache:
    """Values kept on disk, a file a key: a checksum, then JSON. A damaged or unwritable file only costs time."""

    workspace_root: Path
    kind: str

    def get(self, key: str, type_: type[T]) -> T | None:
        try:
            checksum, _, data = self._path(key).read_bytes().partition(b"\n")
            if checksum != _checksum(data):
                return None
            return msgspec.json.decode(data, type=type_, dec_hook=lambda kind, text: kind(text))
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: object) -> None:
        ignore = self.workspace_root / FOLDER / ".gitignore"
        with contextlib.suppress(OSError, ValueError):
            if not ignore.exists():
                files.write(ignore, b"*\n")
            data = msgspec.json.encode(value, enc_hook=os.fspath)
            files.write(self._path(key), _checksum(data) + b"\n" + data)

    def forget(self, key: str) -> None:
        with contextlib.suppress(OSError):
            self._path(key).unlink()

    def _path(self, key: str) -> Path:
        return self.workspace_root / FOLDER / self.kind / key


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()
