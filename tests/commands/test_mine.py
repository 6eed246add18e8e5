import json
import shlex
import signal

import pytest

from tests.support.repository import BUGGY, FIXED, NEW_TEST, PROJECT, THE_FIX, Repo, github_token
from tests.support.workspace import finish


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path / "it's a $project")


def mined(space, repo, *flags):
    return json.loads(space.scar("mine", repo.root, "--json", *flags).stdout)


def with_test(name, lines=1):
    return {f"src/shop/{name}.py": f"{name} = 1\n" * lines, f"tests/test_{name}.py": "def test_it():\n    pass\n"}


def test_small_fixes_with_tests_and_reverts_are_offered_best_first(space, repo):
    fix = repo.fixed()
    feature = repo.commit("Add exports", with_test("export", 60))
    repo.commit("Fix a docstring", {"src/shop/pager.py": f'"""Pages."""\n{FIXED}', "tests/test_pager.py": NEW_TEST * 2})
    repo.commit("Fix everything", with_test("everything", 500))
    repo.commit("Fix the docs", {"CHANGES.md": ""})
    repo.commit("Fix without a test", {"src/shop/unrelated.py": "VALUE = 2\n"})
    repo.git("revert", "--no-edit", "HEAD")
    found = mined(space, repo)
    assert [each["commit"] for each in found] == [fix, repo.git("rev-parse", "HEAD"), feature]
    assert "it adds 1 test" in found[0]["why"]
    assert ("it is a revert" in found[1]["why"], found[1]["but"]) == (True, ["no test came with it"])
    assert [each["commit"] for each in mined(space, repo, "--limit", "1")] == [fix]


def test_a_fix_is_offered_once_and_not_again_once_it_is_a_case(space, repo):
    repo.commit("Start", PROJECT)
    repo.git("switch", "--create", "topic")
    fix = repo.commit("Fix the page count", THE_FIX)
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "topic", "--message", "Merge pull request #7 from a/b\n\nFix the page count")
    (found,) = mined(space, repo)
    assert found["commit"] == fix
    space.scar(*shlex.split(found["command"])[1:], "--no-check")
    assert space.load("2026-03_page-count").starter["src/shop/pager.py"].data.decode() == BUGGY
    assert mined(space, repo) == []


def test_a_commits_message_is_only_ever_text(space, repo):
    repo.fixed(message=f"Fix `rm x`; $(id) \x1b[2J'\" {github_token()}")
    (found,) = mined(space, repo)
    assert shlex.split(found["command"])[2].replace("-", "").isalnum()
    printed = space.scar("mine", repo.root).stdout
    assert "\x1b" not in printed
    assert github_token().lower() not in printed.lower()


def test_since_takes_a_date_or_a_revision(space, repo):
    repo.commit("Start", PROJECT, date="2020-01-01")
    old = repo.commit("Fix the page count", THE_FIX, date="2020-02-01")
    new = repo.commit("Fix exports", with_test("export"), date="2024-05-06")
    for since in ("2024", "2024-05-06", old):
        assert [each["commit"] for each in mined(space, repo, "--since", since)] == [new]
    assert "no date" in space.scar("mine", repo.root, "--since", "lately", status=2).stderr


def test_a_folder_with_no_history_is_refused(space, repo):
    assert "no commits" in space.scar("mine", repo.root, status=2).stderr
    assert "no such folder" in space.scar("mine", "nowhere", status=2).stderr


def test_cut_keeps_only_sound_and_fair_cases_and_says_why_not(sandboxed, repo):
    fix = repo.fixed()
    idle = repo.commit("Fix a regression in exports", with_test("export"))
    done = sandboxed.scar("mine", repo.root, "--cut", "2", "--json", status=1)
    cuts = {cut["commit"]: cut for cut in json.loads(done.stdout)}
    assert (cuts[fix]["path"], cuts[idle]["path"]) == ("scars/2026-03_page-count-by-rounding-up", None)
    assert "starter-passes" in cuts[idle]["dropped_because"]
    assert [path.name for path in (sandboxed.root / "scars").iterdir()] == ["2026-03_page-count-by-rounding-up"]


def test_a_drop_comes_with_the_end_of_its_log(sandboxed, repo):
    fix = repo.fixed()
    done = sandboxed.scar("mine", repo.root, "--cut", "1", "--test", "echo no database; exit 1", status=1)
    assert f"{fix[:10]} Running the tests with the fix" in done.stderr
    assert "| no database" in done.stdout
    assert not (sandboxed.root / "scar.toml").exists()


def test_ctrl_c_stops_the_cuts_that_are_under_way(sandboxed, repo):
    repo.fixed()
    process = sandboxed.start("mine", repo.root, "--cut", "1", "--test", "sleep 500")
    next(line for line in process.stderr if "Running the tests" in line)
    process.send_signal(signal.SIGINT)
    finish(process, 130)
    assert not list(sandboxed.root.glob("scars/*"))
