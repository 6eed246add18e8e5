from pathlib import Path

import pytest

from runner.cases.case import Case
from runner.failures import FailureMode
from runner.results.read import Run
from runner.review.queue import AttemptHistory, QueueFilter, Regression
from tests.support.review import attempt


def runs_of(rows):
    return [Run(id, Path(id), tuple(row for row in rows if row.run == id)) for id in sorted({r.run for r in rows})]


def queue(*rows, only=None, today="h1", retired=(), **wanted):
    cases = {row.case: Case(name=row.case, path=Path(), hash=today, retired=row.case in retired) for row in rows}
    chosen = [row for row in rows if only in (None, row.run)]
    return AttemptHistory(runs_of(rows), cases if today else {}).queue(chosen, QueueFilter(**wanted))


def names(items):
    return [item.row.case for item in items]


def test_it_holds_quiet_failures_and_other_modes_only_when_asked():
    error = attempt("error", passed=None, failure_mode=None, error="no engine")
    rows = attempt("quiet"), attempt("loud", failure_mode="crash"), attempt("right", 42), error
    assert names(queue(*rows)) == ["quiet"]
    assert names(queue(*rows, modes=(FailureMode.CRASH,))) == ["loud"]


def test_one_patch_for_one_case_is_one_item_whoever_gave_it_in_whatever_words():
    rows = attempt(), attempt(repeat=2), attempt(model="n", run=2, reply="Other words"), attempt(value=44, model="o")
    first, second, third = queue(*rows, attempt("other"))
    assert (first.votes, first.models) == (rows[:3], ["m", "n"])
    assert (second.votes, third.row.case) == (rows[3:], "other")


def test_regressions_come_first_and_then_patches_that_more_models_agree_on():
    rows = [attempt("a-lone", repeat=repeat, run=2) for repeat in range(1, 6)]
    rows += [attempt("b-two", model=model, run=2) for model in "mn"]
    rows += [attempt("c-three", model=model, run=2) for model in "mno"]
    rows += [attempt("d-new-model", 42), attempt("d-new-model", model="n", run=2)]
    rows += [attempt("e-same-model", 42), attempt("e-same-model", run=2)]
    items = queue(*rows)
    assert names(items) == ["e-same-model", "d-new-model", "c-three", "b-two", "a-lone"]
    assert [item.regression for item in items[:3]] == [Regression("m", "m", "run1"), Regression("n", "m", "run1"), None]


NO_REGRESSION = {
    "only the reference passed": [attempt(value=42, model="reference")],
    "it flipped before too": [attempt(value=42), attempt(value=44, repeat=2)],
    "it has failed since the pass": [attempt(value=42), attempt(value=44, run=2)],
    "the verifier was another": [attempt(value=42, case_hash="h0")],
    "the pass came later": [attempt(value=42, run=4)],
    "the pass is in the same run": [attempt(value=42, run=3, model="n")],
    "this model never passed": [attempt(value=44), attempt(value=42, run=2, model="n")],
}


@pytest.mark.parametrize("others", NO_REGRESSION.values(), ids=NO_REGRESSION)
def test_a_failure_is_no_regression_when(others):
    (item,) = queue(*others, attempt(run=3), only="run3")
    assert item.regression is None


def test_a_rescored_copy_is_no_second_vote_and_its_verdict_is_the_one_shown():
    again = attempt(run=3, rescored_from="run2", case_hash="h2")
    (item,) = queue(attempt(), attempt(run=2, rescored_from="run1"), again, today="h2")
    assert (item.row, item.votes) == (again, (again,))


def test_a_replay_of_our_own_run_is_no_second_model_and_no_regression():
    (item,) = queue(attempt(), attempt(value=42, model="n", run=2), attempt(model="replay:run1.jsonl", run=3))
    assert (item.models, item.agreement, item.regression) == (["m", "replay:run1.jsonl"], 1, None)


