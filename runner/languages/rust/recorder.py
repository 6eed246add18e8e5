"""Reads each test's result from what `cargo test` printed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from runner.languages.sources import Sources
from runner.languages.test_results import TestRecorder, TestResult, TestRun, TestStatus
from runner.languages.tool_records import numbered, tool_recorder, unnamed_passes
from runner.limits import LOG_END_BYTES

_BEFORE_BINARY = re.compile(r"^(?= +(?:Running|Doc-tests) )", re.M)
_BINARY = re.compile(r" +Running (?:unittests )?(\S+) \(.*/([\w-]+)-[0-9a-f]+\)")
_START = re.compile(r"^running \d+ tests?$", re.M)
_SUMMARY = re.compile(r"^test result: \w+\. (\d{1,9}) passed", re.M)
# Under --nocapture, what the tests print may come before this, and between it and the result.
_TEST = re.compile(r"test (\S+|\S+ - .{0,300}?\(line \d+\))(?: - [a-z ]{1,20})? \.\.\. (ok$|FAILED$|ignored\b)?", re.M)
_FAILURE = re.compile(r"^failed (.+)", re.M)
_LINE_NUMBER = re.compile(r" ?\(line \d+\)")
_DOC_TESTS = "doc-tests"
_QUIET_TESTS = "cargo test -q"


def _has_manifest(sources: Sources) -> bool:
    return any(path.endswith("/Cargo.toml") for path in sources.files)


def _read_record(record: str) -> TestRun | None:
    if not _START.search(record):
        return None
    results: list[TestResult] = []
    for section in _BEFORE_BINARY.split(record):
        binary = _BINARY.match(section)
        suffix = f" ({binary[2]}, {binary[1]})" if binary else ""
        for block in _START.split(section)[1:]:
            results += _results_in(block, suffix)
    started = max(len(_START.findall(record)), len(_BEFORE_BINARY.findall(record)))
    all_ended = len(_SUMMARY.findall(record)) == started
    return TestRun(tuple(results), found_none=all_ended and not results)


def _results_in(block: str, suffix: str) -> Iterator[TestResult]:
    """The results of one test binary."""
    summary = _SUMMARY.search(block)
    failed = dict.fromkeys(_FAILURE.findall(block))
    tests = _TEST.findall(block)
    if not tests:
        yield from unnamed_passes(_QUIET_TESTS, int(summary[1]) if summary else 0)
        yield from (TestResult(name + suffix, TestStatus.FAILED, _QUIET_TESTS) for name in failed)
    for name, word in tests:
        if word == "FAILED" or name in failed:
            yield _result(name, suffix, TestStatus.FAILED)
        elif word == "ignored":
            yield _result(name, suffix, TestStatus.SKIPPED)
        elif word == "ok" or summary:
            yield _result(name, suffix, TestStatus.PASSED)


def _result(name: str, suffix: str, status: TestStatus) -> TestResult:
    """One test's result. A right fix may move or rewrite a doc-test, so those that pass are only counted."""
    if not _LINE_NUMBER.search(name):
        return TestResult(name + suffix, status)
    if status is TestStatus.PASSED:
        return unnamed_passes(_DOC_TESTS, 1)[0]
    return TestResult(_LINE_NUMBER.sub("", name), status, _DOC_TESTS)


_CARGO_TEST = tool_recorder("cargo test", "cargo", _has_manifest, _read_record)


def _has_source(sources: Sources) -> bool:
    return any(path.endswith(".rs") for path in sources.files)


def _read_log(log: str, files: Mapping[str, bytes]) -> TestRun | None:
    """The results of a test program that the verifier runs itself, as after `rustc --test`.

    It needs the whole log. A verifier may show that output only when a test fails, so a failure says nothing of what a
    pass would print.
    """
    if len(log) >= LOG_END_BYTES or _CARGO_TEST.read(log, files) or "test result: FAILED" in log:
        return None
    run = _read_record(log)
    return run and replace(run, results=tuple(numbered(run.results)))


RECORDERS = (_CARGO_TEST, TestRecorder("libtest", _has_source, _read_log))
