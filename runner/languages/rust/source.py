"""Finds the items of a Rust file, and the tests among them. Brackets are enough for that, so nothing is parsed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_LITERAL = re.compile(
    r"""//.*+ | /\* | \b[bc]?r(?P<hashes>\#*+)"[\s\S]*?(?:"(?P=hashes)|\Z) | "(?:[^"\\]++|\\[\s\S])*+"?
    | '(?:[^'\\\n]|\\.[^'\n]{0,8})'""",
    re.X,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")
_PUNCTUATION = re.compile(r"[][(){};]")
_ATTRIBUTE = re.compile(r"\s*+#\s*+(!?)\s*+\[")
_CODE = re.compile(r"\S")
_HEAD = re.compile(r"\s*+(?:(?:pub\s*\([^()]*\)|pub|async|unsafe|const|extern)\s*+)*+(mod|fn|use)\s++((?:r#)?\w*)")
_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|proptest)[](]")
_TEST_CONFIGURATION = re.compile(r"#!?\[cfg\((?:test|all\((?:[^()]*,)?test(?:,[^]]*)?\))\)\]")
_MOST_NESTING = 30


@dataclass(frozen=True)
class Item:
    path: tuple[str, ...]
    """The modules that it is in, and then itself, as in `("mod tests", "fn adds")`."""
    start: int
    """Where the item before it ends, so that it has its comments and attributes."""
    end: int
    is_test: bool
    """A `#[test]` function or a `#[cfg(test)]` module."""
    children: tuple["Item", ...]

    @property
    def kind(self) -> str:
        """`mod`, `fn`, `use`, or empty for any other."""
        return self.path[-1].partition(" ")[0]

    def walk(self) -> Iterator["Item"]:
        yield self
        for child in self.children:
            yield from child.walk()


def masked(text: str) -> str:
    """The text with spaces in place of comments, and quotes in place of each character of a literal."""
    parts, done = [], 0
    while found := _LITERAL.search(text, done):
        end = _comment_end(text, found.start()) if found[0] == "/*" else found.end()
        filler = " " if found[0].startswith("/") else '"'
        parts += [text[done : found.start()], filler * (end - found.start())]
        done = end
    return "".join([*parts, text[done:]])


def items_of(text: str) -> list[Item]:
    """The items at the top of a file. Raises ValueError if the brackets do not balance."""
    return list(_items(masked(text), 0, len(text), ()))


def tests_of(text: str) -> list[Item]:
    """The test functions and test modules, less those inside a test module."""
    return list(_tests_among(items_of(text)))


def _tests_among(items: list[Item]) -> Iterator[Item]:
    for item in items:
        if item.is_test:
            yield item
        else:
            yield from _tests_among(list(item.children))


def _comment_end(text: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(text, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(text)


def _items(code: str, start: int, stop: int, parents: tuple[str, ...]) -> Iterator[Item]:
    if len(parents) > _MOST_NESTING:
        raise ValueError("modules are nested too deeply")
    while _CODE.search(code, start, stop):
        at = start
        while attribute := _ATTRIBUTE.match(code, at, stop):
            at = _end_of(code, attribute.end() - 1, stop, "]")
            if attribute[1]:  # An inner attribute belongs to the module, and not to the next item.
                start = at
        if not _CODE.search(code, at, stop):
            return
        attributes = "".join(code[start:at].split())
        end = _end_of(code, at, stop, "};")
        head = _HEAD.match(code, at, end)
        kind, name = head.groups() if head else ("", "")
        path = (*parents, f"{kind} {name}")
        opening = code.find("{", at, end)
        has_items = kind == "mod" and opening >= 0
        children = tuple(_items(code, opening + 1, end - 1, path)) if has_items else ()
        marker = {"mod": _TEST_CONFIGURATION, "fn": _TEST_ATTRIBUTE}.get(kind)
        yield Item(path, start, end, bool(marker and marker.search(attributes)), children)
        start = end


def _end_of(code: str, start: int, stop: int, endings: str) -> int:
    """The offset just past the first of `endings` that leaves no bracket open."""
    depth = 0
    for mark in _PUNCTUATION.finditer(code, start, stop):
        if mark[0] in "([{":
            depth += 1
        elif mark[0] != ";":
            depth -= 1
        if depth < 0:
            break
        if depth == 0 and mark[0] in endings:
            return mark.end()
    if depth:
        raise ValueError("the brackets do not balance")
    return stop
