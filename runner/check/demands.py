"""The names and texts that a case's tests demand and its solution supplies, and that the model is never told."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from runner.cases.case import CodingCase
from runner.cases.prompt import shown_files
from runner.check.source import Source, is_code
from runner.languages.declarations import (
    Name,
    declared_in,
    declares,
    functions_and_types,
    module_name,
    variables_and_exceptions,
)
from runner.text import lossy_bytes, lossy_text, words_in
from runner.tree import File, Tree
from runner.verify.job import sources_of

_LITERAL = re.compile(r""""((?:\\.|[^"\\\n])*+)"|'((?:\\.|[^'\\\n])*+)'|`([^`\n]*+)`""")
_GAP = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*[a-zA-Z]|\\[ntdsw][*+]?|\.[*+]|^\^|\$$")
"""In a format or a pattern: where the text is not literal."""
_COMMONPLACE = {"utf-8", "utf8", "ascii", "latin-1", "__main__", "true", "false", "none", "null", "ignore", "replace"}
_QUERY = re.compile(r"\s*(?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|PRAGMA|BEGIN|COMMIT|ROLLBACK)\b")
"""A test and a solution may well ask a database the same thing, which makes it no demand."""
_MADE_BY_A_CUT = ("site/", "deps/")
"""Our pytest plugin and the image's lists of packages, which are no tests."""
_SHORTEST_TEXT = 4
_SHORTEST_PHRASE = 10


@dataclass(frozen=True)
class Demand:
    kind: str
    """`name`, `parameter`, `exception`, `module` or `text`."""
    text: str
    test: str
    """The file that demands it, by its path in the case."""
    signature: str = ""
    """Of the function that it names or belongs to."""


def untold_demands(case: CodingCase, solved: Tree) -> list[Demand]:
    reading = _Reading(case, solved)
    demands: dict[str, Demand] = {}
    for demand in (*reading.names(), *reading.texts()):
        demands.setdefault(demand.text, demand)
    return list(demands.values())


def changed_signatures(case: CodingCase, solved: Tree) -> list[str]:
    """The heads of the functions that the tests call, and that the solution declares anew or in another way."""
    reading = _Reading(case, solved)
    declared = []
    for change in reading.changes:
        declared += [(name, head) for name, head in declared_in(change.source.code).items() if "(" in head]
    new = _absent({head for _, head in declared}, case.starter.values(), lambda text: "".join(text.split()))
    return [head for name, head in declared if head in new and reading.test_with(name, rf"\b{re.escape(name)}\b")]


@dataclass(frozen=True)
class _Change:
    source: Source
    old_lines: frozenset[str]

    @cached_property
    def added(self) -> list[str]:
        return [line for line in self.source.code if line.strip() not in self.old_lines]


def _unseen_tests(case: CodingCase, solved: Tree) -> dict[str, Source]:
    """The verifier's own files that one reply is not shown, by their paths in the case's folder."""
    sources, shown = sources_of(case, solved), shown_files(case)
    tests = {}
    for path in sorted(sources.own):  # As in the sandbox, where hidden/ is laid over starter/.
        file = sources.files[path]
        if not path.startswith(_MADE_BY_A_CUT) and not file.binary and shown.get(path.removeprefix("starter/")) != file:
            tests[_in_case(path, case)] = Source(path, _text(file))
    return tests


