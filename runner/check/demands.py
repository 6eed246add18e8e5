"""The names and texts that a case's tests demand and its solution supplies, and that the model is never told."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from runner.cases.case import CodingCase
from runner.cases.prompt import shown_files
from runner.check.source import Source, is_code
from runner.languages.declarations import ASSIGNED, DECLARED, MEMBER, RAISED, parameters_of
from runner.text import lossy_bytes, lossy_text, words_in
from runner.tree import File, Tree
from runner.verify.job import sources_of

_WORD = re.compile(r"\w+")
_LITERAL = re.compile(r""""((?:\\.|[^"\\\n])*+)"|'((?:\\.|[^'\\\n])*+)'|`([^`\n]*+)`""")
_GAP = re.compile(r"\$?\{[^{}]*\}|%(?:\(\w+\))?[-+#\d.]*[a-zA-Z]|\\[ntdsw][*+]?|\.[*+]|^\^|\$$")
"""In a format or a pattern: where the text is not literal."""
_COMMONPLACE = {"utf-8", "utf8", "ascii", "latin-1", "__main__", "true", "false", "none", "null", "ignore", "replace"}
_QUERY = re.compile(r"\s*(?:SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|PRAGMA|BEGIN|COMMIT|ROLLBACK)\b")
"""A test and a solution may well ask a database the same thing, which makes it no demand."""
_SHORTEST_TEXT = 4
_SHORTEST_PHRASE = 10
_MOST_HEAD_LINES = 20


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
    """Of the functions that the tests call, those that the solution declares anew or in another way."""
    reading = _Reading(case, solved)
    declared = [(name, head) for change in reading.changes for name, head in change.declared().items() if "(" in head]
    new = _absent({head for _, head in declared}, case.starter.values(), lambda text: "".join(text.split()))
    return [head for name, head in declared if head in new and reading.test_with(name, rf"\b{name}\b")]


@dataclass(frozen=True)
class _Change:
    source: Source
    old_lines: frozenset[str]

    @cached_property
    def added(self) -> list[str]:
        return [line for line in self.source.code if line.strip() not in self.old_lines]

    def declared(self) -> dict[str, str]:
        """Each function and type of the file, with its head."""
        lines, heads = self.source.code, {}
        for at, line in enumerate(lines):
            if found := DECLARED.match(line):
                heads[found[1]] = _head(lines[at : at + _MOST_HEAD_LINES])
        return heads


def _head(lines: list[str]) -> str:
    """A declaration up to its body."""
    text, depth = " ".join(line.strip() for line in lines), 0
    for at, char in enumerate(text):
        depth += (char in "([") - (char in ")]")
        if depth == 0 and re.match(r"[{;]|(?<!:): |:$| = ", text[at : at + 3]) and text[at - 1] != ":":
            return text[:at].strip()
    return lines[0].strip()


class _Reading:
    def __init__(self, case: CodingCase, solved: Tree) -> None:
        sources, shown = sources_of(case, solved), shown_files(case)
        own = {path: sources.files[path] for path in sorted(sources.own) if not path.startswith(("site/", "deps/"))}
        self._tests = {
            _in_case(path, case): Source(path, _text(file))
            for path, file in own.items()
            if not file.binary and shown.get(path.removeprefix("starter/")) != file
        }
        self.changes = [
            _Change(Source(path, _text(file)), frozenset(map(str.strip, _text(case.starter.get(path)).split("\n"))))
            for path, file in solved.items()
            if file != case.starter.get(path) and is_code(path, file) and path not in case.hidden
        ]
        self._new_files = [path for path in solved if path not in case.starter]
        # What the starter has, shown or not, the solution does not supply.
        given = (file for path, file in case.starter.items() if path not in self._tests_in_starter and not file.binary)
        self._known = [File(lossy_bytes("\n".join([case.prompt, *case.starter]))), *given]

    @cached_property
    def _known_words(self) -> set[str]:
        return words_in(file.data for file in self._known)

    @cached_property
    def _tests_in_starter(self) -> set[str]:
        return {path.removeprefix("starter/") for path in self._tests if path.startswith("starter/")}

    def test_with(self, word: str, pattern: str) -> str | None:
        """The first test whose code, comments aside, has the pattern. `word` spares lexing the others."""
        for path, test in self._tests.items():
            if word in test.text and re.search(pattern, "\n".join(test.code), re.M):
                return path
        return None

    def names(self) -> Iterator[Demand]:
        for kind, name, use, signature in self._supplied_names():
            if name in self._known_words or name.startswith("__") or not (test := self.test_with(name, use)):
                continue
            lines = self._tests[test].code
            is_tests_own = name in {found[1] for line in lines if (found := DECLARED.match(line))}
            if not is_tests_own:
                yield Demand(kind, name, test, signature)

    def _supplied_names(self) -> Iterator[tuple[str, str, str, str]]:
        """Each with its kind, a pattern of a test's use of it, and its signature."""
        for path in self._new_files:
            module = posixpath.basename(path).partition(".")[0]
            if _WORD.fullmatch(module):
                yield "module", module, rf"(?:import|from|require|use|source)\b.*\b{module}\b", path
        for change in self.changes:
            for name, head in change.declared().items():
                yield "name", name, rf"\b{name}\b(?!\s*:?=[^=])", head
                for parameter in parameters_of(head):
                    yield "parameter", parameter, rf"[(,]\s*{parameter}=(?!=)", head
            added = "\n".join(change.added)
            for name in ASSIGNED.findall(added):
                yield "name", name, rf"(?:\.|::|import .*|['\"])\b{name}\b|\b(?=[A-Z]){name}\b(?!\s*:?=[^=])", ""
            for name in MEMBER.findall(added):
                yield "name", name, rf"(?:\w|[)\]])(?:\.|::){name}\b|[{{,]\s*{name}:|[(,]\s*{name}=(?!=)", ""
            for name in RAISED.findall(added):
                yield "exception", name, rf"(?:(?i:raises|throw|except|catch|instance)).*\b{name}\b", ""

    def texts(self) -> Iterator[Demand]:
        added = "\n".join(line for change in self.changes for line in change.added)
        supplied = list(dict.fromkeys(_pieces(added)))
        if not supplied:
            return
        demands: list[Demand] = []
        for path, test in self._tests.items():
            plain = test.text.replace("\\", "")
            shared = [piece for piece in supplied if len(piece) >= _SHORTEST_PHRASE and " " in piece and piece in plain]
            shared += [piece for piece in dict.fromkeys(_pieces(test.text)) if _is_part_of(piece, supplied)]
            demands += [Demand("text", text, path) for text in shared]
        untold = _absent({demand.text for demand in demands}, self._known, _squeezed)
        for demand in demands:
            if demand.text in untold and demand.text in "\n".join(self._tests[demand.test].code).replace("\\", ""):
                yield demand


def _absent(texts: set[str], files: Iterable[File], normalise: Callable[[str], str]) -> set[str]:
    """Those that are in none of the files. One file is read at a time, as a starter may be large."""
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
