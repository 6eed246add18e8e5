"""Sets up the process for the command line. Imported as a library, scar leaves the process as it finds it."""

import atexit
import contextlib
import errno
import gc
import io
import os
import signal
import stat
import sys
import warnings
from typing import Any

from runner.errors import StorageError

_M_ARENA_MAX = -8


def take_over() -> None:
    if os.name == "nt":
        return  # Each command refuses, and says why.
    _tune()
    # A cancelled CI job or a closed terminal deserves the same clean-up as Ctrl-C.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _interrupt)
    _outlive_readers()


def _interrupt(*_: object) -> None:
    """Acts as Ctrl-C, through its handler: an event loop can hang for good if an exception is raised in its midst."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:  # As in a script's background job.
        raise KeyboardInterrupt
    signal.raise_signal(signal.SIGINT)


def _tune() -> None:
    # Dask warns of failures that we put in a line.
    warnings.filterwarnings("ignore", module=r"(dask|distributed|tornado)(\.|$)")
    # httpx loads its own command line, and rich and pygments with it, unless that import fails.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    # Otherwise the collector walks every loaded module and row many times over, and again on the way out.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Otherwise glibc keeps a heap for each thread, as large as the largest case that the thread has held.
    with contextlib.suppress(ImportError, OSError, AttributeError):
        import ctypes

        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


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


def _outlive_readers() -> None:
    """Makes stdout and stderr drop what goes to a closed stream, or to a reader that has left, such as `head`."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, open(os.devnull, "w", encoding="utf-8", errors="replace"))  # noqa: SIM115
        elif stream is getattr(sys, f"__{name}__"):
            output = io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False))
            setattr(sys, name, io.TextIOWrapper(output, stream.encoding, "backslashreplace", line_buffering=True))
