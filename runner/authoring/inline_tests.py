"""Tests that stand in the file that they test, as in Rust. They are taken out, and the verifier puts them back."""

import posixpath
import shlex
from dataclasses import replace

from runner.authoring.draft import Draft
from runner.authoring.roles import FileRole, role_of
from runner.languages import TOOLCHAINS
from runner.languages.toolchain import InlineTests
from runner.text import bytes_of, text_of
from runner.tree import File, Tree

_ENDING = ".tests"


def inline_tests_in(path: str) -> InlineTests | None:
    """None for a file that cannot have any."""
    if role_of(path) is not FileRole.SOURCE:
        return None
    return next((each.inline_tests for each in TOOLCHAINS if path.endswith(each.endings)), None)


def code_and_tests(path: str, data: bytes) -> tuple[bytes, bytes]:
    inline = inline_tests_in(path)
    if inline is None:
        return data, b""
    code, tests = inline.split(text_of(data))
    return bytes_of(code), bytes_of(tests)


def with_inline_tests_hidden(draft: Draft) -> Draft:
    """Those of every file, or the one without tests would be the one to fix."""
    hidden, lines = dict(draft.hidden), []
    for path, file in draft.solved.items():
        inline, tests = inline_tests_in(path), code_and_tests(path, file.data)[1]
        if inline and tests:
            hidden[path + _ENDING] = File(tests)
            include = inline.include(posixpath.basename(path) + _ENDING)
            lines.append(f"printf '\\n%s\\n' {shlex.quote(include)} >> {shlex.quote(path)}")
    starter, solved = _code_only(draft.starter), _code_only(draft.solved)
    return replace(draft, starter=starter, solved=solved, hidden=hidden, before_tests=tuple(lines))


def _code_only(tree: Tree) -> dict[str, File]:
    return {path: replace(file, data=code_and_tests(path, file.data)[0]) for path, file in tree.items()}
