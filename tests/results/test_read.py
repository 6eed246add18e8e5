import json
from pathlib import Path

import pytest

from runner.errors import InputError
from runner.results.destination import require_fit_for_rows
from runner.results.read import Results, find_attempt, independent, read_rows, read_runs
from runner.results.row import Row
from tests.support.rows import changed, row_of, run_of, save


@pytest.fixture
def results(space):
    return Results(space.workspace, pytest.fail)


def names(runs):
    return [(run.id, *run.models) for run in runs]


def test_with_no_name_each_model_gets_its_latest_finished_run(space, results):
    save(space, run_of({"a": "P"}, "r1", "m"), run_of({"a": "P"}, "r1", "n"))
    save(space, run_of({"a": "P"}, "r2", "m"))
    save(space, run_of({"a": "P"}, "r3", "m", planned=2), run_of({"a": "P"}, "r3", "only-unfinished", planned=2))
    assert names(results.find_all(())) == [("r2", "m"), ("r1", "n"), ("r3", "only-unfinished")]
    assert names(results.passed_over) == [("r3", "m")]


def test_rescoring_an_old_run_does_not_make_it_the_latest(space, results):
    for run in (run_of({"a": "P"}, "r1"), run_of({"a": "P"}, "r2"), run_of({"a": "P"}, "r3", rescored_from="r1")):
        save(space, run)
    assert results.find_one("m").id == "r2"


def test_the_last_finished_rescoring_stands_for_its_whole_line():
    line = [("r1", None, 1), ("r2", "r1", 1), ("r3", "r2", 1), ("r4", "r1", 2)]
    runs = [run_of({"a": "P"}, run, rescored_from=source, planned=planned) for run, source, planned in line]
    assert names(independent(runs)) == [("r3", "m")]


def test_a_run_that_claims_to_rescore_itself_is_read():
    assert names(independent([run_of({"a": "P"}, "r1", rescored_from="r1")])) == [("r1", "m")]


def test_a_run_that_is_named_in_several_ways_is_taken_once(space, results):
    save(space, run_of({"a": "P"}))
    save(space, run_of({"a": "P"}), path="copy.jsonl")
    assert names(results.find_all(["r1", "m", "results/r1.jsonl", "copy.jsonl"])) == [("r1", "m")]


def test_a_model_is_picked_from_a_run_or_a_file_after_a_hash_sign(space, results):
    save(space, run_of({"a": "P"}, "r1", "m#1"), run_of({"a": "P"}, "r1", "n"), path="results/a#b.jsonl")
    assert names([results.find_one("r1#n"), results.find_one("results/a#b.jsonl#m#1")]) == [("r1", "n"), ("r1", "m#1")]
    with pytest.raises(InputError, match=r"several models \(m#1, n\); pick one, as in 'r1#m#1'"):
        results.find_one("r1")
    with pytest.raises(InputError, match='no model "zzz", only m#1, n'):
        results.find_one("r1#zzz")


def test_a_file_with_several_runs_gives_them_all_or_its_latest(space, results):
    save(space, run_of({"a": "P"}, "r2"), run_of({"a": "P"}, "r1"), path="all.jsonl")
    assert names(results.find("all.jsonl")) == [("r1", "m"), ("r2", "m")]
    assert results.find_one("all.jsonl").id == "r2"


def test_a_models_name_means_its_latest_run_although_a_file_is_named_after_it(space, results):
    save(space, run_of({"a": "P"}, "r1"), path="results/m.jsonl")
    save(space, run_of({"a": "P"}, "r2"))
    assert results.find_one("m").id == "r2"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("r", "2 runs begin"),
        ("modle", 'did you mean "model"'),
        ("results", "is a folder"),
        ("e.jsonl", "no rows"),
        ("", "no such"),
    ],
)
def test_a_name_that_means_no_run_is_refused(space, results, name, message):
    save(space, run_of({"a": "P"}, "r1", "model"), run_of({"a": "P"}, "r2", "model"), path="results/x.jsonl")
    space.write("e.jsonl", "")
    with pytest.raises(InputError, match=message):
        results.find(name)


