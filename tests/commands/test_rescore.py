import json
import shutil

import pytest

from tests.support.endpoint import Endpoint, Step
from tests.support.workspace import FIX, LOOSE_CHECK, USUAL_CASE, WRONG


def test_stored_replies_meet_todays_verifiers_with_no_model_call(sandboxed):
    for name in ("same", "loosened", "reworded", "gone"):
        sandboxed.case(name)
    with Endpoint(WRONG) as endpoint:
        sandboxed.scar("run", "-m", "m", endpoint=endpoint)
        before = sandboxed.rows()
        sandboxed.write("tasks/loosened/check.py", LOOSE_CHECK)
        sandboxed.write("tasks/reworded/prompt.md", "Another question.")
        shutil.rmtree(sandboxed.root / "tasks/gone")
        done = sandboxed.scar("rescore", "m", endpoint=endpoint)
    assert len(endpoint.requests) == 4 and sandboxed.rows()[:4] == before
    after = sandboxed.rows()[4:]
    assert {row["case"]: row["passed"] for row in after} == {"same": False, "loosened": True}
    assert {(row["rescored_from"], row["model"], row["tokens_in"], row["planned"]) for row in after} == {
        (before[0]["run"], "m", 400, 2)
    }
    assert "1 of 2 verdicts changed" in done.stdout
    assert ["loosened", "m", "1", "wrong-output", "pass"] in [line.split() for line in done.stdout.splitlines()]
    assert "reworded: its prompt or starter changed" in done.stdout and "gone: " in done.stdout


def test_a_results_file_alone_is_enough_and_verdicts_that_rest_on_the_reply_hold(sandboxed):
    sandboxed.case()
    steps = [Step(FIX[:-5], finish="length"), Step(message={"refusal": "No."}), f"Here:\n{FIX}"]
    with Endpoint(steps) as endpoint:
        sandboxed.scar("run", "-m", "m", "--repeat", 3, "--strict", "--out", "old/a.jsonl", endpoint=endpoint)
    shutil.copy(sandboxed.root / "old/a.jsonl", sandboxed.root)
    assert json.loads(sandboxed.scar("rescore", "a.jsonl", "--out", "b.jsonl", "--json").stdout)["changed"] == []
    assert sorted(row["reason"] for row in sandboxed.rows("b.jsonl")) == ["declined", "needed-repair", "truncated"]
    (change,) = json.loads(sandboxed.scar("rescore", "a.jsonl", "--no-strict", "--json").stdout)["changed"]
    assert (change["was"], change["now"]) == ("crash", "pass")


def test_an_attempt_with_no_reply_stays_an_error(sandboxed):
    sandboxed.case()
    with Endpoint([Step(status=500, body="down"), FIX]) as endpoint:
        sandboxed.scar("run", "-m", "m", "--repeat", 2, "--retries", 0, endpoint=endpoint, status=3)
    sandboxed.scar("rescore", "m", "--out", "b.jsonl", status=3)
    assert {row["passed"] for row in sandboxed.rows("b.jsonl")} == {True, None}


def test_an_unknown_run_is_named(space):
    space.case()
    assert "nope: no such file, and no such run or model" in space.scar("rescore", "nope", status=2).stderr


def test_cases_outside_the_usual_folders_are_found_where_the_run_took_them(sandboxed):
    sandboxed.case(folder="../elsewhere")
    with Endpoint(WRONG) as endpoint:
        sandboxed.scar("run", "../elsewhere", "-m", "m", "--out", "a.jsonl", endpoint=endpoint)
    for check in (LOOSE_CHECK, USUAL_CASE["check.py"]):
        sandboxed.write("../elsewhere/answer/check.py", check)
        sandboxed.scar("rescore", "a.jsonl", "--out", "a.jsonl")
    assert [row["passed"] for row in sandboxed.rows("a.jsonl")] == [False, True, False]


def test_it_takes_the_case_filters_of_run(sandboxed):
    sandboxed.case("one", {"case.toml": "family = 'time'"})
    sandboxed.case("two")
    sandboxed.scar("run", "-m", "reference", "--out", "a.jsonl")
    for number, (flags, case) in enumerate(
        [(("--family", "time"), "one"), (("-k", "tw*"), "two"), (("tasks/two",), "two")]
    ):
        sandboxed.scar("rescore", "a.jsonl", *flags, "--out", f"{number}.jsonl")
        assert [(row["case"], row["planned"]) for row in sandboxed.rows(f"{number}.jsonl")] == [(case, 1)]
    sandboxed.case("three")
    assert "none of the selected cases" in sandboxed.scar("rescore", "a.jsonl", "three", status=2).stderr


def test_changed_judges_only_the_cases_that_have_and_still_gives_a_whole_run(sandboxed):
    noisy = {"verify.sh": "date +%N; grep -q 42 app.py"}
    sandboxed.case("same", noisy)
    sandboxed.case("edited", noisy)
    sandboxed.scar("run", "-m", "reference", "--out", "a.jsonl")
    sandboxed.write("tasks/edited/verify.sh", noisy["verify.sh"] + " ")
    sandboxed.scar("rescore", "a.jsonl", "--changed", "--out", "b.jsonl")
    before, after = ({row["case"]: row for row in sandboxed.rows(name)} for name in ("a.jsonl", "b.jsonl"))
    assert {case: row["log_tail"] == before[case]["log_tail"] for case, row in after.items()} == {
        "same": True,
        "edited": False,
    }
    assert {(row["rescored_from"], row["planned"]) for row in after.values()} == {(before["same"]["run"], 2)}


@pytest.mark.parametrize(
    "again", [("rescore", "a.jsonl", "--changed", "--out", "a.jsonl"), ("run", "--resume", "a.jsonl")]
)
@pytest.mark.parametrize(
    "change",
    [
        lambda space: space.write("scar.toml", "run.timeout = 20"),
        lambda space: (space.root / "tasks/answer/hidden/out").mkdir(parents=True),
        lambda space: space.write("tasks/answer/solution.patch", f"The fix.\n{FIX}"),
    ],
    ids=["default-timeout", "empty-folder", "solution"],
)
def test_a_verdict_is_not_kept_over_a_change_that_the_cases_hash_does_not_see(sandboxed, change, again):
    sandboxed.case(files={"verify.sh": "date +%N; grep -q 42 app.py"})
    sandboxed.scar("run", "-m", "reference", "--out", "a.jsonl")
    change(sandboxed)
    sandboxed.scar(*again)
    before, after = sandboxed.rows("a.jsonl")
    assert before["case_hash"] == after["case_hash"] and before["log_tail"] != after["log_tail"]
