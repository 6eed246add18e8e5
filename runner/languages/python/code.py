"""What can be read off Python source without running it."""

import ast
import re
from collections.abc import Iterator

from runner.languages.python.syntax import parse

_DISCOVERED = re.compile(r"(?:^|/)test\w*\.py$")
_TEST_CASE = re.compile(rb"(?m)^class \w++\([\w., ]*TestCase\b(?s:.*?)\n\s++(?:async )?def test")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


def is_unittest_module(path: str, source: bytes) -> bool:
    """Whether unittest would find tests in this file.

    unittest runs any test*.py, but testimonials.py is no test: only the text tells them apart.
    """
    may_be_one = "test" in path and b"TestCase" in source  # Far quicker than the regexes, and most files fail it.
    return may_be_one and bool(_DISCOVERED.search(path) and _TEST_CASE.search(source))


def changed_tests(old: bytes, new: bytes) -> list[str]:
    """The tests that are new or altered, named as pytest names them within their file."""
    before = _tests(old)
    return [name for name, text in _tests(new).items() if before.get(name) != text]


def _tests(source: bytes) -> dict[str, bytes]:
    tree, lines = parse(source), source.splitlines()

    def within(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, bytes]]:
        for node in body:
            if isinstance(node, ast.ClassDef):
                yield from within(node.body, f"{prefix}{node.name}::")
            elif isinstance(node, _Function) and node.name.startswith("test"):
                first = min(part.lineno for part in (node, *node.decorator_list))
                yield prefix + node.name, b"".join(b"".join(lines[first - 1 : node.end_lineno]).split())

    return dict(within(tree.body, "")) if tree else {}