@pytest.mark.parametrize("damage", ['"cost": NaN', '"model_ms": -1', '"model_ms": 1e999', f'"tokens_in": {"9" * 400}'])
def test_a_figure_that_would_spoil_the_sums_is_a_damaged_line(space, damage):
    line = '{"run": "r", "model": "m", "case": "%s", "passed": true, %s}\n'
    path, warnings = space.write("r.jsonl", line % ("a", damage) + line % ("b", '"cost": 0')), []
    (run,) = read_runs([path], warnings.append)
    assert [row.case for row in run.rows] == ["b"]
    assert len(warnings) == 1 and warnings[0].startswith("r.jsonl:1: ")


def test_a_row_with_no_id_gets_the_same_one_every_time(space):
    rows = [{"run": "r", "model": "m", "case": case, "passed": True} for case in "ab"]
    path = space.write("r.jsonl", "\n".join(map(json.dumps, rows)))
    first, second = ([row.attempt for row in read_runs([path], pytest.fail)[0].rows] for _ in range(2))
    assert first == second and len(set(first) - {""}) == 2


def test_an_attempt_is_found_by_its_id_or_by_a_prefix_of_its_own():
    run = changed(run_of({"a": "P" * 10, "b": "w"}), "b", feedback=(row_of("P", attempt="later"),))
    assert find_attempt([run], "r1-m-a-1").repeat == 1
    assert find_attempt([run], "r1-m-b").case == "b"
    assert find_attempt([run], "lat").attempt == "later"
    for name, message in (("r1-m-a", "10 attempts begin"), ("zz", "no such attempt"), ("", "no such attempt")):
        with pytest.raises(InputError, match=message):
            find_attempt([run], name)


def test_a_journal_is_not_read_as_damaged_rows(space, results):
    journal = space.write("results/r1.journal", '{"v": 1, "run": "r1", "plan": {}}\n')
    with pytest.raises(InputError, match=r"a run's journal.*results/\*\.jsonl"):
        results.find(str(journal))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("-", None, "not to stdout"),
        ("failures.jsonl", None, "the ledger"),
        ("retired/failures.jsonl", None, "the ledger"),
        ("results/r1.journal", None, "journal"),
        ("report.html", "<!doctype html>\n", "other than rows"),
        ("other.jsonl", '{"id": "a", "prompt": "x"}\n', "other than rows"),
    ],
)
def test_rows_are_not_added_to_a_file_of_another_kind(space, monkeypatch, name, text, message):
    monkeypatch.chdir(space.root)
    if text:
        space.write(name, text)
    with pytest.raises(InputError, match=message):
        require_fit_for_rows(Path(name), space.workspace)


@pytest.mark.parametrize(
    "field",
    [
        '"reply": "\\ud800"',
        '"unknown": NaN',
        '"settings": {"top_p": NaN, "seed": 99999999999999999999999}',
        '"repeat": 2.0',
        '"time": null',
        '"model_ms": 1.5',
        '"passed": false, "failure_mode": "crash", "dropped": ["a"]',
        '"feedback": [7, {"run": "r", "model": "m", "case": "c", "passed": true}]',
    ],
)
def test_a_row_that_a_strict_decoder_would_refuse_is_read_all_the_same(space, field):
    line = f'{{"run": "r", "model": "m", "case": "c", "attempt": "a", "passed": true, {field}}}'
    (row,) = read_rows(space.write("rows.jsonl", line), pytest.fail)
    assert repr(row) == repr(Row.from_json(json.loads(line)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps({"run": "r", "file": "results/r.jsonl"}, indent=2), "--json prints.*results/r.jsonl"),
        (json.dumps({"run": "r", "file": "results/r.jsonl"}), "--json prints.*results/r.jsonl"),
        (json.dumps([{"case": "a"}], indent=2), "one JSON document"),
        ("case,passed\na,true\n", "holds no rows"),
    ],
)
def test_a_named_file_of_another_kind_gets_one_error_and_no_warning(space, results, text, cause):
    with pytest.raises(InputError, match=cause):
        results.find(str(space.write("other.json", text)))


def test_a_file_of_another_kind_in_results_gets_one_warning(space):
    space.write("results/other.jsonl", json.dumps({"run": "r", "file": "results/r.jsonl"}, indent=2))
    warnings = []
    assert Results(space.workspace, warnings.append).history == []
    assert len(warnings) == 1 and "--json prints" in warnings[0]
