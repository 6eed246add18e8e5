import json
import shutil

import pytest

from tests.support.review import attempt, record


def listed(space, *args):
    return json.loads(space.scar("review", "--list", "--json", *args).stdout)


def test_with_no_results_the_queue_is_empty_and_says_why(space):
    done = space.scar("review", "--list", "--json")
    assert json.loads(done.stdout) == [] and "holds no run" in done.stderr


def test_with_no_terminal_it_lists_each_item_with_its_reason_and_its_failure(space):
    rows = attempt("a"), attempt("b"), attempt("b", model="n"), attempt("c", 42), attempt("c", run=2)
    record(space, *rows)
    lines = space.scar("review").stdout.splitlines()[2:]
    assert [line.split()[:2] for line in lines] == [[rows[at].attempt, rows[at].case] for at in (4, 2, 0)]
    assert "regression" in lines[0] and "2 models agree" in lines[1] and lines[2].endswith("not 42")


@pytest.mark.parametrize(
    ("args", "cases"),
    [
        ("", "a b old"),
        ("run1", "a"),
        ("--run n", "b"),
        ("--run results/run2.jsonl run1 run1", "a b"),
        ("--model n --model x", "b"),
        ("--case o*", "old"),
        ("--family time", "a"),
        ("--mode crash", "loud"),
        ("--mode all --retired", "a b loud old shelved"),
        ("--labelled", ""),
    ],
)
def test_flags_choose_the_items(space, args, cases):
    space.case("shelved", folder="retired")
    record(space, attempt("a", family="time"), attempt("loud", failure_mode="crash"), attempt("shelved"))
    record(space, attempt("b", run=2, model="n"), attempt("old", run=3))
    assert [item["case"] for item in listed(space, *args.split())] == cases.split()


def test_a_name_that_looks_like_a_glob_lists_its_own_case_alone(space):
    record(space, attempt("q[1]"), attempt("q1"))
    listed = space.scar("review", "--list", "--case", "q[1]").stdout
    assert "q[1]" in listed and "q1" not in listed


def test_a_misspelt_filter_does_not_read_as_good_news(space):
    record(space, attempt())
    assert 'did you mean "answer"' in space.scar("review", "--case", "anwser").stderr
    assert "no such run" in space.scar("review", "nothing", status=2).stderr


def test_a_deleted_or_changed_case_is_still_listed_and_says_so(space):
    record(space, attempt("gone"), attempt("mended"), attempt("reworded"))
    shutil.rmtree(space.root / "tasks/gone")
    space.write("tasks/mended/check.py", "raise SystemExit(1)\n")
    space.write("tasks/reworded/prompt.md", "Other words.\n")
    gone, mended, reworded = listed(space)
    assert [item["case_state"] for item in (gone, mended, reworded)] == ["gone", "changed", "changed"]
    assert gone["patch"] and "scar rescore run1" in mended["notices"][0]
    assert "prompt or starter has changed" in reworded["notices"][0]


def test_bare_rows_and_damaged_lines_stop_nothing_and_no_escape_code_is_listed(space):
    row = {"run": "r", "model": "m\x1b]0;x\x07", "case": "c\x1b[2J", "passed": False, "failure_mode": "wrong-output"}
    space.write("results/r.jsonl", json.dumps({**row, "log_tail": "no\x1bc\x07"}) + "\n[1]\n")
    done = space.scar("review", "r")
    assert "c (gone)" in done.stdout and not {"\x1b", "\x07"} & set(done.stdout)
    assert done.stderr.count("r.jsonl:2") == 1


@pytest.mark.parametrize("args", ["--web --list", "--port 8000", "--no-open"])
def test_flags_that_do_not_go_together_are_refused(space, args):
    assert "--web" in space.scar("review", *args.split(), status=2).stderr


def test_mode_all_takes_the_failures_of_older_scripts_which_have_no_mode(space):
    rows = ({"model": "m", "case": str(ok), "ok": ok, "sec": 1, "log": "not 42"} for ok in (True, False, None))
    space.write("results/old.jsonl", "\n".join(map(json.dumps, rows)))
    assert "--mode all" in space.scar("review").stderr
    (item,) = json.loads(space.scar("review", "--mode", "all", "--json").stdout)
    assert (item["case"], item["failure_mode"]) == ("False", None)
    space.scar("label", item["attempt"], "model-wrong")
    assert json.loads(space.scar("review", "--mode", "all", "--json").stdout) == []
