"""The one exception tree. A message is one line that names the file, the cause and the mend."""

import difflib
import errno
from collections.abc import Iterable
from enum import IntEnum
from typing import Self


class ScarError(Exception):
    """Something the user can act on. Printed as one line, never as a traceback."""


class InputError(ScarError):
    """Bad usage or a bad file, found before any model call."""


class Fault(ScarError):
    """An attempt could not be judged, and the model is not to blame. It becomes an error row.

    A `fatal` fault would hit every later attempt too (a bad key, no credit, no engine), so none is started.
    """

    def __init__(self, message: str, *, fatal: bool = False, log: str = "") -> None:
        super().__init__(message)
        self.fatal = fatal
        self.log = log
        """The verifier's output that shows the fault, if there is any."""

    def without_frames(self) -> Self:
        """A copy to keep. A traceback holds on to its frames' variables, and with them to a case's files."""
        # Not by `copy.copy`, which takes the traceback along once Dask is imported.
        return type(self)(str(self), fatal=self.fatal, log=self.log)


class ModelFault(Fault):
    """The endpoint, or whatever else stands for the model, gave no usable reply."""

    cost: float | None = None
    """What the failed requests were billed, where the endpoint said."""


class WindowFull(ModelFault):
    """The request is longer than the model's context window."""


class UnfairReply(ModelFault):
    """A reply was paid for but cannot be judged, as when the server cut its prompt. To ask again would not help."""


class SandboxFault(Fault):
    """The sandbox could not be made, or failed while it ran."""


class CaseFault(Fault):
    """The case cannot judge a patch: it fails its controls, or its verifier needs something that is not there."""


class StorageError(ScarError):
    """A reply, a row or a label could not be written."""


class Cancelled(Exception):
    """The run is stopping, so this work was given up. It leaves no verdict."""

    cost: float | None = None
    """What its failed requests had been billed."""


OUT_OF_MEMORY = "scar ran out of memory; free some, or lower --jobs, and run it again (a run takes --resume)"


def is_out_of_memory(error: BaseException) -> bool:
    """Whether the error means that memory ran out, be it for an object, a system call or a thread."""
    return (
        isinstance(error, MemoryError)
        or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
        or (isinstance(error, RuntimeError) and "can't start new thread" in str(error))
    )


def did_you_mean(word: str, choices: Iterable[str], likeness: float = 0.6) -> str:
    """A suffix for a message, such as ` (did you mean "timeout"?)`. Empty when nothing is close."""
    close = difflib.get_close_matches(word, list(choices), n=1, cutoff=likeness)
    return f' (did you mean "{close[0]}"?)' if close else ""


class Exit(IntEnum):
    """The exit statuses of the command line."""

    DONE = 0
    FAILED = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130
