import pytest

from runner.check import Level, check_case, check_cases
from runner.check.probe import Role
from runner.failures import Reason
from tests.support.workspace import WRONG, returning

IMPORT = "import sys\nsys.path.insert(0, 'starter')\nimport app\n"


@pytest.fixture
def checked(space, any_sandbox):
    def check(files):
        space.case(files=files)
        return check_case(space.load(), any_sandbox)

    return check


def rules(report):
    return [finding.rule for finding in report.findings]


def test_a_sound_case_has_every_kind_of_trial_and_no_finding(checked):
    report = checked({"known-good/sum.patch": returning("40 + 2"), "known-bad/one.patch": returning(1)})
    assert (report.findings, report.level) == ((), None)
    roles = [trial.probe.role for trial in report.trials]
    assert set(roles) == set(Role) - {Role.HUNK}
    assert roles.count(Role.STARTER) == roles.count(Role.SOLUTION) == 2


@pytest.mark.parametrize(
    ("rule", "files"),
    [
        ("starter-passes", {"check.py": IMPORT}),
        ("starter-passes", {"check.py": None, "verify.sh": "set -e\ngit apply candidate.patch\npython3 app.py\n"}),
        ("starter-fails", {"case.toml": "starter_passes = true"}),
        ("solution-fails", {"solution.patch": WRONG}),
        ("known-good-fails", {"known-good/wrong.patch": WRONG}),
        ("known-bad-passes", {"known-bad/right.patch": returning("6 * 7")}),
        ("cannot-judge", {"check.py": "import a_module_that_no_image_has\n"}),
        ("verifier-syntax", {"check.py": "def (\n"}),
        ("patch-does-not-apply", {"solution.patch": "nothing\n"}),
    ],
)
def test_an_unsound_case_gets_one_finding(checked, rule, files):
    report = checked(files)
    assert (rules(report), report.level) == ([rule], Level.UNSOUND)


def test_a_refactoring_may_declare_that_its_starter_passes(checked):
    files = {"check.py": IMPORT + "assert app.answer() == 41\n", "solution.patch": returning("40 + 1")}
    assert rules(checked({**files, "case.toml": "starter_passes = true"})) == []


def test_without_a_solution_the_starter_is_still_tried(checked):
    assert rules(checked({"solution.patch": None, "check.py": IMPORT})) == ["no-solution", "starter-passes"]


def test_a_starter_that_fails_loudly_is_noted_and_fails_nothing(checked):
    report = checked({"check.py": IMPORT + "assert 42 / (app.answer() - 41) == 42\n"})
    assert [finding.message for finding in report.findings] == ["the starter fails, but not quietly: crash (exception)"]
    assert not report.fails(strict=True)


def test_a_hunk_that_nothing_checks_survives(checked):
    second = "--- a/other.py\n+++ b/other.py\n@@ -1 +1 @@\n-RETRIES = None\n+RETRIES = ...\n"
    report = checked({"starter/other.py": "RETRIES = None\n", "solution.patch": returning(42) + second})
    (finding,) = (finding for finding in report.findings if finding.rule == "survivor-hunk-left-out")
    assert "-RETRIES = ...\n+RETRIES = None\n" in finding.diff
    assert (report.fails(), report.fails(strict=True)) == (False, True)


def test_the_expect_log_that_is_offered_stops_the_early_exit(checked):
    files = {
        **dict.fromkeys(("check.py", "starter/app.py")),
        "starter/app.sh": "answer=41\n",
        "solution.patch": "--- a/app.sh\n+++ b/app.sh\n@@ -1 +1 @@\n-answer=41\n+answer=42\n",
        "verify.sh": ". ./app.sh; [ $answer = 42 ] && echo all checks passed\n",
    }
    (finding,) = checked(files).findings
    assert finding.rule == "survivor-early-exit"
    assert rules(checked({**files, "case.toml": finding.mend.partition("case.toml: ")[2]})) == []


def test_a_mutant_that_hangs_does_not_get_the_whole_time_limit(space, any_sandbox):
    waits = "import time\nif app.answer() == 43:\n    time.sleep(9000)\nassert app.answer() == 42\n"
    space.case(files={"check.py": IMPORT + waits, "case.toml": "timeout = 9000"})
    (report,) = check_cases([space.load()], any_sandbox, most_mutants=1)
    assert [trial.verdict.reason for trial in report.trials if trial.probe.role is Role.MUTATION] == [Reason.TIME_LIMIT]
    assert report.findings == ()
