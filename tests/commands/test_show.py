import datetime
import json

import pytest

from tests.support.rows import changed, row_of, run_of, save


@pytest.fixture
def shown(space):
    space.case("a", {"origin.md": "It broke on a Sunday.", "case.toml": 'source = "INC-7"'}, folder="scars")
    hashes = {"case_hash": space.load("a").hash, "input_hash": space.load("a").input_hash}
    save(space, run_of({"a": "P", "deleted": "w"}, "r1", "old", **hashes))
    later = row_of("P", reply="my second try", attempt="later")
    save(space, changed(run_of({"a": "w"}, "r2", "new", reply="my \x1b[2Jreply", **hashes), "a", feedback=(later,)))
    return space


@pytest.mark.parametrize("name", ["a", "scars/a/"])
def test_a_case_has_its_origin_and_its_history_in_order(shown, name):
    out = shown.scar("show", name).stdout
    assert "It broke on a Sunday." in out and "INC-7" in out and "passed after feedback" in out
    assert out.index("r1-old-a-1") < out.index("r2-new-a-1") and "scar show r2-new-a-1" in out


@pytest.mark.parametrize("args", [["r2-new-a-1"], ["r2-n"], ["a", "r2"]])
def test_an_attempt_has_its_prompt_reply_patch_log_and_further_tries(shown, args):
    out = shown.scar("show", *args).stdout
    places = [
        out.index(text)
        for text in ("Make answer() return 42", "my reply", "+    return 119", "log of w", "my second try")
    ]
    assert places == sorted(places) and "changed since" not in out


def test_a_prompt_that_has_changed_is_not_passed_off_as_the_old_one(shown):
    shown.write("scars/a/prompt.md", "Something else.")
    assert "has changed since this attempt" in shown.scar("show", "r2-new-a-1").stdout
    assert "another version of the case" in shown.scar("show", "a").stdout


def test_a_deleted_case_keeps_its_history(shown):
    case = json.loads(shown.scar("show", "deleted", "--json").stdout)
    assert (case["in_workspace"], [row["model"] for row in case["history"]]) == (False, ["old"])
    attempt = json.loads(shown.scar("show", "r1-old-deleted-1", "--json").stdout)
    assert (attempt["messages"], attempt["log_tail"]) == (None, "log of w")


def test_a_case_that_was_never_run_says_so(space):
    space.case()
    assert "never been run" in space.scar("show", "answer").stdout


def test_a_contract_case_shows_its_messages_and_reply(space):
    space.write("failures.jsonl", json.dumps({"id": "c", "prompt": "Give me JSON.", "requires": ["k"]}) + "\n")
    save(space, run_of({"c": "w"}, kind="contract", patch=None, diff_size=None, reply='{"j": 1}'))
    assert "contract" in space.scar("show", "c").stdout
    out = space.scar("show", "r1-m-c-1").stdout
    assert "Give me JSON." in out and '{"j": 1}' in out and "Patch" not in out


@pytest.mark.parametrize(
    ("args", "message"),
    [(["deletd"], 'did you mean "deleted"'), (["deleted", "r2"], "no such attempt"), (["r1-old"], "2 attempts")],
)
def test_a_name_that_means_nothing_is_refused(shown, args, message):
    assert message in shown.scar("show", *args, status=2).stderr


def test_an_older_scripts_attempt_has_nulls_for_what_it_never_recorded(space):
    space.write("results/was.jsonl", json.dumps({"model": "m", "case": "a", "ok": False, "sec": 1, "log": "boom"}))
    (entry,) = json.loads(space.scar("show", "a", "--json").stdout)["history"]
    attempt = json.loads(space.scar("show", entry["attempt"], "--json").stdout)
    assert attempt["log_tail"] == "boom"
    assert {attempt[name] for name in ("time", "case_hash", "failure_mode", "repairs", "retries")} == {None}


@pytest.mark.parametrize("name", ["answer", "line", "fixture"])
def test_a_retired_case_says_when_and_why(space, name):
    space.case()
    space.write("failures.jsonl", "".join(f'{{"id": "{id}", "prompt": "p"}}\n' for id in ("other", "line")))
    fixture = {"id": "fixture", "input": {"messages": [{"role": "user", "content": "p"}]}, "must_not": ["x"]}
    space.write("corpus/fixture.json", json.dumps(fixture))
    assert json.loads(space.scar("show", name, "--json").stdout)["retirement"] is None
    space.scar("retire", "other", "--why", "another reason")
    space.scar("retire", name, "--why", "too easy")
    record = json.loads(space.scar("show", name, "--json").stdout)["retirement"]
    assert record["why"] == "too easy" and datetime.date.fromisoformat(record["date"])
    assert f"Retired on {record['date']}\ntoo easy" in space.scar("show", name).stdout


def test_a_damaged_record_of_retirement_hides_nothing_else(space):
    space.case(files={"retired.toml": "why = ", "origin.md": "It broke."}, folder="retired")
    done = space.scar("show", "answer")
    assert "It broke." in done.stdout and "retired.toml" in done.stderr
