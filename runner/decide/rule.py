"""The rule: verdicts in; a hold, a promote or the next tries out. Pure. docs/reference/deciding.md explains it.

It is played from the first round each time, so a decision depends on the verdicts and on nothing else.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from runner.decide.bets import CASE_STAKES, GROUP_STAKES, Counts, paired_evidence, unpaired_evidence
from runner.decide.whole import Goal, Whole

LEAST_LEAD = 0.05
"""A suspect's pairs that went worse must outnumber those that went better by this share of its rounds."""
LEAST_ODDS = 3
"""And there must be more than this many of them for each that went better."""
LARGE_DROP = 0.5
"""No promote leaves such a drop of one case unsettled. Past a stored baseline's tries, no smaller one can be shown."""


class Side(StrEnum):
    BASELINE = "baseline"
    CANDIDATE = "candidate"


class Scope(StrEnum):
    CASE = "case"
    FAMILY = "family"
    SUITE = "suite"


SHARES = {Scope.CASE: 0.3, Scope.FAMILY: 0.1, Scope.SUITE: 0.6}
"""Of the first stake. The bets of one scope divide its share equally."""


class Try(NamedTuple):
    side: Side
    case: str
    repeat: int


Verdicts = Callable[[Try], bool | None]
"""None is an error row. Raises KeyError for a try that has not been made."""
VerdictsByCase = Mapping[str, Sequence[bool | None]]


@dataclass(frozen=True)
class Bet:
    scope: Scope
    name: str
    cases: tuple[str, ...]
    weight: float
    worse: int = 0
    better: int = 0
    evidence: float = 0
    """Its part of the total: its e-value times its weight."""


@dataclass(frozen=True)
class DecidingRule:
    families: Mapping[str, str | None]
    """Each case's."""
    repeat: int = 3
    """The rounds that every case gets."""
    max_repeats: int = 40
    false_holds: float = 0.05
    stored: Mapping[str, int] | None = None
    """If the baseline is a stored run: how many tries it has of each case."""
    accepted: frozenset[str] = frozenset()
    """No bet sees these cases. Their stakes are lost, so that no other bet gains by it."""
    goal: Goal | None = None
    """With one, every case gets every round, and only the whole can hold."""
    asks_nothing: bool = False
    """Both sides are stored."""

    @property
    def threshold(self) -> float:
        return 1 / self.false_holds

    @cached_property
    def bets(self) -> list[Bet]:
        seen = [(scope, name, tuple(c for c in cases if c not in self.accepted)) for scope, name, cases in self._groups]
        return [Bet(scope, name, cases, self._weights[scope]) for scope, name, cases in seen if cases]

    @cached_property
    def _groups(self) -> list[tuple[Scope, str, list[str]]]:
        """What is bet on: each case, each family and the suite, less any group that would only repeat another."""
        everything = sorted(self.families)
        members: dict[str, list[str]] = {}
        for case in everything:
            if family := self.families[case]:
                members.setdefault(family, []).append(case)
        groups = [(Scope.CASE, case, [case]) for case in everything]
        groups += [(Scope.FAMILY, name, cases) for name, cases in members.items() if 1 < len(cases) < len(everything)]
        return [*groups, (Scope.SUITE, "", everything)] if len(everything) > 1 else groups

    @cached_property
    def _weights(self) -> dict[Scope, float]:
        sizes = Counter(scope for scope, _, _ in self._groups)
        return {scope: SHARES[scope] / sum(map(SHARES.__getitem__, sizes)) / size for scope, size in sizes.items()}

    def has_baseline(self, case: str, repeat: int) -> bool:
        return self.stored is None or repeat <= self.stored[case]

    def tries(self, case: str, repeat: int) -> list[Try]:
        sides = list(Side) if self.has_baseline(case, repeat) else [Side.CANDIDATE]
        return [Try(side, case, repeat) for side in sides]

    def case_evidence(self, counts: Counts) -> float:
        if self.stored is None:
            return self._weights[Scope.CASE] * paired_evidence(counts.worse, counts.better, CASE_STAKES)
        return self._weights[Scope.CASE] * unpaired_evidence(counts)

    def looks_worse(self, case: str, counts: Counts) -> bool:
        if case in self.accepted:
            return False
        return _leans_worse(counts) if self.has_baseline(case, counts.new_tries + 1) else counts.drop >= LARGE_DROP

    def goes_on(self, case: str, counts: Counts) -> bool:
        """Whether the case gets another round. Only its own verdicts have a say, which `play` relies on."""
        if counts.new_tries < self.repeat:
            return True
        if counts.new_tries >= self.max_repeats or not self.looks_worse(case, counts):
            return False
        if self.has_baseline(case, counts.new_tries + 1):
            return True
        if_all_fail = replace(counts, new_tries=self.max_repeats)
        return self.case_evidence(if_all_fail) >= self.threshold


