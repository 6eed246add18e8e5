import json

import pytest

from tests.support.rows import changed, run_of, save
from tests.support.workspace import FIX, WRONG


@pytest.fixture
def release(space):
    save(space, run_of({"x/a": "PPP", "y/b": "www"}, "r1", "old"))
    save(space, run_of({"x/a": "PPP", "y/b": "PPP"}, "r2", "good"), run_of({"x/a": "www", "y/b": "PPP"}, "r2", "bad"))
    return space


def test_a_regression_in_a_real_run_is_named_with_its_diff_a_flag_away(sandboxed):
    sandboxed.case("answer")
    sandboxed.write("old/answer.patch", FIX)
    sandboxed.write("new/answer.patch", WRONG)
    sandboxed.scar("run", "-m", "replay:old", "-m", "replay:new", "--out", "both.jsonl")
    sides = ("both.jsonl#replay:old", "both.jsonl#replay:new")
    plain, full = (sandboxed.scar("compare", *sides, *flags, status=1).stdout for flags in ((), ("--diff",)))
    assert "worse on answer (1/1 to 0/1)" in plain and "return 43" not in plain
    assert "+    return 43" in full and "AssertionError: not 42" in full


@pytest.mark.parametrize("format", ["table", "json", "markdown", "csv", "junit", "html"])
@pytest.mark.parametrize(("model", "status", "word"), [("good", 0, "promote"), ("bad", 1, "hold")])
def test_the_exit_status_is_the_decision_in_every_format(release, format, model, status, word):
    assert word in release.scar("compare", "old", model, "--format", format, status=status).stdout.lower()


def test_json_names_what_changed(release):
    it = json.loads(release.scar("compare", "r1", "r2#bad", "--json", "--diff", status=1).stdout)
    assert [[pair["case"] for pair in it[change]] for change in ("regressed", "fixed")] == [["a"], ["b"]]
    assert [line["rule"] for line in it["gate"] if line["status"] == "hold"] == ["evidence"]
    assert (it["regressed"][0]["log_tail"], it["test"]["p_value"]) == ("log of w", 1)


def test_thresholds_come_from_the_settings_file_and_flags_beat_it(release):
    release.write("scar.toml", '[gate]\nlatency_budget = "1s"\n')
    assert "HOLD good (latency)" in release.scar("compare", "old", "good", status=1).stdout
    release.scar("compare", "old", "good", "--latency-budget", "1250ms")


@pytest.mark.parametrize(
    ("files", "status"),
    [({}, 1), ({"origin.md": " \n"}, 1), ({"origin.md": "It broke."}, 0), ({"case.toml": 'source = "INC-7"'}, 0)],
)
def test_a_scar_needs_an_origin_or_a_source(release, files, status):
    release.case("exercise")
    release.case("incident", files, folder="scars")
    out = release.scar("compare", "old", "good", status=status).stdout
    assert ("no origin.md and no source: incident" in out) == bool(status)


@pytest.mark.parametrize(("written", "status"), [("", 1), ("Invoices were short.\n", 0)])
def test_an_origin_of_placeholders_alone_is_none(release, written, status):
    release.case("incident", {"origin.md": f"## What broke\n<!-- TODO(scar): When. -->\n{written}"}, folder="scars")
    release.scar("compare", "old", "good", status=status)


def test_an_older_scripts_rows_are_a_baseline_only_by_name(release):
    release.write("was.jsonl", json.dumps({"model": "m", "case": "a", "ok": True, "sec": 1, "log": ""}))
    assert "--by-name" in release.scar("compare", "was.jsonl", "good", status=3).stdout
    assert "Paired by name alone" in release.scar("compare", "was.jsonl", "good", "--by-name", status=3).stdout


def test_with_out_the_decision_is_still_seen(release):
    done = release.scar("compare", "old", "bad", "--out", "gate.md", status=1)
    assert done.stderr.startswith("HOLD bad (evidence)")
    assert (release.root / "gate.md").read_text().startswith("## HOLD bad (evidence)\n")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("old", "r2"), "pick one, as in 'r2#bad'"),
        (("old", "goood"), 'did you mean "good"'),
        (("old", "good", "--latency-budget", "soon"), "800ms"),
        (("old", "good", "--json", "--format", "csv"), "disagree"),
        (("old", "good", "--out", "results/r1.jsonl/x.md"), "cannot write it"),
    ],
)
def test_bad_input_is_neither_promote_nor_hold(release, args, message):
    done = release.scar("compare", *args, status=2)
    assert message in done.stderr and not done.stdout


def judged(space, cases, run, model, **fields):
    """Saves a run of these cases, at today's hashes."""
    made = run_of(cases, run, model, **fields)
    for case in cases:
        made = changed(made, case, case_hash=space.load(case).hash)
    save(space, made)


def test_a_model_stands_for_its_latest_verdicts_on_every_live_case(space):
    for name in "abc":
        space.case(name)
    judged(space, {"a": "PPP", "b": "PPP"}, "r1", "old", planned=6)
    judged(space, {"a": "www", "b": "PPP"}, "r2", "new", planned=6)
    judged(space, {"b": "PPP"}, "r3", "new", planned=3)
    out = space.scar("compare", "old", "new", status=1).stdout
    assert "2 of 3 live cases compared at today's hash; not c" in out and "run r3 and 1 other run" in out
    assert "noise" not in out
    judged(space, {"a": "PPP"}, "r4", "new", planned=3)
    space.scar("compare", "old", "new")
    for name in "ab":
        space.write(f"tasks/{name}/prompt.md", "Another question.")
        assert "UNDECIDED on new (coverage)" in space.scar("compare", "old", "new", status=3).stdout


@pytest.mark.parametrize("copy", ["a-copy", "z-copy"])
def test_an_older_copy_of_a_results_file_overrides_nothing(space, copy):
    save(space, run_of({"a": "PPP"}, "r1", "old"))
    save(space, run_of({"a": "www"}, "r2", "new", time="2026-03-01T00:00:00Z"))
    save(space, run_of({"a": "PPP"}, "r2", "new"), path=f"results/{copy}.jsonl")
    space.scar("compare", "old", "new", status=1)


@pytest.mark.parametrize("format", ["table", "json", "markdown", "csv", "junit", "html"])
def test_a_drop_that_may_be_noise_names_the_command_that_settles_it(release, format):
    save(release, run_of({"x/a": "PwP", "y/b": "www"}, "r3", "shaky"))
    out = release.scar("compare", "old", "shaky", "--format", format, status=3).stdout
    assert "may be noise" in out and "scar decide old shaky" in out
