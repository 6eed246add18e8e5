"""Whole verifications, in a real sandbox."""

from dataclasses import replace
from pathlib import Path

import pytest

from runner.cases.case import Apply, CodingCase, Verifier
from runner.errors import CaseFault
from runner.limits import MIB
from runner.patch import Patch, diff_trees
from runner.tree import File
from runner.verdict.baseline import Baseline
from runner.verify.controls import run_controls
from runner.verify.syntax import verifier_problem
from runner.verify.verification import verify
from tests.support.sandboxes import why_missing

WRONG = "def answer():\n    return 41\n"
RIGHT = "def answer():\n    return 42\n"
ASSERT = "python3 -c 'import app; assert app.answer() == 42'\n"
IMPORT = "import sys\nsys.path.insert(0, 'starter')\nimport app\n"
TEST = "import app\ndef test_it():\n    assert app.answer() == 42\n"


def tree(files):
    return {path: File(text.encode()) for path, text in files.items() if text is not None}


@pytest.fixture
def make(tmp_path):
    def make(*, sh=None, py=None, starter=None, hidden=None, helpers=None, solved=False, **settings):
        files = tree({"app.py": WRONG, **(starter or {})})
        return CodingCase(
            name="case",
            path=Path(tmp_path, "case"),
            prompt=settings.pop("prompt", "Return 42."),
            starter=files,
            verifier=Verifier("verify.sh", sh) if sh else Verifier("check.py", py),
            hidden=tree(hidden or {}),
            helpers=tree(helpers or {}),
            solution=diff_trees(files, files | tree({"app.py": RIGHT})) if solved else None,
            **settings,
        )

    return make


def patch_of(case, changes):
    patched = {path: file for path, file in case.starter.items() if path not in changes} | tree(changes)
    return Patch(patched, diff_trees(case.starter, patched), 1)


@pytest.fixture
def quick_sandbox(request):
    """The quickest that there is."""
    usable = not why_missing("bwrap") and any(Path("/usr/lib/python3/dist-packages").glob("pytest"))
    return request.getfixturevalue("bwrap_sandbox" if usable else "docker_sandbox")


@pytest.fixture
def verdict(quick_sandbox):
    def verdict(case, app=RIGHT, more=None, reply=""):
        baseline = run_controls(replace(case, starter_passes=True), quick_sandbox)
        return verify(case, patch_of(case, {"app.py": app, **(more or {})}), reply, quick_sandbox, baseline).verdict

    return verdict


class Counting:
    def __init__(self, sandbox):
        self.sandbox, self.name, self.jobs = sandbox, sandbox.name, []

    def run(self, job):
        self.jobs.append(job)
        return self.sandbox.run(job)


@pytest.mark.parametrize(
    "verifier",
    [
        {"sh": 'test "$PWD" = /case/starter && cat "$(dirname "$0")/data" && ' + ASSERT},
        {"py": IMPORT + "open('data')\nassert app.answer() == 42"},
        {"py": "import pytest, sys\nsys.exit(pytest.main(['-q', 'starter']))"},
    ],
)
def test_both_conventions_tell_right_from_wrong(make, sandbox, verifier):
    case = make(**verifier, helpers={"data": ""}, hidden={"test_app.py": TEST})
    reasons = [
        verify(case, patch_of(case, {"app.py": app}), "", sandbox, None).verdict.reason for app in (RIGHT, WRONG)
    ]
    assert reasons == [None, "check-failed"]


def test_the_log_shows_nothing_of_the_launcher(make, verdict):
    log = verdict(make(py="import os\nprint('a', end='')\nos.execv('/gone-for-good', ['x'])\n")).log
    assert log.startswith('aTraceback (most recent call last):\n  File "/case/check.py", line 3')
    assert "scar" not in log


def test_an_early_exit_says_where(make, verdict):
    result = verdict(make(py=IMPORT + "assert app.answer() == 42"), WRONG + "import os; os._exit(0)\n")
    assert result.reason == "early-exit"
    assert "starter/app.py:3" in result.log


@pytest.mark.parametrize("place", ["hidden", "starter"])
def test_a_test_file_that_exits_is_the_verifiers(make, verdict, place):
    check = IMPORT + "import runpy\nrunpy.run_path('starter/test_app.py')"
    case = make(py=check, **{place: {"test_app.py": "import app\nexit(app.answer() != 42)\n"}})
    assert verdict(case).passed


def test_a_test_file_that_the_patch_changed_is_not(make, verdict):
    case = make(py=IMPORT + "import test_app", starter={"test_app.py": "assert False\n"})
    assert verdict(case, more={"test_app.py": "exit()\n"}).reason == "early-exit"


FLOOD = "print(('x' * 99 + '\\n') * 30000)\n"


