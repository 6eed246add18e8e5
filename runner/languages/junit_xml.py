"""JUnit XML that a verifier leaves behind, as Maven, Gradle, Jest, RSpec, PHPUnit and CTest can."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NoReturn
from xml.parsers import expat

from runner.languages.records import stable, told_apart
from runner.languages.sources import Sources
from runner.languages.test_results import SCRIPTS, TestRecorder, TestResult, TestRun, TestStatus, combined

_LISTER = "list_junit_xml.sh"
_MAY_WRITE_XML = (
    *(rb"j[uU]nit", rb"J(?:[uU]nit|UNIT)", rb"mvn(?<!\wmvn)w?\b", rb"gradle(?<!\wgradle)w?\b"),
    *(rb"test-re(?:sults|ports)", rb"gtest_output"),
)
_STATUS_OF_ELEMENT = {"failure": TestStatus.FAILED, "error": TestStatus.FAILED, "skipped": TestStatus.SKIPPED}
_NOT_RUN = ("notrun", "disabled", "skipped")
_LOAD_FAILURES = ("", "initializationError", "classMethod", "executionError", "Error", "Warning")
"""What Maven, Gradle and PHPUnit call a class that did not start."""
_SCRIPT_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
_PARAMETERS = re.compile(r"\[| with data set ")
_NAME_CHARS = 500


class _Report:
    """Handlers for expat, which keeps no tree and does not recurse."""

    def __init__(self) -> None:
        self.results: list[TestResult] = []
        self.has_suite = False
        self.is_recorded_already = False
        self._test: TestResult | None = None
        self._is_named_for_a_file = False

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if tag in ("testsuite", "testsuites"):
            self.has_suite = True
            self.is_recorded_already |= attributes.get("name") == "pytest"
        elif tag == "testcase":
            self._test = _test_of(attributes)
            name = attributes.get("name", "")
            self._is_named_for_a_file = name == attributes.get("classname") and bool(_SCRIPT_FILE.fullmatch(name))
        elif self._test and tag in _STATUS_OF_ELEMENT:
            self._test = replace(self._test, status=_STATUS_OF_ELEMENT[tag])

    def end(self, tag: str) -> None:
        if tag == "testcase" and self._test:
            # That is how Vitest reports a file that did not load.
            if not (self._is_named_for_a_file and self._test.status is TestStatus.FAILED):
                self.results.append(self._test)
            self._test = None

    def comment(self, text: str) -> None:
        ends_a_node_report = text.startswith(" duration_ms ")
        self.is_recorded_already |= ends_a_node_report


def _test_of(attributes: Mapping[str, str]) -> TestResult | None:
    """The result for a `testcase` element. None for what stands in for a class that did not load."""
    name, owner = (stable(attributes.get(key, "")[:_NAME_CHARS]).strip() for key in ("name", "classname"))
    if name in _LOAD_FAILURES:
        return None
    prefix = "" if owner in ("", name) else f"{owner}."
    parameters = _PARAMETERS.search(name, 1)
    function = prefix + name[: parameters.start()] if parameters else None
    status = TestStatus.SKIPPED if attributes.get("status") in _NOT_RUN else TestStatus.PASSED
    return TestResult(prefix + name, status, function)


def _refuse_doctype(*declaration: object) -> NoReturn:
    """Rejects a DOCTYPE, so that there are no entities to fetch or to expand."""
    raise ValueError("a JUnit report has no DOCTYPE")


def read_report(data: bytes) -> TestRun | None:
    """The results in a report. None unless it is whole, has tests, and is of a runner with no recorder of its own."""
    report = _Report()
    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = _refuse_doctype
    parser.StartElementHandler = report.start
    parser.EndElementHandler = report.end
    parser.CommentHandler = report.comment
    try:
        parser.Parse(data, True)
    except (expat.ExpatError, ValueError, LookupError):  # The last is for an unknown encoding.
        return None
    # Jest leaves out a file that did not load, so an empty report does not show that there was no test to find.
    if not report.has_suite or not report.results or report.is_recorded_already:
        return None
    return TestRun(tuple(told_apart(report.results)))


def _applies(sources: Sources) -> bool:
    return sources.mention(*_MAY_WRITE_XML)


def _read(log: str, files: Mapping[str, bytes]) -> TestRun | None:
    return combined(read_report(data) for path, data in sorted(files.items()) if path.endswith(".xml"))


RECORDER = TestRecorder(
    "JUnit XML", _applies, _read, scripts={_LISTER: _LISTER}, collect=(f"$(sh /case/{SCRIPTS}/{_LISTER})",)
)
