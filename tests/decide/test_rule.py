"""Seeded properties of the pure rule."""

import itertools
import math
import random
from dataclasses import replace

import pytest

from benchmarks.release_days import AIMS, SCENARIOS, compared, day, simulate
from runner.decide.bets import CASE_STAKES, GROUP_STAKES, Counts, paired_evidence, unpaired_evidence
from runner.decide.forecast import power
from runner.decide.rule import DecidingRule, Scope, Side, play
from runner.decide.suspects import grounds
from runner.decide.whole import Whole

RATES = (0.01, 0.2, 0.5, 0.8, 0.99)
NO_WORSE = [(old, new) for old in RATES for new in RATES if new >= old]


def rule_of(cases, stored=None, **terms):
    families = {f"c{n}": f"f{n % 4}" for n in range(cases)}
    return replace(DecidingRule(families, **terms), stored=stored and dict.fromkeys(families, stored))


def binomial(passed, tries, rate):
    return math.comb(tries, passed) * rate**passed * (1 - rate) ** (tries - passed)


@pytest.mark.parametrize("stakes", [CASE_STAKES, GROUP_STAKES])
def test_a_pair_is_never_expected_to_raise_the_evidence_against_a_model_that_is_no_worse(stakes):
    for (old, new), worse, better in itertools.product(NO_WORSE, range(12), range(5)):
        now = paired_evidence(worse, better, stakes)
        after = old * (1 - new) * paired_evidence(worse + 1, better, stakes)
        after += new * (1 - old) * paired_evidence(worse, better + 1, stakes)
        after += (old * new + (1 - old) * (1 - new)) * now
        assert after <= now * (1 + 1e-9)


@pytest.mark.parametrize(("stored", "tries"), [(1, 40), (3, 3), (3, 40), (10, 20)])
def test_evidence_from_a_stored_baseline_is_expected_to_be_at_most_one(stored, tries):
    for old, new in NO_WORSE:
        outcomes = itertools.product(range(stored + 1), range(tries + 1))
        terms = (
            binomial(a, stored, old) * binomial(b, tries, new) * unpaired_evidence(Counts(a, stored, b, tries))
            for a, b in outcomes
        )
        assert sum(terms) <= 1


@pytest.mark.parametrize("cases", [1, 2, 5, 30, 1000])
def test_the_bets_share_a_stake_of_one(cases):
    assert sum(bet.weight for bet in rule_of(cases).bets) == pytest.approx(1)


@pytest.mark.parametrize("stored", [None, 1, 5])
@pytest.mark.parametrize(("cases", "days"), [(1, 1000), (3, 600), (30, 200), (200, 30), (1000, 10)])
def test_false_holds_stay_under_the_limit_whatever_the_rates(cases, days, stored):
    chance, rule = random.Random(cases), rule_of(cases, stored, false_holds=0.2)
    holds = 0
    for _ in range(days):
        shape = chance.choice((0.2, 1, 50))
        old = {case: chance.betavariate(shape, shape) for case in rule.families}
        new = {case: chance.uniform(rate, 1) if chance.random() < 0.02 else rate for case, rate in old.items()}
        holds += day(rule, {Side.BASELINE: old, Side.CANDIDATE: new}, chance)[0].holds
    assert holds <= 0.2 * days


@pytest.mark.parametrize("cases", [1, 2, 30, 1000])
def test_a_case_that_is_lost_is_named_however_much_the_others_gained(cases):
    standing = play(rule_of(cases), lambda one: (one.case == "c0") == (one.side is Side.BASELINE))
    assert [(bet.scope, bet.name) for bet in grounds(standing)] == [(Scope.CASE, "c0")]


@pytest.mark.parametrize(("lost", "blamed"), [(1, Scope.CASE), (30, Scope.SUITE)])
def test_the_suite_is_blamed_only_for_what_no_one_case_explains(lost, blamed):
    standing = play(rule_of(30), lambda one: one.side is Side.BASELINE or int(one.case[1:]) >= lost)
    assert grounds(standing)[0].scope is blamed and (lost > 1 or len(grounds(standing)) == 1)


