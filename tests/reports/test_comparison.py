import pytest

from runner.reports.comparison import Change, Difference, Exclusion, compare
from runner.reports.context import CaseFacts, ReportContext
from tests.support.rows import changed, run_of


def old(cases, **fields):
    return run_of(cases, "r5", "old", **fields)


def new(cases, **fields):
    return run_of(cases, "r6", "new", **fields)


@pytest.mark.parametrize(
    ("before", "after", "change"),
    [
        ("PPP", "PPw", Change.REGRESSED),
        ("Pww", "www", Change.REGRESSED),
        ("PPw", "P", Change.FIXED),
        ("www", "Pww", Change.IMPROVED),
        ("Pw", "PPcc", Change.STILL_FAILING),
        ("PE", "PPP", Change.STILL_PASSING),
    ],
)
def test_a_case_changes_with_its_share_of_passes(before, after, change):
    assert compare(old({"a": before}), new({"a": after}), ReportContext()).pairs[0].change is change


def test_cases_that_cannot_be_compared_are_listed_and_in_no_rate():
    before = old({"same": "P", "gone": "w", "edited": "w", "down": "w", "unhashed": "w"})
    after = new({"same": "P", "added": "w", "edited": "w", "down": "E", "unhashed": "w"})
    it = compare(before, changed(changed(after, "edited", case_hash="x"), "unhashed", case_hash=None), ReportContext())
    whys = {
        "added": Exclusion.ONLY_CANDIDATE,
        "down": Exclusion.ERRORS,
        "edited": Exclusion.CHANGED,
        "gone": Exclusion.ONLY_BASELINE,
    }
    assert it.left_out == whys | {"unhashed": Exclusion.NO_HASH}
    assert (it.overall.before.rate, it.overall.after.rate, it.overall.after.cases) == (1, 1, 1)


def test_by_name_pairs_a_case_with_no_hash_but_never_one_that_changed():
    before = changed(old({"a": "P", "b": "P"}, case_hash=None), "b", case_hash="x")
    it = compare(before, new({"a": "P", "b": "P"}), ReportContext(), by_name=True)
    assert (it.left_out, [notice.rule for notice in it.notices]) == ({"b": Exclusion.CHANGED}, ["by-name"])


def test_the_paired_test_counts_cases_and_not_attempts():
    it = compare(
        old(dict.fromkeys("abcdefg", "PPP")), new({**dict.fromkeys("abcdef", "www"), "g": "PPP"}), ReportContext()
    )
    assert (it.split, it.p_value) == ((6, 0), 2 / 64)


def test_a_run_and_its_rescoring_are_not_tested_as_two_samples():
    it = compare(old({"a": "w"}), run_of({"a": "P"}, "r6", "old", rescored_from="r5"), ReportContext())
    assert it.p_value is None and "same-replies" in [notice.rule for notice in it.notices]


@pytest.mark.parametrize(("was", "told"), [("1 s", True), ("9 s", False), (None, False)])
def test_sides_that_were_judged_under_different_default_limits_are_pointed_out(was, told):
    comparison = compare(old({"a": "P"}, judging_hash=was), new({"a": "P"}, judging_hash="9 s"), ReportContext())
    assert any("another time limit" in notice.message for notice in comparison.notices) == told


def test_what_else_differs_is_listed():
    before = old({"a": "P"}, sandbox="docker", served_model="x-1", settings={"temperature": 0, "top_p": 1})
    after = new(
        {"a": "P"}, sandbox="bwrap", served_model="x-2", settings={"temperature": 0.7, "strict": True, "top_p": 1.0}
    )
    assert set(compare(before, after, ReportContext()).differences) == {
        Difference("sandbox", "docker", "bwrap"),
        Difference("served_model", "x-1", "x-2"),
        Difference("temperature", "0", "0.7"),
        Difference("strict", "not set", "true"),
    }


def test_more_repeats_are_not_other_seeds():
    after = changed(new({"a": "PP"}, settings={"seed": 8}), "a", 2, settings={"seed": 9})
    assert compare(old({"a": "P"}, settings={"seed": 8}), after, ReportContext()).differences == ()


def relapses(*earlier, before="P"):
    baseline, candidate = old({"a": before}), new({"a": "w"})
    history = sorted([*earlier, baseline, candidate], key=lambda run: run.time)
    it = compare(baseline, candidate, ReportContext(history=history, cases={"a": CaseFacts(source="INC-7")}))
    return [(each.failed.run, each.fixed.run, each.source) for each in it.relapses]


def test_a_failure_that_was_fixed_and_is_back_comes_with_its_source():
    assert relapses(run_of({"a": "w"}, "r1", "older")) == [("r1", "r5", "INC-7")]
    assert relapses(run_of({"a": "w"}, "r1", "old"), run_of({"a": "P"}, "r2", "old"), before="w") == [
        ("r1", "r2", "INC-7")
    ]


def test_a_failure_in_the_rows_of_an_older_script_counts_as_history():
    assert relapses(run_of({"a": "w"}, "r1", v=0, time="", case_hash=None)) == [("r1", "r5", "INC-7")]


@pytest.mark.parametrize(
    "earlier",
    [
        [],
        [run_of({"a": "w"}, "r9")],
        [run_of({"a": "w"}, "r1", case_hash="another version")],
        [run_of({"a": "w"}, "r1", "reference")],
        [run_of({"a": "w"}, "r1"), run_of({"a": "P"}, "r2", rescored_from="r1")],
        [run_of({"a": "w"}, "r5")],
    ],
    ids=["never failed", "failed later", "another version", "the reference", "overturned", "beside the baseline"],
)
def test_a_first_failure_is_not_back(earlier):
    assert relapses(*earlier) == []
