"""Parsing Python on the host. Nothing here runs it."""

import ast
import threading
import warnings
from functools import lru_cache
from typing import Any

from runner.text import bytes_of

_FAILURES = (SyntaxError, ValueError, RecursionError, MemoryError)
_warning_filters = threading.Lock()

_COMPILE = """
import sys
try:
    compile(open(sys.argv[1], "rb").read(), sys.argv[1], "exec", dont_inherit=True)
except (SyntaxError, ValueError) as error:
    sys.exit("line {}: {}".format(getattr(error, "lineno", None) or 1, getattr(error, "msg", error)))
"""
SYNTAX_COMMAND = ("python3", "-W", "ignore", "-c", _COMPILE)
"""Given a file, it says `line LINE: CAUSE` if that does not parse."""


def compile_quietly(source: bytes | str, flags: int = 0) -> Any:
    """`compile`, without its warnings about code that is not ours.

    The compiler has no switch for them. They go through the process's filters, which would print them or, under
    `-W error`, make a valid file a syntax error. So the filters are set aside here and nowhere else, for this one
    call, and are left as they were. The lock keeps two of our threads from putting back each other's.
    """
    with _warning_filters, warnings.catch_warnings(action="ignore"):
        return compile(source, "<case>", "exec", flags, dont_inherit=True)


@lru_cache(maxsize=64)
def parse(source: bytes) -> ast.Module | None:
    try:
        module: ast.Module = compile_quietly(source, ast.PyCF_ONLY_AST)
    except _FAILURES:
        return None
    return module


def syntax_error(source: bytes) -> str | None:
    """`LINE: CAUSE` if the source does not compile.

    Parsing alone would miss such mistakes as `break` outside a loop.
    """
    try:
        compile_quietly(source)
    except SyntaxError as error:
        return f"{error.lineno or 1}: {error.msg}"
    except _FAILURES as error:
        return f"1: {str(error) or 'it is nested too deeply'}"
    return None


def parses(source: bytes) -> bool:
    return syntax_error(source) is None


def header_lines(text: str, masked: list[str]) -> int:
    """How many lines must stay first: up to the last import from __future__."""
    source = bytes_of(text)
    module = parse(source)
    if module is None or not parses(source):
        return 0
    imports = (node for node in module.body if isinstance(node, ast.ImportFrom))
    return max((node.end_lineno or 0 for node in imports if node.module == "__future__"), default=0)
