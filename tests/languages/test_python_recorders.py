"""pytest and unittest, really run."""

import subprocess
import sys

import pytest

from runner import inside
from runner.languages.python.recorders import RECORDERS
from runner.languages.records import read_records
from runner.languages.sources import Sources
from runner.tree import File
from runner.verdict.baseline import Baseline, hold_to
from runner.verdict.verdict import Verdict

ONE = {"test_a.py": "def test_one(): pass\n"}
PYTEST = """
import pytest
def test_passes():
    '''
    >>> 1
    1
    '''
def test_fails(): assert 0
@pytest.mark.skip
def test_skipped(): pass
@pytest.mark.xfail
def test_xfails(): assert 0
@pytest.mark.xfail
def test_xpasses(): pass
@pytest.fixture
def dirty():
    yield
    raise OSError
def test_teardown(dirty): pass
@pytest.mark.parametrize("x", [1, object()], ids=repr)
def test_each(x): pass
"""
UNITTEST = """
import unittest
class A(unittest.TestCase):
    def test_passes(self):
        unittest.FunctionTestCase(lambda: 1 / 0).run()
    def test_fails(self): self.fail()
    @unittest.expectedFailure
    def test_excused(self): self.fail()
    def test_each(self):
        for x in (0, 1, object()):
            with self.subTest(x=x):
                if x == 1: self.skipTest("")
                self.assertTrue(x)
@unittest.skip("")
class B(unittest.TestCase):
    def test_skipped(self): pass
class C(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError
    def test_never_starts(self): pass
if __name__ == "__main__":
    unittest.main()
"""
NO_TIMES = r" 2>&1 | sed -E 's/ in [0-9.]+s//; s/0x[0-9a-f]+//'"


def statuses(result):
    return sorted((each.name, each.status) for each in result.tests.results)


def test_pytest_records_each_outcome_and_prints_the_same(run_tests):
    result = run_tests(f"pytest -q --doctest-modules {NO_TIMES}", {"test_a.py": PYTEST}, compare=True)
    assert statuses(result) == [
        ("(checks that are not tests)", "skipped"),
        ("test_a.py::test_each[1]", "passed"),
        ("test_a.py::test_each[<object object at …>]", "passed"),
        ("test_a.py::test_fails", "failed"),
        ("test_a.py::test_passes", "passed"),
        ("test_a.py::test_skipped", "skipped"),
        ("test_a.py::test_teardown", "failed"),
        ("test_a.py::test_xfails", "skipped"),
        ("test_a.py::test_xpasses", "skipped"),
    ]
    assert {each.function for each in result.tests.results} == {None, "test_a.py::test_each"}


@pytest.mark.parametrize("command", ["python3 -m unittest", "python3 test_a.py"])
def test_unittest_records_each_outcome_and_prints_the_same(run_tests, command):
    assert statuses(run_tests(command + NO_TIMES, {"test_a.py": UNITTEST}, compare=True)) == [
        ("test_a.A.test_each", "failed"),
        ("test_a.A.test_each[x=0]", "failed"),
        ("test_a.A.test_each[x=1]", "skipped"),
        ("test_a.A.test_each[x=object]", "passed"),
        ("test_a.A.test_excused", "skipped"),
        ("test_a.A.test_fails", "failed"),
        ("test_a.A.test_passes", "passed"),
        ("test_a.B.test_skipped", "skipped"),
    ]


@pytest.mark.parametrize(
    ("verifier", "script"),
    [
        ("verify.sh", "python3 -m pytest -x -p no:cacheprovider --junitxml=/tmp/junit.xml >/dev/null"),
        ("verify.sh", "PYTHONPATH=. pytest -q && rm -rf /tmp/* /tmp/.[a-z]*"),
        ("verify.sh", 'cd "$(mktemp -d)" && cp /case/starter/*.py . && pytest --rootdir=/'),
        ("check.py", "import pytest\nraise SystemExit(pytest.main(['starter']))"),
        ("check.py", "import subprocess\nsubprocess.run(['pytest'], cwd='starter', check=True)"),
    ],
)
def test_a_name_is_the_same_however_pytest_is_started(run_tests, verifier, script):
    result = run_tests(script, ONE, verifier=verifier)
    assert result.verdict.passed
    assert statuses(result) == [("test_a.py::test_one", "passed")]


def recorded_by_our_own_pytest(folder, tests, *options, added=""):
    """It is newer than the image's."""
    records = folder / "records"
    script = inside.script("record_python_tests.py").data.decode().replace("/run/lock/.scar-python-tests", str(records))
    (folder / "sitecustomize.py").write_text(script.replace("/case/.scar/added", str(folder / "added")))
    (folder / "added").write_text(added)
    (folder / "test_a.py").write_text(tests)
    records.unlink(missing_ok=True)
    start = "from _pytest.config import main; raise SystemExit(main())"
    subprocess.run([sys.executable, "-c", start, *options], cwd=folder, env={"PYTHONPATH": str(folder)}, check=True)
    return read_records(records.read_bytes(), "::")


@pytest.mark.parametrize("options", [[], ["-n1"]])
def test_a_newer_pytest_is_recorded_too_and_collects_nothing_that_the_patch_adds(tmp_path, options):
    (tmp_path / "test_mine.py").write_text("assert False")
    run = recorded_by_our_own_pytest(tmp_path, ONE["test_a.py"], *options, added="test_mine.py")
    assert ([each.name for each in run.results], run.files) == (["test_a.py::test_one"], {"test_a.py"})


