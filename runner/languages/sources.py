"""The files of a job, found by the names that a log gives them."""

import posixpath
import re
from dataclasses import dataclass, field
from functools import cached_property

from runner.text import lossy_text
from runner.tree import File, Tree

_ASSERTION_CLASS = re.compile(rb"class (\w++)\([\w., ]{0,100}AssertionError")
_PROSE = (".md", ".rst", ".adoc")
_CODE = (".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".h", ".cpp", ".php", ".rb")
_SOURCE_FILE = re.compile(
    r"\.(?:pyx?|(?:ba)?sh|go|rs|[ch](?:pp|xx)?|cc|hh|cs|java|kt|scala|groovy|[cm]?[jt]sx?|vue|svelte|php|rb|p[lm]|lua"
    r"|swift|sql|exs?|erl|dart|hs|ml|clj|zig|jl|[rR]|awk|tcl)$"
)
_TRACING = (rb"set(?<!\wset)\b.{0,40}?[ '\"]-[a-z]*x", rb"sh\b.{0,40}?[ '\"]-[a-z]*x", b"xtrace")


def is_source(path: str, file: File) -> bool:
    """Whether it is a program's text, by its ending or its #! line."""
    return not (file.binary or file.link) and (file.data.startswith(b"#!") or _SOURCE_FILE.search(path) is not None)


@dataclass(frozen=True)
class Sources:
    files: Tree = field(default_factory=dict)
    """By their paths in /case."""
    own: frozenset[str] = frozenset()
    """Those that are the verifier's: itself, its helpers, hidden files, and tests that the patch left alone."""
    _lines: dict[str, list[bytes]] = field(default_factory=dict, compare=False, repr=False)
    _mentioned: dict[bytes, bool] = field(default_factory=dict, compare=False, repr=False)

    @cached_property
    def assertion_classes(self) -> frozenset[str]:
        """Python classes that extend AssertionError, which a traceback does not show."""
        texts = (file.data for path, file in self.files.items() if path.endswith(".py"))
        texts = (text for text in texts if b"AssertionError" in text)
        return frozenset(name.decode() for text in texts for name in _ASSERTION_CLASS.findall(text))

    @cached_property
    def traces(self) -> bool:
        """Whether a shell may print its commands, as under `set -x`."""
        return any(re.search(pattern, file.data) for pattern in _TRACING for file in self.files.values())

    @property
    def has_filter(self) -> bool:
        """Whether ` >(` stands in a script, as in `exec > >(tee log)`. The shell does not wait for such a process."""
        return self.mention(rb">\((?<=\s>\()")

    @cached_property
    def may_start_a_runner(self) -> Tree:
        """All that a verifier may reach through make, tox, npm or a script. A project's bulk, its modules, is not."""
        scripts = (file.data for path, file in self.files.items() if not path.startswith("starter/"))
        named = {word.decode() for text in scripts for word in re.findall(rb"[\w-]+", text)} | {"__main__"}

        def is_a_module(path: str) -> bool:
            stem, ending = posixpath.splitext(posixpath.basename(path))
            is_deep = path.count("/") > 1
            return is_deep and ending in _CODE and stem not in named and path not in self.own and "test" not in path

        return {path: file for path, file in self.files.items() if not path.endswith(_PROSE) and not is_a_module(path)}

    @cached_property
    def own_and_scripts(self) -> "Sources":
        wanted = (path for path in self.files if path in self.own or path.endswith((".sh", "akefile")))
        return Sources({path: self.files[path] for path in wanted})

    def mention(self, *patterns: bytes) -> bool:
        """Whether a file that may start a runner matches any of these regexes.

        That can be megabytes of tests, so begin each with plain text, which is found far sooner: give the sides of a
        `|` one by one, and write `\\bword` as `word(?<!\\wword)`.
        """
        return any(map(self._mention, patterns))

    def _mention(self, pattern: bytes) -> bool:
        if pattern not in self._mentioned:
            texts = (file.data for file in self.may_start_a_runner.values())
            self._mentioned[pattern] = any(map(re.compile(pattern).search, texts))
        return self._mentioned[pattern]

    def path_of(self, name: str) -> str | None:
        path = posixpath.normpath(name).removeprefix("/case/")
        places = (path, posixpath.normpath(f"starter/{path}"))
        return next((place for place in places if place in self.files), None)

    def is_own(self, name: str) -> bool:
        return self.path_of(name) in self.own

    def is_under_test(self, name: str) -> bool:
        path = self.path_of(name)
        return path is not None and path not in self.own

    def line(self, name: str, number: int) -> str:
        path = self.path_of(name)
        if path is None:
            return ""
        if path not in self._lines:
            self._lines[path] = self.files[path].data.split(b"\n")
        return lossy_text(b"".join(self._lines[path][number - 1 : number])[:300])
