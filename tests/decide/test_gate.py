from pathlib import Path

import pytest

from runner.decide.gate import RULES
from runner.decide.lines import GateStatus
from runner.errors import InputError
from runner.reports.context import CaseFacts, ReportContext
from runner.reports.thresholds import Duration, GateThresholds
from runner.results.labels import Finding, Label, Labels, subject_of
from runner.settings_file import SettingsTable
from tests.support.rows import changed, decision_on, row_of, run_of

USUAL = {"x/a": "PPP", "x/b": "www", "y/c": "PPP", "z/d": "www", "z/e": "www"}
HOLD, WARN, OPEN = GateStatus.HOLD, GateStatus.WARN, GateStatus.OPEN


def old(changes=(), **fields):
    return run_of(USUAL | dict(changes), "r1", "old", **fields)


def new(changes=(), **fields):
    return run_of(USUAL | dict(changes), "r2", "new", **fields)


def raised(baseline=None, candidate=None, context=None, **limits):
    decision = decision_on(baseline or old(), candidate or new(), context, **limits)
    lines = {rule: line.status for rule, line in decision.lines.items() if line.status in (HOLD, WARN, OPEN)}
    assert decision.word == ("hold" if HOLD in lines.values() else "undecided" if OPEN in lines.values() else "promote")
    assert bool(decision.settle) == (decision.word == "undecided")
    return lines


def many(letters, run, model):
    return run_of({f"c{number}": letters for number in range(30)}, run, model)


SWAP = new({"x/a": "www", "x/b": "PPP"})
LIVE = CaseFacts(hash="hash-a")
UNTRACED = CaseFacts(scar=True, untraced=True)
WRONG = Labels([Label(case="a", subject=subject_of(row_of("P")), label=Finding.MODEL_WRONG, author="x", time="t")])
TABLE = {
    "nothing changed": ({}, {}),
    "the baseline was cut short": ({"baseline": old(planned=99)}, {"complete": OPEN}),
    "the candidate has an error": ({"candidate": new({"x/a": "PPPE"})}, {"complete": OPEN}),
    "a line was damaged": ({"context": ReportContext(damaged={Path("r2.jsonl"): 1})}, {"complete": WARN}),
    "a newer run is unfinished": (
        {"context": ReportContext(passed_over=[run_of({"a": "P"}, "r3")])},
        {"complete": WARN},
    ),
    "no case is shared": ({"candidate": new(case_hash="other")}, {"coverage": OPEN}),
    "the candidate lacks a case": ({"candidate": new({"y/c": ""})}, {"coverage": OPEN}),
    "it lacks a retired one": (
        {"candidate": new({"y/c": ""}), "context": ReportContext(cases={"a": LIVE, "c": CaseFacts(retired=True)})},
        {},
    ),
    "the candidate fails a new case": ({"candidate": new({"f": "www"})}, {"coverage": OPEN}),
    "a live case was never run": ({"context": ReportContext(cases={"a": LIVE, "g": LIVE})}, {"coverage": WARN}),
    "a run against itself": ({"candidate": old()}, {"coverage": WARN}),
    "the baseline passes nothing": (
        {"baseline": many("rrr", "r1", "old"), "candidate": many("rrr", "r2", "new")},
        {"baseline": OPEN},
    ),
    "one case for another, and nothing flips": ({"candidate": SWAP}, {"evidence": HOLD}),
    "that loss is accepted": ({"candidate": SWAP, "terms": {"accept": ("a",)}}, {"accepted": WARN}),
    "the same, but the baseline flips": (
        {"baseline": old({"z/d": "Pww"}), "candidate": SWAP},
        {"suspects": OPEN, "whole": OPEN},
    ),
    "the same, on one try of the baseline": ({"baseline": old({"x/a": "P"}), "candidate": SWAP}, {"suspects": OPEN}),
    "a loss alone, on one try of the baseline": (
        {"baseline": old({"x/a": "P"}), "candidate": new({"x/a": "www"})},
        {"evidence": HOLD},
    ),
    "a small drop": ({"candidate": new({"x/a": "PPw"})}, {"suspects": WARN, "whole": OPEN, "flips": WARN}),
    "a drop beyond chance": (
        {"baseline": many("PPP", "r1", "old"), "candidate": many("PwP", "r2", "new")},
        {"evidence": HOLD, "flips": WARN},
    ),
    "within the margin": (
        {"baseline": many("PPP", "r1", "old"), "candidate": many("PPP", "r2", "new"), "terms": {"margin": 10}},
        {},
    ),
    "too few pairs for a margin": ({"terms": {"margin": 10}}, {"whole": OPEN}),
    "no better": (
        {"baseline": many("PPP", "r1", "old"), "candidate": many("PPP", "r2", "new"), "terms": {"better": True}},
        {"whole": HOLD},
    ),
    "it fell as far as allowed": ({"candidate": new({"x/a": "www"}), "max_drop": 20}, {}),
    "it fell further": ({"candidate": new({"x/a": "www"}), "max_drop": 19}, {"pass-rate": HOLD}),
    "one may regress": ({"candidate": SWAP, "max_regressed": 1}, {"regressions": WARN}),
    "none may": ({"candidate": SWAP, "max_regressed": 0}, {"regressions": HOLD}),
    "a verdict flips": ({"candidate": new({"x/b": "Pww"})}, {"flips": WARN}),
    "none may flip": ({"candidate": new({"x/b": "Pww"}), "max_flips": 0}, {"flips": HOLD}),
    "only the baseline flips, on fewer repeats": ({"baseline": old({"x/a": "Pw"})}, {}),
    "a pass is labelled wrong": ({"context": ReportContext(labels=WRONG)}, {"wrong-passes": HOLD}),
    "only the baseline's is": ({"candidate": new(patch="other"), "context": ReportContext(labels=WRONG)}, {}),
    "two repeats": ({"candidate": new({"x/a": "PP"})}, {"repeats": OPEN}),
    "three are demanded": ({"candidate": new({"x/a": "PP"}), "min_repeats": 3}, {"repeats": HOLD}),
    "two are enough": ({"candidate": new({"x/a": "PP"}), "min_repeats": 2}, {}),
    "p95 is at 80% of the budget": ({"latency_budget": 1.25}, {}),
    "p95 is over it": ({"latency_budget": 1.249}, {"latency": HOLD}),
    "retries put it over": ({"candidate": new(retry_ms=1), "latency_budget": 1.25}, {"latency": HOLD}),
    "all of the budget may be used": ({"latency_budget": 1, "latency_share": 1}, {}),
    "no latency was recorded": ({"candidate": new(model_ms=None), "latency_budget": 9}, {"latency": HOLD}),
    "a scar is untraced": ({"context": ReportContext(cases={"s": UNTRACED})}, {"origins": HOLD, "coverage": WARN}),
    "a retired one is": (
        {"context": ReportContext(cases={"s": CaseFacts(scar=True, untraced=True, retired=True)})},
        {},
    ),
    "repairs are new": ({"candidate": changed(new(), "a", repairs=("fence",))}, {"repairs": WARN}),
    "a kind of repair is": (
        {"baseline": old(repairs=("fence",)), "candidate": new(repairs=("fence", "counts"))},
        {"repairs": WARN},
    ),
    "repairs are as before": ({"baseline": old(repairs=("fence",)), "candidate": new(repairs=("fence",))}, {}),
    "the baseline's repairs are unknown": ({"baseline": old(v=0), "candidate": new(repairs=("fence",))}, {}),
}


