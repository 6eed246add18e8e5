"""What the rule will do with one case of known rates, worked out exactly: how often it holds, and at what cost."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from runner.decide.bets import Counts
from runner.decide.rule import DecidingRule

DROPS = {"never": 0.0, "half the time": 0.5, "four times in five": 0.8}
"""What a case that always passed may have fallen to."""

_FLIPPING_SHARE = 0.25
_FLIPPING_RATES = (0.1, 0.5, 0.9)
"""A likely suite: about that share of LiveCodeBench's problems both pass and fail for GPT-4o."""
_PAIRS_FOR_TEN_POINTS = 240
"""About what it takes to tell a change of 10 points from none, at an agent's published rates."""
_NEGLIGIBLE = 1e-5


@dataclass(frozen=True)
class Forecast:
    caught: float
    """The chance that the case's own bet holds. The other bets can only add to it."""
    rounds: float
    """The mean, if no other case ends the run."""


def forecast(rule: DecidingRule, case: str, old_rate: float, new_rate: float) -> Forecast:
    going = {Counts(): 1.0}
    caught = rounds = 0.0
    for repeat in range(1, rule.max_repeats + 1):
        rounds += sum(going.values())
        reached = defaultdict[Counts, float](float)
        for old, new, chance in _outcomes(old_rate if rule.has_baseline(case, repeat) else None, new_rate):
            for counts, so_far in going.items():
                reached[counts.after(old, new)] += so_far * chance
        going = {}
        for counts, chance in reached.items():
            if repeat >= rule.repeat and rule.case_evidence(counts) >= rule.threshold:
                caught += chance
            elif chance > _NEGLIGIBLE and rule.goes_on(case, counts):
                going[counts] = chance
    return Forecast(caught, rounds)


def _outcomes(old_rate: float | None, new_rate: float) -> Iterator[tuple[bool | None, bool, float]]:
    of_old: dict[bool | None, float] = {None: 1} if old_rate is None else {True: old_rate, False: 1 - old_rate}
    for old, chance in of_old.items():
        yield old, True, chance * new_rate
        yield old, False, chance * (1 - new_rate)


def power(rule: DecidingRule) -> dict[str, float]:
    """For each of DROPS, the least chance that it is caught, whichever case it befalls and whatever the others do."""
    one_of_each = {rule.stored[case] if rule.stored else None: case for case in rule.families}.values()
    return {drop: min(forecast(rule, case, 1, rate).caught for case in one_of_each) for drop, rate in DROPS.items()}


def likely_calls(rule: DecidingRule) -> int:
    """How many calls of one model the rule is likely to make, if the two are alike."""
    if rule.goal:
        cases, gap = len(rule.families), rule.goal.hopeless - rule.goal.bar
        pairs = _PAIRS_FOR_TEN_POINTS * max(0.1 / gap, (0.1 / gap) ** 2)
        return cases * min(rule.max_repeats, max(rule.repeat, round(pairs / cases)))
    case = next(iter(rule.families))
    extra = statistics.mean(forecast(rule, case, rate, rate).rounds - rule.repeat for rate in _FLIPPING_RATES)
    return round(len(rule.families) * (rule.repeat + _FLIPPING_SHARE * max(0, extra)))
