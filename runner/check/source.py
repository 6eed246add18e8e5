"""Tells code from comments and strings in any language, and whether it still parses. Nothing here runs the code."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import PurePosixPath

from pygments.lexer import Lexer
from pygments.lexers import find_lexer_class_for_filename, get_lexer_by_name
from pygments.token import Comment, String
from pygments.token import is_token_subtype as is_a

from runner.languages import LANGUAGES
from runner.languages.language import Syntax
from runner.languages.lines import STRING_OR_COMMENT
from runner.limits import KIB
from runner.text import bytes_of, text_of
from runner.tree import File

_PROSE = re.compile(r"(?i).*\.(md|markdown|rst|txt|adoc)|README|CHANGE(S|LOG)|NEWS|HISTORY|AUTHORS|LICEN[CS]E|NOTICE")
_SYNTAXES = [language.syntax for language in LANGUAGES]
_SYNTAX_BY_LEXER = {lexer: syntax for syntax in _SYNTAXES for lexer in syntax.lexers}
_LEXER_BY_INTERPRETER = {name: syntax.lexers[0] for syntax in _SYNTAXES for name in syntax.interpreters}
_LEXER_BY_ENDING = {ending: syntax.lexers[0] for syntax in _SYNTAXES for ending in syntax.shared_endings}
_SHEBANG = re.compile(rf"#!.*?\b({'|'.join(_LEXER_BY_INTERPRETER)})[\d.]*\b")
_DATA_PARSERS: dict[str, Callable[[str], object]] = {"json": json.loads, "toml": tomllib.loads}

_LONGEST_LEXED = 256 * KIB
"""Pygments would take too long over a larger file."""

STRING_MARK = "\0"


def is_code(path: str, file: File) -> bool:
    return not (file.binary or file.link or _PROSE.fullmatch(PurePosixPath(path).name))


@dataclass(frozen=True)
class Source:
    path: str
    text: str

    @staticmethod
    @lru_cache(maxsize=8)
    def of(path: str, file: File) -> "Source":
        """A file's source.

        It is remembered, because lexing is slow and each hunk of a file asks about the same solution.
        """
        return Source(path, text_of(file.data))

    @property
    def syntax(self) -> Syntax:
        return _SYNTAX_BY_LEXER.get(self._lexer_name, Syntax())

    @property
    def _lexer_name(self) -> str:
        """Pygments' short name for it, such as `python`, `bash` or `javascript`. Empty if it is not known."""
        return self._lexer.aliases[0] if self._lexer and self._lexer.aliases else ""

    @cached_property
    def masked(self) -> list[str]:
        """Its lines, with comments and docstrings as spaces and strings as STRING_MARK. Columns stay as they are."""
        return self._lines(keep_strings=False)

    @cached_property
    def code(self) -> list[str]:
        """The lines that do something. Two files that agree here behave alike."""
        return [line.rstrip() for line in self._lines(keep_strings=True) if line.strip()]

    def parses(self) -> bool:
        """Whether it parses. Without a parser for the language, balanced brackets have to do."""
        if self.syntax.parses:
            return self.syntax.parses(bytes_of(self.text))
        parser = _DATA_PARSERS.get(self._lexer_name)
        if parser is None:
            return balanced("".join(self.masked))
        try:
            parser(self.text)
        except (ValueError, RecursionError, MemoryError):
            return False
        return True

    @cached_property
    def _lexer(self) -> Lexer | None:
        if shebang := _SHEBANG.match(self.text):
            return get_lexer_by_name(_LEXER_BY_INTERPRETER[shebang[1]])
        if name := _LEXER_BY_ENDING.get(PurePosixPath(self.path).suffix):
            return get_lexer_by_name(name)
        found = find_lexer_class_for_filename(PurePosixPath(self.path).name, self.text[:4096])
        return found() if found else None

    def _lines(self, *, keep_strings: bool) -> list[str]:
        parts, done = [], 0
        for start, end, string in self._spans:
            if not (string and keep_strings):
                blank = re.sub(r"[^\r\n]", STRING_MARK if string else " ", self.text[start:end])
                parts += [self.text[done:start], blank]
                done = end
        return "".join([*parts, self.text[done:]]).split("\n")

    @cached_property
    def _spans(self) -> list[tuple[int, int, bool]]:
        """Where each comment and string starts and ends, and whether it is a string."""
        if self._lexer and len(self.text) <= _LONGEST_LEXED:
            return list(_lexed_spans(self._lexer, self.text))
        return [(*found.span(), bool(found["string"])) for found in STRING_OR_COMMENT.finditer(self.text)]


def _lexed_spans(lexer: Lexer, text: str) -> Iterator[tuple[int, int, bool]]:
    # Lexers count on a final newline, and those that hand parts to other lexers report wrong offsets.
    start = 0
    for _, token, value in lexer.get_tokens_unprocessed(text + "\n"):
        comment = is_a(token, String.Doc) or (is_a(token, Comment) and not is_a(token, Comment.Preproc))
        if comment or is_a(token, String):
            yield start, start + len(value), not comment
        start += len(value)


def balanced(masked: str) -> bool:
    return all(masked.count(opening) == masked.count(closing) for opening, closing in ("()", "[]", "{}"))
