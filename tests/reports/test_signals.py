import pytest

from runner.failures import Reason
from runner.reports.context import CaseFacts, ReportContext
from runner.reports.report import report_of
from runner.reports.signals import RULES
from runner.results.labels import Finding, Label, Labels, subject_of
from tests.support.rows import changed, row_of, run_of

GREEN = {f"ok{number}": "P" for number in range(30)}
STRICT = Label(case="a", subject=subject_of(row_of("w")), label=Finding.VERIFIER_TOO_STRICT, author="x", time="t")
WRONG = Label(case="a", subject=subject_of(row_of("P")), label=Finding.MODEL_WRONG, author="x", time="t")
FLIP = run_of({"a": "PwP", "b": "c", **GREEN})
SAME_PATCH = changed(FLIP, "a", patch="same")

EXAMPLES = {
    "wrong-pass": (FLIP, ReportContext(labels=Labels([WRONG])), ("a",)),
    "false-claim": (changed(FLIP, "b", agent="shell", last_words="Done."), ReportContext(), ("b",)),
    "lone-failure": (run_of({"a": "cc", **GREEN}), ReportContext(), ("a",)),
    "blind-spot": (run_of({"time/a": "c", "time/b": "c", "time/c": "P", **GREEN}), ReportContext(), ("a", "b")),
    "all-green": (run_of(GREEN), ReportContext(), ()),
    "right-but-slow": (changed(run_of(GREEN), "ok1", model_ms=2000, retry_ms=7000), ReportContext(), ("ok1",)),
    "flaky-verifier": (SAME_PATCH, ReportContext(), ("a",)),
    "unstable-model": (FLIP, ReportContext(), ("a",)),
    "unexplained-flip": (changed(FLIP, "a", patch=None, reply=None), ReportContext(), ("a",)),
    "doubted-case": (FLIP, ReportContext(labels=Labels([STRICT])), ("a",)),
    "unread-quiet-failures": (FLIP, ReportContext(), ("a",)),
    "few-cases": (run_of({"a": "P" * 50}), ReportContext(), ()),
}


def signals(*runs, limit=None, **context):
    return {signal.rule: signal for signal in report_of(runs, ReportContext(**context), limit).signals}


@pytest.mark.parametrize("rule", [rule for rule in RULES if rule != "agent-against-alone"])
def test_each_rule_sees_its_example_and_not_a_dull_run(rule):
    run, context, cases = EXAMPLES[rule]
    (signal,) = (signal for signal in report_of([run], context).signals if signal.rule == rule)
    assert (signal.cases, signal.models) == (cases, ("m",))
    assert rule not in signals(run_of({"x/a": "cc", "y/b": "tt", **GREEN}))


def test_an_agent_is_set_against_its_own_model_on_the_cases_that_they_share():
    inside = run_of({"a": "P", "b": "w", "c": "P", "own": "w"}, model="m+shell", agent="shell")
    signal = signals(run_of({"a": "w", "b": "P", "c": "P"}), inside)["agent-against-alone"]
    assert signal.message.startswith("On 3 shared cases") and signal.move == "Better on a. Worse on b."
    assert "agent-against-alone" not in signals(run_of({"a": "w"}, model="other"), inside)


def test_a_lone_failure_leads_to_its_origin():
    signal = signals(run_of({"a": "w", "b": "P"}), cases={"a": CaseFacts(origin_file="scars/a/origin.md")})[
        "lone-failure"
    ]
    assert "scars/a/origin.md" in signal.move and signal.command == "scar show r1-m-a-1"


@pytest.mark.parametrize(
    "cases",
    [{"x/a": "c", "x/b": "c", "y/c": "c", "y/d": "c"}, {"x/a": "c", "x/b": "c"}, {"a": "c", "b": "c", "y/c": "P"}],
    ids=["everything fails", "one family is all there is", "no family"],
)
def test_failures_that_do_not_stand_out_are_no_blind_spot(cases):
    assert "blind-spot" not in signals(run_of(cases))


@pytest.mark.parametrize("run", [run_of(GREEN, model="reference"), run_of({"a": "PE"}), run_of(GREEN, planned=99)])
def test_the_reference_and_an_incomplete_run_are_not_all_green(run):
    assert "all-green" not in signals(run)


def test_slow_is_judged_by_the_budget_if_there_is_one():
    assert "right-but-slow" in signals(run_of({"a": "P"}), limit=999)
    assert "right-but-slow" not in signals(run_of({"a": "P"}), limit=1000)
    assert "right-but-slow" not in signals(run_of({"a": "w"}), limit=999)


def test_a_model_as_right_as_another_and_much_slower_is_slow():
    assert signals(run_of(GREEN), run_of(GREEN, model="n", model_ms=5000))["right-but-slow"].models == ("n",)


def test_what_holds_of_several_models_is_said_once():
    assert signals(run_of(GREEN), run_of(GREEN, model="n"))["all-green"].models == ("m", "n")


def test_a_flaky_verifier_is_not_charged_to_the_model():
    assert "unstable-model" not in signals(SAME_PATCH)


def test_a_patch_that_passed_in_another_run_shows_a_flaky_verifier():
    earlier = run_of({"a": "P"}, "r0", "n", patch=row_of("w").patch)
    assert "flaky-verifier" in signals(FLIP, history=[earlier])
    assert "flaky-verifier" not in signals(FLIP, history=[changed(earlier, "a", case_hash="before the mend")])


@pytest.mark.parametrize(
    "difference",
    [
        {"reason": Reason.NEEDED_REPAIR},
        {"case_hash": "edited"},
        {"judging_hash": "slower"},
        {"settings": {"timeout": 1}},
        {"sandbox": "bwrap"},
    ],
    ids=str,
)
def test_the_same_patch_judged_on_other_terms_is_no_flaky_verifier(difference):
    assert "flaky-verifier" not in signals(changed(SAME_PATCH, "a", 2, **difference))


def test_a_verifier_that_reads_the_reply_is_not_flaky_for_telling_replies_apart():
    assert "flaky-verifier" not in signals(SAME_PATCH, cases={"a": CaseFacts(verbatim=True)})


def test_a_contract_case_is_judged_by_its_reply():
    contract = changed(FLIP, "a", kind="contract", patch=None, diff_size=None)
    assert "unstable-model" in signals(contract)
    assert "flaky-verifier" in signals(changed(contract, "a", reply="{}"))


def test_patches_of_different_sizes_are_different_patches():
    assert "unstable-model" in signals(changed(changed(FLIP, "a", patch=None, reply=None), "a", 2, diff_size=9))


def test_a_suite_that_catches_another_model_is_not_called_stale():
    assert "all-green" not in signals(run_of(GREEN), run_of(dict.fromkeys(GREEN, "w"), model="n"))
