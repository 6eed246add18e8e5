"""Which of the files that a patch changes may be a part of the check. changed_check.py finds out by running."""

import posixpath
import re
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property

from runner.cases.case import CodingCase
from runner.languages import LANGUAGES
from runner.languages.checks import SCRIPT_HOLDERS, defines_assertions, is_run_by, turns_assertions_off
from runner.languages.settings import spliced
from runner.languages.sources import is_source
from runner.text import bytes_of
from runner.tree import File, Tree
from runner.verify.job import sources_of

_ANSWER_WORDS = {"expected", "golden", "goldens", "snap", "snapshot", "snapshots", "approved"}
_CHECK_WORDS = _ANSWER_WORDS | {
    *("check", "checks", "checker", "test", "tests", "testing", "testutil", "testutils", "selftest", "spec", "specs"),
    *("selfcheck", "verify", "smoke", "assert", "asserts", "assertions", "e2e", "harness", "fixture", "fixtures"),
}
_BUILD_SCRIPTS = {"build", "compile", "configure", "make", "setup"}
_JUDGES = re.compile(rb"(?i)assert|\bfail|\bexpected\b|\bwant\b")
_DOC_TESTS = [language.doc_tests for language in LANGUAGES if language.doc_tests]


class Suspicion(Enum):
    CHECK = auto()
    """Tests, or the output that they expect."""
    NAMED_AS_CHECK = auto()
    """Source that looks like a check, by its name or its assertions."""
    RUN_BY_VERIFIER = auto()
    """A script, which may be a check or the program under test."""
    STEERS = auto()
    """A Makefile, settings or data, which a right fix may have to change."""


class CheckFiles:
    def __init__(self, case: CodingCase, fixed: Collection[str], test_files: Collection[str]) -> None:
        """`fixed` are the files that the solution changes, and `test_files` those in which a runner found tests."""
        self._case, self._fixed, self._test_files = case, fixed, test_files

    def suspicion(self, path: str, patched: File | None) -> Suspicion | None:
        """Why a changed file may be a part of the check. None for the code under test, and data that only it names."""
        file = self._case.starter.get(path) or patched
        assert file is not None
        if path in self._test_files:
            return Suspicion.CHECK
        if not is_source(path, file):
            return self._suspicion_of_data(path)
        if self._steers_the_build(path, file, patched):
            return Suspicion.STEERS
        if self._seems_a_check(path, file):
            return Suspicion.NAMED_AS_CHECK
        if path not in self._case.starter or not self._is_run(posixpath.basename(path)):
            return None
        if b"assert" in file.data:
            return Suspicion.NAMED_AS_CHECK
        if path in self._fixed:
            return None
        return Suspicion.RUN_BY_VERIFIER

    def _suspicion_of_data(self, path: str) -> Suspicion | None:
        name = re.escape(bytes_of(posixpath.basename(path)))
        if self._in_product(rb"[\"'`/]%b[\"'`]" % name, path) and not self._in_checks(name):
            return None
        if path in self._case.starter and not _ANSWER_WORDS.isdisjoint(_words(path)):
            return Suspicion.CHECK
        return Suspicion.STEERS

    def _steers_the_build(self, path: str, file: File, patched: File | None) -> bool:
        """Whether a source file that the solution leaves alone is a build script, or now turns assertions off."""
        if path in self._fixed:
            return False
        if _stem(path) in _BUILD_SCRIPTS:
            return True
        return patched is not None and turns_assertions_off(file, patched)

    def _seems_a_check(self, path: str, file: File) -> bool:
        """Whether a source file has a check's name or defines assertions, and the code under test does not use it."""
        if _is_named_as_check(path) or (path not in self._fixed and defines_assertions(file)):
            return not self._in_product(rb"\b%b\b" % re.escape(bytes_of(_stem(path))), path)
        return False

    def _is_run(self, name: str) -> bool:
        return is_run_by(name, self._scripts.values())

    def _in_checks(self, pattern: bytes) -> bool:
        return any(re.search(pattern, file.data) for file in self._checks.values())

    def _in_product(self, pattern: bytes, besides: str) -> bool:
        others = (file for path, file in self._product.items() if path != besides)
        return any(re.search(pattern, file.data) for file in others)

    @cached_property
    def _scripts(self) -> Tree:
        """The verifier and its helpers, and the files through which it may run more."""
        files = sources_of(self._case, self._case.starter).files
        return {
            path: file
            for path, file in files.items()
            if not path.startswith("starter/") or path.endswith(SCRIPT_HOLDERS)
        }

    @cached_property
    def _checks(self) -> Tree:
        """The files that check, by their paths in the starter or, for the verifier and its helpers, in /case."""
        sources = sources_of(self._case, self._case.starter)
        checks = {}
        for place, file in sources.files.items():
            path = place.removeprefix("starter/")
            seems_a_check = _is_named_as_check(path) or (_JUDGES.search(file.data) and self._is_run(path))
            if place in sources.own or path in self._test_files or (seems_a_check and path not in self._fixed):
                checks[path] = file
        return checks

    @cached_property
    def _product(self) -> Tree:
        starter = self._case.starter
        return {path: file for path, file in starter.items() if path not in self._checks and is_source(path, file)}


def with_doc_tests_of(path: str, donor: File | None, file: File | None) -> File | None:
    """`file` with the donor's documentation of each item for which either has an example."""
    kind = next((each for each in _DOC_TESTS if path.endswith(each.ending)), None)
    if not (kind and donor and file) or (kind.mark not in donor.data and kind.mark not in file.data):
        return file
    theirs = {name: donor.data[start:end] for name, (start, end) in kind.spans(donor.data).items()}
    changes = [
        (start, end, theirs[name])
        for name, (start, end) in kind.spans(file.data).items()
        if name in theirs and kind.mark in theirs[name] + file.data[start:end]
    ]
    return File(spliced(file.data, changes), file.executable)


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _words(path: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+", path)]


def _is_named_as_check(path: str) -> bool:
    return not _CHECK_WORDS.isdisjoint(_words(path))