SUBTESTS = {
    "fixture": "import pytest\ndef test_each(subtests):\n    for x in range(150):\n        with subtests.test(x=x):\n",
    "unittest": "import pytest, unittest\nclass T(unittest.TestCase):\n  def test_each(self):\n"
    "    for x in range(150):\n        with self.subTest(x=x):\n",
}


@pytest.mark.parametrize("kind", SUBTESTS)
@pytest.mark.parametrize("body", ["pytest.skip()", "pytest.xfail()", "x == 140 and pytest.skip()"])
def test_a_subtest_that_is_skipped_is_no_pass_though_pytest_passes_its_test(tmp_path, kind, body):
    control, run = (recorded_by_our_own_pytest(tmp_path, f"{SUBTESTS[kind]}            {each}\n") for each in (0, body))
    baseline = Baseline(solved=True, starter=control, solution=control)
    assert [hold_to(baseline, Verdict(None), each)[0].reason for each in (control, run)] == [None, "tests-skipped"]


@pytest.mark.parametrize("command", ["pytest --doctest-modules app.py", "pytest --collect-only", "pytest --version"])
def test_a_run_that_is_not_meant_to_run_tests_may_pass_and_demands_none(run_tests, command):
    result = run_tests(command, {**ONE, "app.py": "'''\n>>> 1\n1\n'''"})
    assert result.verdict.passed
    assert result.tests is None or {each.status for each in result.tests.results} == {"skipped"}


def test_an_early_exit_leaves_the_results_so_far(run_tests):
    tests = "import os\ndef test_one(): pass\ndef test_two(): os._exit(0)\ndef test_three(): pass\n"
    assert statuses(run_tests("pytest", {"test_a.py": tests})) == [("test_a.py::test_one", "passed")]


def test_tests_that_a_test_runs_are_not_recorded(run_tests):
    tests = """def test_outer(pytester):
    pytester.makepyfile("def test_inner(): assert 0")
    pytester.runpytest().assert_outcomes(failed=1)
    pytester.runpytest_subprocess().assert_outcomes(failed=1)
"""
    assert statuses(run_tests("pytest -p pytester", {"test_a.py": tests})) == [("test_a.py::test_outer", "passed")]


@pytest.mark.parametrize("command", ["pytest", "python3 -m unittest"])
@pytest.mark.parametrize(("text", "found_none"), [("", True), ("1 / 0", False)])
def test_finding_no_test_is_told_from_a_file_that_does_not_load(run_tests, command, text, found_none):
    tests = run_tests(command, {"test_a.py": text}).tests
    assert (tests.results, tests.found_none) == ((), found_none)


@pytest.mark.parametrize(
    "start",
    ["python3", "python3 -I", 'env -i PATH="$PATH" python3', "PYTHONPATH=$PYTHONPATH:own python3"],
)
def test_python_starts_as_it_would_without_recording(run_tests, start):
    code = "import sys, unittest; print(sys.path, [sys.modules.get(n + 'customize') for n in ('site', 'user')])"
    assert run_tests(f'{start} -c "{code}"', {"own/sitecustomize.py": "print(1)"}, compare=True).verdict.passed


def test_a_verifier_that_sets_pythonpath_and_writes_to_the_user_site_is_recorded(run_tests):
    script = """set -eu
own=$(python3 -c 'import site; print(site.getusersitepackages())')
mkdir -p "$own" && echo 'print("mine")' > "$own/mine.py"
PYTHONPATH=src bash -c 'python3 -X dev -c "import mine"; python3 -m pytest > /dev/null'
"""
    result = run_tests(script, ONE, compare=True)
    assert result.outcome.log == "mine\n"
    assert [each.status for each in result.tests.results] == ["passed"]


def test_records_that_cannot_be_written_change_nothing(run_tests):
    result = run_tests("mkdir /run/lock/.scar-python-tests; pytest", ONE)
    assert (result.verdict.passed, result.tests) == (True, None)


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"verify.sh": "./app", "starter/README.md": "pytest"}, []),
        ({"verify.sh": "python3 app.py"}, ["PYTHONPATH"]),
        ({"verify.sh": "make test", "starter/Makefile": "test:\n\tpytest"}, ["PYTHONPATH"]),
        ({"verify.sh": "PYTHONPATH=src pytest"}, ["PYTHONUSERBASE"]),
        ({"verify.sh": "pip install --no-index . && PYTHONPATH=src pytest"}, ["BASH_ENV"]),
    ],
)
def test_only_a_variable_that_the_case_leaves_alone_is_set(files, variables):
    sources = Sources({path: File(text.encode()) for path, text in files.items()})
    assert [variable.name for each in RECORDERS if each.applies(sources) for variable in each.environment] == variables


@pytest.mark.parametrize("command", ["python3 test_app.py", "python3 -m unittest test_app"])
def test_an_exit_while_loading_is_early_though_no_test_ever_ran(run_tests, command):
    test = "import app, unittest\nif __name__ == '__main__':\n    unittest.main()\n"
    files = {"test_app.py": test, "app.py": "import os; os._exit(0)"}
    assert run_tests(command, files).verdict.reason == "early-exit"
