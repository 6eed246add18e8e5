"""What can be read off Python source without running it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from runner.languages.python.syntax import parse
from runner.text import lossy_text

_DYNAMIC = (
    r"\b(?:import_module|__import__)\((?!\s*[\"'][\w.]+[\"']\s*[,)])|\b(?:iter_modules|walk_packages|lazy_loader)\b"
)
_LONGEST_NAME = 200
_DISCOVERED = re.compile(r"(?:^|/)test\w*\.py$")
_TEST_CASE = re.compile(rb"(?m)^class \w++\([\w., ]*TestCase\b(?s:.*?)\n\s++(?:async )?def test")
_Function = ast.FunctionDef | ast.AsyncFunctionDef


@dataclass(frozen=True)
class Import:
    module: str
    level: int = 0
    """Its leading dots."""
    names: tuple[str, ...] = ()
    certain: bool = True
    """It runs whenever the file is loaded, and nothing catches its failure."""
    guarded: bool = False
    """Under `try` or `if`, so the code is ready to do without it."""


@dataclass(frozen=True)
class Needs:
    imports: tuple[Import, ...]
    texts: frozenset[str]
    """Short string literals, any of which may name a file or a module."""
    dynamic: bool
    """It imports modules whose names it works out as it runs."""


@lru_cache(maxsize=4096)
def needs_of(source: bytes) -> Needs:
    text, tree = lossy_text(source), parse(source)
    if tree is None:  # Python 2, a newer Python than ours, or the very fault that is fixed.
        imports, texts = _imports_by_pattern(text), re.findall(r"""["']([\w./:*-]+)["']""", text)
    else:
        imports = _imports(tree.body, certain=True, guarded=False)
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and type(node.value) is str]
    short = frozenset(text for text in texts if 1 < len(text) <= _LONGEST_NAME and "\n" not in text)
    # Code in a string is often handed to another interpreter.
    quoted = (
        Import(found.module, names=found.names, certain=False, guarded=True)
        for text in texts
        if "import " in text
        for found in _imports_by_pattern(text.replace(";", "\n"))
    )
    return Needs((*imports, *quoted), short, bool(re.search(_DYNAMIC, text)))


def _imports(body: list[ast.stmt], *, certain: bool, guarded: bool) -> Iterator[Import]:
    for node in body:
        if isinstance(node, ast.Import):
            yield from (Import(alias.name, 0, (), certain, guarded) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield Import(node.module or "", node.level, tuple(alias.name for alias in node.names), certain, guarded)
        else:
            parts = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
            inner = [
                each for part in parts for name in ("body", "orelse", "finalbody") for each in getattr(part, name, ())
            ]
            guards = isinstance(node, ast.Try | ast.If | ast.With)
            still = certain and not guards and not isinstance(node, _Function)
            yield from _imports(inner, certain=still, guarded=guarded or guards)


def _imports_by_pattern(text: str) -> Iterator[Import]:
    for indent, dots, module, names in re.findall(r"^([ \t]*)from (\.*)([\w.]*) import (\([^)]*|.*)", text, re.M):
        yield Import(module, len(dots), tuple(re.findall(r"\w+|\*", names)), not indent, bool(indent))
    for indent, modules in re.findall(r"^([ \t]*)import ([\w., ]+)", text, re.M):
        for words in filter(None, map(str.split, modules.split(","))):
            yield Import(words[0], 0, (), not indent, bool(indent))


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
