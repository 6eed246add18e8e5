"""What shows, in any of the known languages, that a file checks something or runs a script."""

import re
from collections.abc import Iterable

from runner.text import bytes_of
from runner.tree import File

SCRIPT_HOLDERS = (".sh", "akefile", ".mk", "package.json", "tox.ini")
"""The endings of files that hold commands."""

_RUNS = rb"(?:\b(?:python[\d.]*|executable|node|(?:ba)?sh|source|ruby|perl|php)\b[^\n;&|]{0,60}?[\s/\"']|\./[\w/-]*?)"
_DEFINES_ASSERTIONS = re.compile(rb"(?i)#\s*define\s+\w*(?:check|assert|expect)|(?:def|function)\s+_?(?:assert|expect)")


def is_run_by(name: str, scripts: Iterable[File]) -> bool:
    """Whether any of the scripts runs a file of this name, by itself or through an interpreter."""
    runs = re.compile(_RUNS + re.escape(bytes_of(name)) + rb"\b")
    return any(runs.search(script.data) for script in scripts)


def defines_assertions(file: File) -> bool:
    return _DEFINES_ASSERTIONS.search(file.data) is not None


def turns_assertions_off(before: File, after: File) -> bool:
    return after.data.count(b"NDEBUG") > before.data.count(b"NDEBUG")