@pytest.mark.parametrize("name", TABLE)
def test_the_gate_raises_just_these_lines(name):
    given, lines = TABLE[name]
    assert raised(**given) == lines


def test_every_rule_but_those_of_decide_alone_is_in_that_table():
    assert {rule for _, lines in TABLE.values() for rule in lines} == set(RULES) - {
        "power",
        "fail-under",
        "set-up",  # It takes real agents: tests/commands/test_set_ups.py.
    }


def test_equal_rates_are_equal_whatever_floats_make_of_them():
    before, after = {"a": "P" * 1 + "w" * 9, "b": "P" * 2 + "w" * 8}, {"a": "P" * 3 + "w" * 7, "b": "w" * 10}
    assert not {"pass-rate", "whole"} & set(raised(run_of(before), run_of(after, "r2"), max_drop=0))


@pytest.mark.parametrize(("text", "seconds"), [("30", 30), (2.5, 2.5), ("2.5s", 2.5), ("800ms", 0.8), (" .5 s", 0.5)])
def test_a_budget_is_in_seconds_or_has_a_unit(text, seconds):
    assert Duration(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-1", "nan", "inf", "2m", "1,5", True, "9" * 400])
def test_anything_else_is_no_budget(text):
    with pytest.raises(ValueError, match="a time above 0"):
        Duration(text)


def test_flags_beat_the_settings_file():
    settings = SettingsTable({"gate": {"max_flips": 2, "min_repeats": 5, "latency_budget": "500ms"}}, "scar.toml")
    read = GateThresholds.read(settings, {"max_flips": 0, "min_repeats": None})
    assert read == GateThresholds(max_flips=0, min_repeats=5, latency_budget=0.5)


@pytest.mark.parametrize(
    "gate", [{"min_repeat": 1}, {"latency_budget": "soon"}, {"latency_share": 80}, {"max_drop": -1}]
)
def test_a_bad_threshold_is_refused_by_name(gate):
    with pytest.raises(InputError, match=f"scar.toml: .*gate.{next(iter(gate))}"):
        GateThresholds.read(SettingsTable({"gate": gate}, "scar.toml"), {})