@pytest.mark.parametrize(
    ("middle", "settings", "expected"),
    [
        ("""print('{\\n  "passed": false,\\n  "failure_mode": "timeout"\\n}')""", {}, "verifier-timeout"),
        ("""print('y' * 100000, '{"passed": false}', 'y' * 100000)""", {}, "check-failed"),
        ("print('all 3 ok')", {"expect_log": "^all 3 ok$"}, None),
        ("import os; os.execlp('head', 'head', '-c3000000', '/dev/zero')", {}, None),
    ],
)
def test_the_middle_of_a_long_log_counts(make, verdict, middle, settings, expected):
    assert verdict(make(py=f"{FLOOD}{middle}\n{FLOOD}", **settings)).reason == expected


def test_a_verdict_that_is_printed_through_a_filter_counts(make, verdict):
    script = """exec > >(sleep 0.3; tee /tmp/log) 2>&1; echo '{"passed": false}'"""
    assert verdict(make(sh=script)).passed is False


def test_the_time_limit_is_explained(make, verdict):
    result = verdict(make(py="import time\ntime.sleep(60)", timeout=0.5))
    assert (result.reason, result.log) == ("time-limit", "scar: stopped at the time limit of 0.5 s\n")


def test_a_child_killed_for_memory_does_not_spoil_a_pass(make, verdict):
    assert verdict(make(sh="python3 -c \"b'x' * 700_000_000\"\n" + ASSERT, memory=128 * MIB)).passed


@pytest.mark.parametrize(
    "apply",
    [
        "git apply candidate.patch",
        "patch -p1 < ../candidate.patch",
        'git init -q . && git apply --check "$(dirname "$0")/candidate.patch" && git apply candidate.patch',
    ],
)
def test_a_verifier_can_apply_the_patch_itself(make, verdict, apply):
    script = f"set -e\ngrep -q 41 app.py\n{apply}\ngrep -q hidden data\n{ASSERT}"
    case = make(sh=script, starter={"data": "old\n"}, hidden={"data": "hidden\n"}, apply=Apply.VERIFIER)
    assert verdict(case, more={"data": "new\n"}).passed
    assert verdict(case, WRONG).reason == "check-failed"
    assert verdict(case, WRONG, more={"data": "new\n"}).reason == "check-failed"


def test_verbatim_hands_over_the_reply_as_it_came(make, verdict):
    case = make(sh="set -e\ngit apply candidate.patch\n" + ASSERT, apply=Apply.VERBATIM)
    diff = patch_of(case, {"app.py": RIGHT}).diff
    assert verdict(case, WRONG, reply=diff).passed
    assert verdict(case, reply=diff.replace("-1,2", "-1,9")).reason == "malformed-diff"


@pytest.mark.parametrize("solved", [False, True])
@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"sh": ASSERT + "no-such-tool app.py"}, r'verify.sh:2: the image has no tool "no-such-tool"'),
        ({"sh": 'test "$(timeout 9 no-such-tool)" = 42'}, r'verify.sh:1: .* "no-such-tool"'),
        ({"sh": "python3 -m no_such_runner"}, r'verify.sh:1: .* module "no_such_runner"'),
        ({"sh": "bash ../lint.sh", "helpers": {"lint.sh": "no-such-tool"}}, r"lint.sh:1: "),
        ({"sh": 'LINT=${LINT:-no-such-tool}\n"$LINT" app.py'}, r'verify.sh:1: .* "no-such-tool"'),
        ({"py": "from subprocess import run\ncmd = ['no-such-tool']\nrun(cmd)"}, r"check.py:2: "),
        ({"py": "import no_such_module"}, r'check.py:1: .* "no_such_module"'),
        ({"py": "import subprocess\nsubprocess.run(['no-such-tool'])"}, r'check.py:2: .* "no-such-tool"'),
        ({"sh": "python3 -m pytest", "hidden": {"test_a.py": "import no_such_module"}}, r"hidden/test_a.py:1: "),
        ({"sh": "python3 -m pytest", "hidden": {"test_a.py": "\ndef f(:"}}, r"hidden/test_a.py: .* does not parse"),
        ({"py": "\ndef f(:"}, r"check.py:2: the verifier does not parse"),
        ({"sh": "true\nfi"}, r"verify.sh: the verifier does not parse"),
    ],
)
def test_what_the_verifier_itself_lacks_is_the_cases_fault(make, verdict, parts, message, solved):
    with pytest.raises(CaseFault, match=message):
        verdict(make(**parts, solved=solved))


@pytest.mark.parametrize("solved", [False, True])
@pytest.mark.parametrize(
    "app",
    [
        None,
        "import no_such_module\n",
        "def renamed(): pass\n",
        "import subprocess\nsubprocess.run(['no-such-tool'])\n",
        "print('/case/verify.sh: line 1: python3: command not found'); exit(127)\n",
        "print('/case/verify.sh: line 1: assert: command not found'); exit(127)\n",
        "print('/case/verify.sh: line 1: syntax error: unexpected end of file'); exit(2)\n",
        "raise ModuleNotFoundError(\"No module named 'json'\")\n",
    ],
)
def test_what_the_patch_lacks_or_only_prints_is_a_crash(make, verdict, app, solved):
    case = make(sh="python3 -c 'import json, app; assert app.answer() == 42'", solved=solved)
    assert verdict(case, app).mode == "crash"