def _leans_worse(counts: Counts) -> bool:
    leads = counts.worse - counts.better >= LEAST_LEAD * counts.old_tries
    return leads and counts.worse > LEAST_ODDS * counts.better


@dataclass(frozen=True)
class Standing:
    """Where the rule stands after the last round for which it has every row."""

    rule: DecidingRule
    rounds: int
    counts: Mapping[str, Counts]
    unknown: Mapping[str, int] = field(default_factory=dict)
    """For each case with an error: the rounds whose verdicts that leaves unknown."""
    whole: Whole = field(default_factory=Whole)
    wanted: Sequence[Try] = ()
    """The tries to make next."""

    @cached_property
    def bets(self) -> list[Bet]:
        return [self._settled(bet) for bet in self.rule.bets]

    @cached_property
    def evidence(self) -> float:
        """The evidence of all the bets together. Where errors hide verdicts, the least that it could be."""
        return sum(bet.evidence for bet in self.bets)

    @property
    def is_worse(self) -> bool:
        """Whether the candidate is worse somewhere, beyond chance."""
        return self.rounds >= self.rule.repeat and self.evidence >= self.rule.threshold

    @property
    def meets_goal(self) -> bool | None:
        goal = self.rule.goal
        return goal.is_met(self.whole) if goal and self.rounds >= self.rule.repeat else None

    @property
    def holds(self) -> bool:
        return self.meets_goal is False if self.rule.goal else self.is_worse

    @property
    def is_settled(self) -> bool:
        """Whether no further verdict could change the answer."""
        return self.holds or bool(self.meets_goal)

    @property
    def lacks_verdicts(self) -> bool:
        return not self.is_settled and bool(self.wanted or self.unknown)

    @property
    def baseline_passes(self) -> bool:
        return any(counts.old_passed for counts in self.counts.values())

    @property
    def unsettled_drops(self) -> list[str]:
        """The cases in which a drop shows, and for which the tries ran out before it was proved or cleared."""
        large = [case for case in self.suspects if self.counts[case].drop >= LARGE_DROP]
        starved = [
            case
            for case, counts in self.counts.items()
            if case not in self.rule.accepted and not self.rule.has_baseline(case, counts.new_tries + 1)
        ]
        leaning = [case for case in starved if _leans_worse(self.counts[case])] if self.evidence >= 1 else []
        return list(dict.fromkeys([*large, *leaning]))

    @property
    def promotes(self) -> bool:
        """Whether the verdicts allow a promote. The gate has other lines."""
        if self.rule.goal:
            return bool(self.meets_goal) and self.baseline_passes
        return self.baseline_passes and not (self.holds or self.lacks_verdicts or self.unsettled_drops)

    @property
    def suspects(self) -> list[str]:
        """The cases that look worse, the worst first."""
        cases = [case for case, counts in self.counts.items() if self.rule.looks_worse(case, counts)]
        return sorted(cases, key=lambda case: -self.rule.case_evidence(self.counts[case]))

    def _settled(self, bet: Bet) -> Bet:
        worse = sum(self.counts[case].worse for case in bet.cases)
        better = sum(self.counts[case].better for case in bet.cases)
        unknown = sum(self.unknown.get(case, 0) for case in bet.cases)
        if bet.scope is not Scope.CASE:
            evidence = bet.weight * paired_evidence(worse, better + unknown, GROUP_STAKES)
        elif unknown:
            evidence = 0
        else:
            evidence = self.rule.case_evidence(self.counts[bet.name])
        return Bet(bet.scope, bet.name, bet.cases, bet.weight, worse, better, evidence)