def test_a_family_that_is_lost_is_named():
    lost, gained = {f"c{n}" for n in range(0, 40, 4)}, {f"c{n}" for n in range(1, 40, 4)}
    standing = play(rule_of(40), lambda one: one.case not in (gained if one.side is Side.BASELINE else lost))
    assert [(bet.scope, bet.name) for bet in grounds(standing)] == [(Scope.FAMILY, "f0")]


def test_errors_can_leave_a_decision_open_and_never_change_it():
    rule, seen = rule_of(6, max_repeats=15, false_holds=0.2), set()
    for seed in range(300):

        def verdict(one, errors=0, seed=seed):
            chance = random.Random(f"{seed} {one}")
            passed = chance.random() < (0.85 if one.side is Side.BASELINE else 0.65)
            return None if chance.random() < errors else passed

        whole, broken = play(rule, verdict), play(rule, lambda one, verdict=verdict: verdict(one, 0.02))
        assert broken.lacks_verdicts or broken.holds == whole.holds
        seen.add((bool(broken.unknown), not broken.lacks_verdicts, broken.holds))
    assert seen == {(False, True, True), (False, True, False), (True, True, True), (True, False, False)}


@pytest.mark.parametrize(("cases", "most", "stored"), [(1, 10, None), (10, 20, None), (10, 40, 10)])
def test_the_stated_power_is_reached(cases, most, stored):
    rule, chance = rule_of(cases, stored, max_repeats=most), random.Random(1)
    always = dict.fromkeys(rule.families, 1)
    rates = {Side.BASELINE: always, Side.CANDIDATE: always | {"c0": 0.5}}
    caught = sum(day(rule, rates, chance)[0].holds for _ in range(600)) / 600
    assert caught >= power(rule)["half the time"] - 0.05
    assert cases > 1 or caught == pytest.approx(power(rule)["half the time"], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("scenario", SCENARIOS[:5], ids=lambda scenario: scenario.name)
def test_the_published_figures_are_reached(scenario):
    it = simulate(scenario.rates, 2000)
    assert scenario.least_holds <= it.holds <= scenario.most_holds and it.calls <= 1.4 and it.covered >= 0.95


@pytest.mark.slow
@pytest.mark.parametrize("aim", AIMS, ids=lambda aim: aim.name)
def test_it_promotes_as_often_as_is_published(aim):
    it = simulate(aim.rates, 300, stored=aim.stored, goal=aim.goal)
    assert aim.least <= it.promotes <= aim.most and it.covered >= 0.95


@pytest.mark.parametrize("scenario", SCENARIOS[:2], ids=lambda scenario: scenario.name)
def test_compare_seldom_holds_a_model_against_itself(scenario):
    chance = random.Random(1)
    assert [compared(scenario.rates(chance), chance) for _ in range(200)].count("hold") <= 10


def test_an_accepted_case_is_in_no_bet_and_the_others_keep_their_weights():
    plain, rule = rule_of(8), rule_of(8, accepted=frozenset({"c0"}))
    assert {(bet.name, bet.weight) for bet in plain.bets} - {(bet.name, bet.weight) for bet in rule.bets} == {
        ("c0", 0.3 / 8)
    }
    standing = play(rule, lambda one: one.case != "c0" or one.side is Side.BASELINE)
    assert standing.promotes and (standing.rounds, standing.whole.worse) == (3, 3)


def test_an_error_counts_against_each_end_of_the_interval():
    (least, most), (lower, higher) = Whole(90, 9, 9).interval, Whole(90, 9, 9, unknown=6).interval
    assert lower == Whole(90, 15, 9).interval[0] < least < 0 < most < higher == Whole(90, 9, 15).interval[1]
    assert Whole().interval == (-1, 1)
