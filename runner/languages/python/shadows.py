"""The library modules that a new file of the same name would replace while the verifier starts.

`python -m pytest` and `python -c` look in the current folder first. Such a name is barred only where that matters,
since a right fix may well add a calendar.py of its own.
"""

import re
from collections.abc import Iterable

from runner.tree import folders_of


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


RUNNERS = _names("pytest _pytest pluggy unittest doctest iniconfig")
"""Barred in every case."""

_BASICS = _names("collections contextlib copyreg enum functools keyword operator re reprlib types warnings")
"""What nearly any part of the library imports in turn."""
_FOR_UNITTEST = _BASICS | _names(
    """
    __future__ _heapq _opcode _posixsubprocess _socket _struct _typing _weakrefset argparse array ast asyncio base64 bdb
    binascii cmd code codeop contextvars copy dataclasses difflib dis fcntl fnmatch gettext glob heapq importlib inspect
    linecache locale logging math opcode pdb pprint runpy select selectors shutil signal socket string struct subprocess
    textwrap threading token tokenize traceback typing weakref zlib bz2 lzma
    """
)
FOR_PYTEST = _FOR_UNITTEST | _names(
    """
    _bisect _blake2 _bz2 _compression _csv _datetime _decimal _elementtree _hashlib _json _lzma _random _sha512 _uuid
    bisect calendar csv datetime decimal email exceptiongroup hashlib html ipaddress json ntpath numbers packaging
    pathlib platform py pyexpat pygments quopri random readline shlex tempfile tomli tomllib typing_extensions
    unicodedata urllib uuid xml zipfile
    """
)

_BY_MENTION = {b"pytest": FOR_PYTEST, b"py.test": FOR_PYTEST, b"unittest": _FOR_UNITTEST, b"doctest": _FOR_UNITTEST}
_IMPORT = re.compile(rb"\bimport[ \t]++((?:[\w.]++(?: as \w++)?, ?)*+\w++)|(?:\bfrom|\s-m)[ \t]++(\w++)")


def shadowable(verifier: Iterable[bytes], others: Iterable[bytes], prompt: str) -> frozenset[str]:
    """The library modules that a new file must not be named after.

    `verifier` is the scripts that import with the starter on their path. `others` may start a test runner.
    """
    scripts = list(verifier)
    names: set[str] = set()
    for text in (*scripts, *others):
        names.update(*(needed for runner, needed in _BY_MENTION.items() if runner in text))
    statements = (b" ".join(found).decode() for text in scripts for found in _IMPORT.findall(text))
    if imported := FOR_PYTEST & {name for statement in statements for name in re.findall(r"\w+", statement)}:
        names |= imported | _BASICS
    return frozenset(names - set(re.findall(r"(?<![\w/])(?:starter/)?(\w++)\.py\b", prompt)))


def shadows_a_module(path: str, existing: frozenset[str], library: frozenset[str]) -> bool:
    """Whether this new file would be imported in the place of a test runner, or of one of the `library` modules."""
    if path in existing or not path.endswith((".py", ".so")):
        return False
    for place in (*folders_of(path), path):
        if place in existing:
            continue
        folder, _, name = place.rpartition("/")
        module = name.partition(".")[0] if place == path else name
        in_package = f"{folder}/__init__.py" in existing
        if module in RUNNERS and not in_package:
            return True
        # A folder outranks the library only once it has an __init__.py.
        makes_module = path in (place, f"{place}/__init__.py")
        if not folder and module in library and makes_module:
            return True
    return False
