"""captures/ holds what PHPUnit 9.6, CTest 4 and Node 20 really wrote."""

from pathlib import Path

import pytest

from runner.languages.junit_xml import read_report

CAPTURES = Path(__file__).parent / "captures"
REPORT = '<testsuite><testcase classname="A" name="b"/></testsuite>'


def results(data):
    return [(each.name, each.status, each.function) for each in read_report(data).results]


def test_phpunit():
    assert results((CAPTURES / "phpunit.xml").read_bytes()) == [
        ("AppTest.testPasses", "passed", None),
        ("AppTest.testFails", "failed", None),
        ("AppTest.testThrows", "failed", None),
        ("AppTest.testSkipped", "skipped", None),
        ("AppTest.testEach with data set #0", "passed", "AppTest.testEach"),
    ]


def test_ctest():
    assert results((CAPTURES / "ctest.xml").read_bytes()) == [
        ("passes", "passed", None),
        ("fails", "failed", None),
        ("disabled", "skipped", None),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_report_reads_the_same_in_any_encoding(encoding):
    assert results(REPORT.encode(encoding)) == [("A.b", "passed", None)]


@pytest.mark.parametrize("attributes", ['classname="A" name="initializationError"', 'classname="a.ts" name="a.ts"'])
def test_what_did_not_load_is_no_test(attributes):
    assert read_report(f"<testsuite><testcase {attributes}><error/></testcase></testsuite>".encode()) is None


@pytest.mark.parametrize(
    "text",
    [
        "",
        REPORT[:-3],
        "<project/>",
        f'<!DOCTYPE a [<!ENTITY b "c">]>{REPORT}',
        f'<?xml version="1.0" encoding="unknown"?>{REPORT}',
        (CAPTURES / "node.xml").read_text(),
    ],
    ids=["empty", "cut", "other", "doctype", "encoding", "recorded-already"],
)
def test_anything_else_is_no_report(text):
    assert read_report(text.encode()) is None


def test_only_reports_that_the_verifier_wrote_count(run_tests):
    places = [
        "/tmp/junit.xml",
        "/tmp/junit/a.xml",
        "a b/target/surefire-reports/TEST-A.xml",
        "build/test-results/t/a.xml",
        "test-results.xml",
    ]
    script = "sleep 0.05\n"  # Longer than a tick of the clock that stamps files.
    for number, place in enumerate([*places, "elsewhere.xml"]):
        script += f"""mkdir -p "$(dirname '{place}')"; sed 's/"b"/"{number}"/' junit.xml > '{place}'\n"""
    result = run_tests(script, {"junit.xml": REPORT}, compare=True)
    assert sorted(each.name for each in result.tests.results) == ["A.0", "A.1", "A.2", "A.3", "A.4"]


def test_a_test_that_jest_junit_names_twice_is_a_test_though_it_ends_in_js():
    cases = '<testcase classname=" loads a.js" name=" loads a.js"><failure/></testcase>'
    cases += '<testcase classname="b.js" name="b.js"><skipped/></testcase>'
    assert results(f"<testsuite>{cases}</testsuite>".encode()) == [
        ("loads a.js", "failed", None),
        ("b.js", "skipped", None),
    ]


def test_tests_of_one_name_are_told_apart_but_a_retry_is_not():
    cases = "".join(f'<testcase name="a">{inner}</testcase>' for inner in ("<failure/>", "", "<skipped/>"))
    assert results(f"<testsuite>{cases}</testsuite>".encode()) == [
        ("a", "failed", None),
        ("a", "passed", None),
        ("a #2", "skipped", "a"),
    ]
