"""A report as JUnit XML, which CI systems show as tests."""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, indent, tostring

from runner.reports.grid import Column
from runner.reports.notices import shortfall
from runner.reports.report import Report
from runner.reports.views.attempts import outcome
from runner.results.named_tests import line_on_tests
from runner.results.row import Row
from runner.text import printable

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def report(report: Report) -> str:
    return document("scar report", [testsuite(column.title, _attempts(column)) for column in report.grid.columns])


def _attempts(column: Column) -> Iterator[Element]:
    if column.run.missing:
        yield testcase(column.title, "the run is complete", element("error", message=shortfall(column.run)))
    for case, cell in column.cells.items():
        for row in cell.rows:
            seconds = ((row.model_ms or 0) + (row.verify_ms or 0)) / 1000
            name = case if len(cell.rows) == 1 else f"{case} [{row.repeat}]"
            yield testcase(column.title, name, _result(row), time=f"{seconds:.3f}")


def _result(row: Row) -> Element | None:
    if row.passed is None:
        return element("error", row.log_tail, message=row.error or "")
    if row.passed:
        return None
    return element("failure", row.log_tail, message=with_tests(outcome(row), row), type=row.outcome)


def with_tests(message: str, row: Row) -> str:
    tests = line_on_tests(row)
    return f"{message}. {tests}" if tests else message


def testcase(suite: str, name: str, result: Element | None, **more: str) -> Element:
    test = element("testcase", classname=suite, name=name, **more)
    test.extend([] if result is None else [result])
    return test


def testsuite(name: str, tests: Iterable[Element]) -> Element:
    suite = element("testsuite", name=name)
    suite.extend(list(tests))
    return _with_counts(suite)


def document(name: str, suites: list[Element]) -> str:
    root = element("testsuites", name=name)
    root.extend(suites)
    indent(_with_counts(root))
    # In ASCII, with character references, it is true to its declaration whatever the encoding of stdout.
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'


def _with_counts(parent: Element) -> Element:
    for name, tag in {"tests": "testcase", **_COUNTED}.items():
        parent.set(name, str(sum(1 for _ in parent.iter(tag))))
    return parent


def element(tag: str, text: str = "", **attributes: str) -> Element:
    # GitLab shows an element's text, and never its message.
    text = "\n\n".join(filter(None, (attributes.get("message"), text)))
    made = Element(tag, {name: printable(value) for name, value in attributes.items()})
    made.text = printable(text) or None
    return made