def play(rule: DecidingRule, verdicts: Verdicts) -> Standing:
    """Plays round after round, until the evidence holds, no case goes on, or a try has yet to be made.

    A pair that an error hides is taken to have gone the candidate's way, as is each later pair that its case might
    have had. So a hold in spite of errors is one that no verdict in their place could have undone.
    """
    cases = sorted(rule.families)
    standing = Standing(rule, 0, dict.fromkeys(cases, Counts()))
    rounds = range(1, rule.repeat + 1)
    while cases:
        tries = [one for repeat in rounds for case in cases for one in rule.tries(case, repeat)]
        found, wanted = _look_up(tries, verdicts)
        if wanted:
            return replace(standing, wanted=wanted)
        for repeat in rounds:
            standing = _after(standing, cases, repeat, found)
        cases = [] if standing.is_settled else _going_on(standing, cases)
        rounds = range(standing.rounds + 1, standing.rounds + 2)
    return standing


def tally(rule: DecidingRule, old: VerdictsByCase, new: VerdictsByCase) -> Standing:
    """The standing on two sides' stored verdicts, as far as they pair up. The rule asks for none, and sees them all."""
    standing = Standing(rule, 0, dict.fromkeys(sorted(rule.families), Counts()))
    pairs = {case: min(len(old[case]), len(new[case])) for case in standing.counts}
    for repeat in range(1, max(pairs.values(), default=0) + 1):
        cases = [case for case in pairs if repeat <= pairs[case]]
        sides = {Side.BASELINE: old, Side.CANDIDATE: new}
        found = {Try(side, case, repeat): its[case][repeat - 1] for side, its in sides.items() for case in cases}
        standing = _after(standing, cases, repeat, found)
    return standing


def _going_on(standing: Standing, cases: list[str]) -> list[str]:
    rule = standing.rule
    if not rule.goal:
        return [case for case in cases if case not in standing.unknown and rule.goes_on(case, standing.counts[case])]
    can_pair = all(standing.counts[case].old_tries and rule.has_baseline(case, standing.rounds + 1) for case in cases)
    may_show_a_gain = rule.goal.bar == 0 and standing.whole.better > 0
    can_show = standing.baseline_passes or may_show_a_gain
    return cases if can_pair and can_show and standing.rounds < rule.max_repeats else []


def _look_up(tries: Sequence[Try], verdicts: Verdicts) -> tuple[dict[Try, bool | None], list[Try]]:
    found, wanted = {}, []
    for one in tries:
        try:
            found[one] = verdicts(one)
        except KeyError:
            wanted.append(one)
    return found, wanted


def _after(
    standing: Standing,
    cases: Sequence[str],
    repeat: int,
    found: Mapping[Try, bool | None],
) -> Standing:
    """The standing after a round of these cases. Only a round that every case gets regardless counts for the whole."""
    rule, counts, unknown = standing.rule, dict(standing.counts), Counter(standing.unknown)
    unknown.update(unknown.keys() - set(cases))
    pairs = Counter[tuple[bool | None, bool | None]]()
    for case in cases:
        old, new = found.get(Try(Side.BASELINE, case, repeat)), found[Try(Side.CANDIDATE, case, repeat)]
        is_paired = rule.has_baseline(case, repeat)
        pairs[old, new] += is_paired
        if new is None or (is_paired and old is None):
            unknown[case] += 1
        else:
            counts[case] = counts[case].after(old, new)
    whole = standing.whole
    if pairs.total() == len(counts) and (rule.goal or repeat <= rule.repeat or rule.asks_nothing):
        hidden = sum(count for verdicts, count in pairs.items() if None in verdicts)
        worse, better = whole.worse + pairs[True, False], whole.better + pairs[False, True]
        whole = Whole(whole.pairs + len(counts), worse, better, whole.unknown + hidden)
    return Standing(rule, repeat, counts, unknown, whole)