def test_a_replay_of_an_old_failure_does_not_hide_a_regression():
    rows = attempt(value=44), attempt(value=42, model="n", run=2), attempt(value=44, model="replay:run1.jsonl", run=3)
    (item,) = queue(*rows, attempt(model="o", run=4), only="run4")
    assert item.regression == Regression("o", "n", "run2")


def test_rescoring_an_old_run_does_not_make_it_the_later_one():
    (item,) = queue(attempt(), attempt(value=42, run=2), attempt(run=3, rescored_from="run1"))
    assert item.regression is None


@pytest.mark.parametrize("only", [None, "run1", "run2"])
def test_a_patch_that_passes_the_mended_verifier_leaves_for_every_run_that_gave_it(only):
    mended = attempt(run=3, rescored_from="run1", case_hash="h2", passed=True)
    assert queue(attempt(), attempt(run=2, model="n"), mended, today="h2", only=only) == []


def test_a_pass_under_a_mend_that_was_taken_back_hides_nothing():
    assert len(queue(attempt(), attempt(run=2, rescored_from="run1", case_hash="h2", passed=True))) == 1


def test_a_failure_that_rescoring_made_loud_is_no_longer_quiet():
    assert (
        queue(attempt(), attempt(run=2, rescored_from="run1", case_hash="h2", failure_mode="crash"), today="h2") == []
    )


def test_an_error_in_rescoring_hides_nothing():
    error = attempt(run=2, rescored_from="run1", passed=None, failure_mode=None, error="no engine")
    assert len(queue(attempt(), error)) == 1


def test_a_pass_that_a_tightened_verifier_fails_comes_in():
    rows = attempt(passed=True), attempt(run=2, rescored_from="run1", case_hash="h2")
    (item,) = queue(*rows, today="h2")
    assert not item.flaky and item.regression is None


def test_a_patch_that_both_passes_and_fails_in_one_run_stays_and_is_called_flaky():
    (item,) = queue(attempt(), attempt(repeat=2, passed=True))
    assert item.flaky and item.row.passed is False


def test_a_patch_that_passes_under_another_default_limit_is_not_flaky():
    (item,) = queue(attempt(judging_hash="1 s"), attempt(repeat=2, passed=True, judging_hash="9 s"))
    assert not item.flaky


def test_a_retired_case_is_left_out_unless_asked_for_or_named():
    rows = attempt("old"), attempt("live")
    assert names(queue(*rows, retired=["old"], cases=("*",))) == ["live"]
    assert names(queue(*rows, retired=["old"], cases=("old",))) == ["old"]


def test_a_deleted_case_keeps_its_items():
    assert names(queue(attempt(), today=None)) == ["answer"]


def test_filters_choose_the_items_and_still_show_everyone_who_gave_them():
    rows = attempt("a", family="time"), attempt("a", model="n[1]", family="time"), attempt("b")
    (item,) = queue(*rows, models=("n[1]",))
    assert (item.row.model, item.models) == ("n[1]", ["m", "n[1]"])
    assert names(queue(*rows, families=("ti*",))) == ["a"]
    assert names(queue(*rows, cases=("b", "c"))) == ["b"]


def test_without_a_patch_the_reply_groups_and_a_log_alone_shows_no_agreement():
    replies = [attempt("contract", model=model, patch=None, reply="{}") for model in "mn"]
    logs = [attempt("bare", model=model, patch=None, reply=None) for model in "mn"]
    assert [(item.row.case, item.agreement) for item in queue(*replies, *logs)] == [("contract", 2), ("bare", 1)]


def test_runs_that_claim_to_rescore_each_other_do_not_hang_it():
    assert len(queue(attempt(rescored_from="run2"), attempt(run=2, rescored_from="run1"))) == 1


def test_a_pass_with_the_same_log_did_not_give_a_failure_that_has_only_a_log():
    bare = {"patch": None, "reply": None, "log_tail": ""}
    (item,) = queue(attempt(value=42, model="right", **bare), attempt(model="wrong", run=2, **bare))
    assert item.models == ["wrong"]