class _Reading:
    """Holds what the tests use, what the solution adds, and what the model can know."""

    def __init__(self, case: CodingCase, solved: Tree) -> None:
        self._tests = _unseen_tests(case, solved)
        self.changes = [
            _Change(Source(path, _text(file)), frozenset(map(str.strip, _text(case.starter.get(path)).split("\n"))))
            for path, file in solved.items()
            if file != case.starter.get(path) and is_code(path, file) and path not in case.hidden
        ]
        self._new_files = [path for path in solved if path not in case.starter]
        # What the starter's code has, shown or not, the solution does not supply.
        code = (file for path, file in case.starter.items() if f"starter/{path}" not in self._tests and not file.binary)
        self._known = [File(lossy_bytes("\n".join([case.prompt, *case.starter]))), *code]

    @cached_property
    def _known_words(self) -> set[str]:
        return words_in(file.data for file in self._known)

    def test_with(self, word: str, pattern: str) -> str | None:
        """The first test whose code, comments aside, has the pattern. `word` spares lexing the others."""
        for path, test in self._tests.items():
            if word in test.text and re.search(pattern, "\n".join(test.code), re.M):
                return path
        return None

    def names(self) -> Iterator[Demand]:
        """The names that the solution brings, and that a test uses without declaring them itself."""
        for name in self._supplied_names():
            if name.text in self._known_words or name.text.startswith("__"):
                continue
            test = self.test_with(name.text, name.use)
            if test and not declares(self._tests[test].code, name.text):
                yield Demand(name.kind, name.text, test, name.signature)

    def _supplied_names(self) -> Iterator[Name]:
        for path in self._new_files:
            if module := module_name(path):
                yield module
        for change in self.changes:
            yield from functions_and_types(change.source.code)
            yield from variables_and_exceptions("\n".join(change.added))

    def texts(self) -> Iterator[Demand]:
        """The texts that the solution's strings share with a test's code, and that nothing else holds."""
        added = "\n".join(line for change in self.changes for line in change.added)
        supplied = list(dict.fromkeys(_pieces(added)))
        if not supplied:
            return
        demands: list[Demand] = []
        for path, test in self._tests.items():
            demands += [Demand("text", text, path) for text in _shared_texts(supplied, test.text)]
        untold = _absent({demand.text for demand in demands}, self._known, _squeezed)
        for demand in demands:
            if demand.text not in untold:
                continue
            code = "\n".join(self._tests[demand.test].code)  # A text that is only in a comment is no demand.
            if demand.text in code.replace("\\", ""):
                yield demand


def _shared_texts(supplied: list[str], test: str) -> list[str]:
    """The solution's phrases that stand anywhere in the test, and the test's strings that are part of one supplied."""
    unescaped = test.replace("\\", "")
    phrases = [piece for piece in supplied if len(piece) >= _SHORTEST_PHRASE and " " in piece]
    quoted = [phrase for phrase in phrases if phrase in unescaped]
    parts = [piece for piece in dict.fromkeys(_pieces(test)) if _is_part_of(piece, supplied)]
    return quoted + parts


def _absent(texts: set[str], files: Iterable[File], normalise: Callable[[str], str]) -> set[str]:
    """The texts that are in none of the files. One file is read at a time, as a starter may be large."""
    left = {text: normalise(text) for text in texts}
    for file in files:
        if not left:
            break
        content = normalise(_text(file))
        left = {text: sought for text, sought in left.items() if sought not in content}
    return set(left)


def _pieces(code: str) -> Iterator[str]:
    """The literal parts of its strings, and of the strings inside those."""
    for found in _LITERAL.finditer(code):
        literal = found[found.lastindex or 0]
        if _QUERY.match(literal):
            continue
        yield from _pieces(literal)
        for part in _GAP.split(literal):
            piece = part.replace("\\", "").strip()
            if len(piece) >= _SHORTEST_TEXT and re.search(r"[^\W\d]{2}", piece) and piece.lower() not in _COMMONPLACE:
                yield piece


def _is_part_of(piece: str, texts: list[str]) -> bool:
    return any(piece in text and re.search(rf"(?<!\w){re.escape(piece)}(?!\w)", text) for text in texts)


def _in_case(path: str, case: CodingCase) -> str:
    inside = path.removeprefix("starter/")
    return f"hidden/{inside}" if inside != path and inside in case.hidden else path


def _text(file: File | None) -> str:
    return lossy_text(file.data) if file and not file.binary else ""


def _squeezed(text: str) -> str:
    return " ".join(text.replace("\\", "").lower().split())