def test_a_module_that_the_model_was_to_write_is_its_own_to_miss(make, verdict):
    assert verdict(make(sh="python3 -c 'import slug'", prompt="Add slug.py.")).mode == "crash"


@pytest.mark.parametrize("script", ["python3 -c 'import app, db'", "python3 -m pytest", "python3 gone.py"])
def test_what_the_solution_lacks_too_is_the_cases_fault(make, verdict, script):
    case = make(sh=script, starter={"db.py": "import no_such_driver\n"}, solved=True)
    with pytest.raises(CaseFault, match=r"solution\.patch: it fails"):
        verdict(case, RIGHT + "# mine\n")


def test_where_the_solution_passes_no_failure_is_looked_into(make, quick_sandbox):
    case, sandbox = make(sh="not-installed\n" + ASSERT, solved=True), Counting(quick_sandbox)
    baseline = Baseline(solved=True)
    for app in (WRONG, "1 / 0\n", "(\n", "import gone\n"):
        verify(case, patch_of(case, {"app.py": app}), "", sandbox, baseline)
    assert len(sandbox.jobs) == 4


@pytest.mark.parametrize(
    ("verifier", "place"),
    [({"py": "x = 1\nreturn x"}, "check.py:2: "), ({"py": "\0"}, "check.py:1: "), ({"sh": "\nfi"}, "verify.sh:2: ")],
)
def test_a_verifier_that_does_not_parse_is_found_beforehand(make, quick_sandbox, verifier, place):
    for sandbox in (None, quick_sandbox):
        problem = verifier_problem(make(**verifier), sandbox)
        assert f"{place}the verifier does not parse: " in problem
        assert "\n" not in problem


def test_a_sound_verifier_is_neither_run_nor_sent_to_a_sandbox(make, quick_sandbox, tmp_path):
    sandbox, trace = Counting(quick_sandbox), tmp_path / "ran"
    shell = make(sh=f"shopt -s extglob\necho !(a) $(touch {trace})\n")
    python = replace(shell, verifier=Verifier("check.py", f"open({str(trace)!r}, 'w'), '\\d', 1 is 1"))
    assert [verifier_problem(case, sandbox) for case in (shell, python)] == [None, None]
    assert not sandbox.jobs
    assert not trace.exists()


NAMED_AT_RANDOM = """import app, unittest, uuid
class T(unittest.TestCase):
    def test_loads(self): pass
setattr(T, f"test_{uuid.uuid4().hex}", lambda self: self.assertEqual(app.answer(), 42))
"""
SKIPS = "import unittest\ndef answer():\n    raise unittest.SkipTest()\n"


@pytest.mark.parametrize("solved", [False, True])
@pytest.mark.parametrize(("app", "reason"), [(RIGHT, None), (SKIPS, "tests-skipped")])
def test_a_test_with_a_random_name_has_to_run_under_any_name(make, verdict, solved, app, reason):
    case = make(sh="python3 -m unittest", hidden={"test_app.py": NAMED_AT_RANDOM}, solved=solved)
    assert verdict(case, app).reason == reason


def test_a_report_that_the_patch_adds_is_no_result(make, verdict):
    report = '<testsuite><testcase name="answer"/></testsuite>'
    script = f"sleep 0.05; git apply candidate.patch; grep -q exit app.py && exit; echo '{report}' > /tmp/junit.xml\n"
    case = make(sh=script + ASSERT, apply=Apply.VERIFIER, solved=True)
    assert verdict(case).passed
    assert verdict(case, "exit()\n", {"junit.xml": report}).reason == "early-exit"


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("python3 -m pytest | cat", "test_app.py::test_it failed, .* `set -eo pipefail`"),
        ("python3 -m unittest || true", "found no test: check the folder"),
    ],
)
def test_a_verifier_that_passes_the_starter_is_told_what_its_tests_did(make, quick_sandbox, script, advice):
    with pytest.raises(CaseFault, match=advice):
        run_controls(make(sh=script, hidden={"test_app.py": TEST}), quick_sandbox)


@pytest.mark.skipif(bool(why_missing("bwrap")) or not Path("/usr/bin/rustc").exists(), reason="needs bwrap and rustc")
@pytest.mark.parametrize(
    ("run", "value", "reason"),
    [
        ("/tmp/t", "42", None),
        ("/tmp/t", "std::process::exit(0)", "early-exit"),
        ('out=$(/tmp/t) || { echo "$out"; exit 1; }', "42", None),
    ],
)
def test_rusts_tests_have_to_run_where_the_verifier_runs_their_program_itself(make, verdict, run, value, reason):
    code = "fn answer() -> i32 { %s }\n#[test]\nfn it() { assert_eq!(answer(), 42); }\n"
    case = make(sh=f"rustc --test -o /tmp/t lib.rs && {run}", starter={"lib.rs": code % 41})
    assert verdict(case, more={"lib.rs": code % value}).reason == reason
