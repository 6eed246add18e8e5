"""How a tool says that something was not there. Each language lists the messages of its own tools."""

from dataclasses import dataclass
from enum import StrEnum

NAME = r"([\w./+@-]{1,200}+)"
QUOTED_NAME = rf"['\"\u2018]{NAME}['\"\u2019]"
DENIED = "(?:Permission denied|Read-only file system)"


class Lack(StrEnum):
    """The kinds of thing that may be missing. Where a log shows several, they are looked into in this order."""

    TOOL = "tool"
    PYTHON_MODULE = "Python module"
    NODE_MODULE = "Node module"
    SYNTAX = "syntax"
    """Named by the file that does not parse."""
    INLINE_SYNTAX = "inline syntax"
    """Named by the line that does not parse, in code given to `python3 -c` or on its stdin."""
    WRITABLE = "writable"
    """Named by the file beside the starter that could not be written."""
    LIBRARY = "library for"
    """Named by a header, a package, an option or the like."""
    SOUGHT_TOOL = "sought tool"
    """A tool that the verifier looks for, and that the log mentions."""


@dataclass(frozen=True)
class LackMessage:
    name: str
    lack: Lack
    pattern: str
    """Its one group is the name of what is missing."""
