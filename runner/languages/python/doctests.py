"""Where a Python file's docstrings are, and so its doctests."""

import ast
from collections.abc import Iterator
from itertools import accumulate

from runner.languages.language import DocTests
from runner.languages.python.syntax import parse

_Documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def _docstrings(source: bytes) -> dict[str, tuple[int, int]]:
    """Where each docstring starts and ends.

    Each reaches to the next statement, so that one can be taken out or put in with no change to the indentation.
    """
    module = parse(source)
    line_starts = [0, *accumulate(map(len, source.splitlines(keepends=True)))]

    def start_of(statement: ast.stmt) -> int:
        line = min(each.lineno for each in (statement, *getattr(statement, "decorator_list", ())))
        return line_starts[line - 1] + statement.col_offset

    spans = {}
    for name, node in _items(module, "") if module else ():
        code = node.body if ast.get_docstring(node) is None else node.body[1:]
        if code:
            spans[name] = start_of(node.body[0]), start_of(code[0])
    return spans


def _items(node: _Documented, name: str) -> Iterator[tuple[str, _Documented]]:
    yield name, node
    for child in node.body:
        if isinstance(child, _Documented):
            yield from _items(child, f"{name}.{child.name}")


DOC_TESTS = DocTests(".py", b">>>", _docstrings)
