"""Keeps a command, and its exit status, from depending on whoever reads its output."""

import errno
import io
import os
import stat
import sys
from typing import Any

from runner.errors import StorageError


class _Output(io.FileIO):
    _failed = False

    def write(self, data: Any) -> int:
        if not self._failed:
            try:
                return super().write(data)
            except OSError as error:
                self._failed = True
                hung_up = error.errno == errno.EIO and stat.S_ISCHR(os.fstat(self.fileno()).st_mode)
                if self.fileno() == 1 and not hung_up and not isinstance(error, BrokenPipeError):
                    raise StorageError(f"stdout: cannot write it: {error.strerror}; send it elsewhere") from None
        return len(data)


def outlive_readers() -> None:
    """From now on, what goes to a closed stream or to a reader that has left, such as `head`, is dropped."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8", errors="replace"))  # noqa: SIM115
        elif stream is getattr(sys, f"__{name}__"):
            output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(output, stream.encoding, stream.errors, line_buffering=True))
