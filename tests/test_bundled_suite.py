"""The cases and replies that ship with scar."""

import datetime
import re
import shutil
import subprocess
import tomllib

import pytest

from runner.bundled import bundled
from runner.cases.case import Apply, Slice
from runner.cases.find import Selection, find_cases
from runner.check import check_cases
from runner.check.probe import Role
from runner.failures import FailureMode
from runner.patch import read_patch
from runner.workspace import Workspace

ROOT = bundled("tasks").parent
REPLIES = ROOT / "examples/replies"
ALL = find_cases(Workspace.at(ROOT), Selection(retired=True))
CASES = [case for case in ALL if case.kind == "coding"]
LIVE = [case for case in CASES if not case.retired]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def test_the_suite_shows_each_way_to_write_a_case():
    assert len(LIVE) >= 12
    assert {case.verifier.name for case in LIVE} == {"verify.sh", "check.py"}
    assert {case.apply for case in LIVE} == {Apply.RUNNER, Apply.VERIFIER}
    assert {case.slice for case in LIVE} >= set(Slice)
    assert any(case.hidden and case.expect_log for case in LIVE)
    assert any(len(case.starter) > 2 for case in LIVE)
    assert any(not any(path.endswith(".py") for path in case.starter) for case in LIVE)


def test_every_scar_is_dated_has_a_family_and_says_that_it_is_an_example():
    scars = [case for case in LIVE if case.scar]
    assert len(scars) >= 6
    for case in scars:
        assert case.date and case.family, case.name
        assert "not a real incident" in case.origin and "not a real incident" in case.source, case.name


def test_the_retired_case_says_when_why_and_from_where():
    (case,) = (case for case in CASES if case.retired)
    record = tomllib.loads((case.path / "retired.toml").read_text())
    kinds = {key: type(value) for key, value in record.items()}
    assert kinds == {"date": datetime.date, "why": str, "from": str, "evidence": list}


@every_case
def test_its_patches_are_clean_diffs_that_git_applies(case, tmp_path):
    shutil.copytree(case.path / "starter", tmp_path, dirs_exist_ok=True)
    subprocess.run(["git", "init", "-q"], cwd=tmp_path, check=True)
    for patch in (case.solution, *case.known_good.values(), *case.known_bad.values()):
        assert read_patch(patch, case.starter).repairs == ()
        subprocess.run(["git", "apply", "--check"], input=patch.encode(), cwd=tmp_path, check=True)


@every_case
def test_it_is_sound_and_its_wrong_fixes_fail_quietly(case, any_sandbox):
    """Without mutations, which take most of the time of `scar check --strict`."""
    (report,) = check_cases([case], any_sandbox, most_mutants=0)
    assert not report.fails(strict=True), report.findings
    wrong = [trial for trial in report.trials if trial.probe.role is Role.KNOWN_BAD]
    assert {trial.verdict.mode for trial in wrong} == {FailureMode.WRONG_OUTPUT}


def test_the_example_replies_end_as_their_readme_says(sandboxed):
    promised = dict(re.findall(r"^\| `(\S+)` \| (\S+) \|", (REPLIES / "README.md").read_text(), re.M))
    assert promised.keys() == {case.name for case in ALL if not case.retired}
    assert set(promised.values()) == {"pass", *FailureMode}

    sandboxed.scar("run", ROOT, "-m", f"replay:{REPLIES}", "--sandbox", "auto")
    assert {row["case"]: row["failure_mode"] or "pass" for row in sandboxed.rows()} == promised
