"""Simulated release days: suites drawn from published per-problem pass rates, and the rule played on them."""

import random
import statistics
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from runner.decide.findings import of_comparison
from runner.decide.gate import decide
from runner.decide.rule import DecidingRule, Side, Standing, Try, play
from runner.decide.terms import Terms
from runner.decide.whole import Goal
from runner.reports.comparison import compare
from runner.reports.context import ReportContext
from runner.reports.thresholds import GateThresholds
from runner.results.read import Run
from runner.results.row import Row

CASES, FAMILIES = 30, 6

MODEL = (530, 50, 33, 18, 23, 11, 15, 14, 20, 34, 307)
"""How many of LiveCodeBench's 1,055 code generation problems GPT-4O-2024-08-06 passed 0, 1, … 10 times in 10.

From src/mocks/performances_generation.json in github.com/LiveCodeBench/livecodebench.github.io, at 83b6481.
"""
AGENT = (14, 12, 10, 4, 10)
"""How many of tau-bench's 50 airline tasks a GPT-4o agent passed 0, 1, … 4 times in 4.

From historical_trajectories/gpt-4o-airline.json in github.com/sierra-research/tau-bench, at 59a200c.
"""

Rates = Mapping[Side, Mapping[str, float]]


@dataclass(frozen=True)
class Scenario:
    name: str
    histogram: tuple[int, ...]
    change: Callable[[int, float], tuple[float, float]]
    """From a case's number and its drawn rate to the baseline's and the candidate's."""
    least_holds: float = 0
    most_holds: float = 1

    def rates(self, chance: random.Random) -> Rates:
        levels = [passes / (len(self.histogram) - 1) for passes in range(len(self.histogram))]
        drawn = chance.choices(levels, self.histogram, k=CASES)
        pairs = {f"case-{number:02}": self.change(number, rate) for number, rate in enumerate(drawn)}
        return {side: {case: pair[at] for case, pair in pairs.items()} for at, side in enumerate(Side)}


SCENARIOS = (
    Scenario("the same model twice", MODEL, lambda _, rate: (rate, rate), most_holds=0.02),
    Scenario("the same agent twice", AGENT, lambda _, rate: (rate, rate), most_holds=0.03),
    Scenario("one case from always to never", MODEL, lambda n, rate: (rate, rate) if n else (1, 0), 0.99),
    Scenario("one case from always to half the time", MODEL, lambda n, rate: (rate, rate) if n else (1, 0.5), 0.8),
    Scenario("every case a fifth weaker", MODEL, lambda _, rate: (rate, 0.8 * rate), 0.9),
    Scenario("one family half as strong", MODEL, lambda n, rate: (rate, rate if n % FAMILIES else rate / 2)),
)


def families_of(rates: Rates) -> dict[str, str | None]:
    return {case: f"family-{n % FAMILIES}" for n, case in enumerate(rates[Side.BASELINE])}


def shifted(points: float) -> Callable[[random.Random], Rates]:
    """An agent, and one that is so much better on the whole: each case loses or gains the same share of what it can."""

    def rates(chance: random.Random) -> Rates:
        old = SCENARIOS[1].rates(chance)[Side.BASELINE]
        room = {case: rate if points < 0 else 1 - rate for case, rate in old.items()}
        share = points / 100 * len(old) / sum(room.values())
        return {Side.BASELINE: old, Side.CANDIDATE: {case: old[case] + share * room[case] for case in old}}

    return rates


def flat(cases: int, old: float, new: float) -> Callable[[random.Random], Rates]:
    names = [f"case-{number:02}" for number in range(cases)]
    return lambda _: {Side.BASELINE: dict.fromkeys(names, old), Side.CANDIDATE: dict.fromkeys(names, new)}


def day(rule: DecidingRule, rates: Rates, chance: random.Random, reused: int = 0) -> tuple[Standing, int]:
    """The decision, and the calls that it took. The baseline has `reused` stored tries, and is asked for more."""
    calls = 0

    def verdict(one: Try) -> bool:
        nonlocal calls
        calls += one.side is Side.CANDIDATE or (rule.stored is None and one.repeat > reused)
        return chance.random() < rates[one.side][one.case]

    return play(rule, verdict), calls


@dataclass(frozen=True)
class Days:
    """Shares of the days, and means."""

    holds: float
    promotes: float
    covered: float
    """The interval held the true change."""
    rounds: float
    calls: float
    """As a multiple of three repeats of both models."""


def simulate(
    rates_of: Callable[[random.Random], Rates], days: int, *, stored: int = 0, reused: int = 0, goal: Goal | None = None
) -> Days:
    chance, figures = random.Random(days), []
    for _ in range(days):
        rates = rates_of(chance)
        cases = families_of(rates)
        tries = dict.fromkeys(cases, stored) if stored else None
        standing, calls = day(DecidingRule(cases, stored=tries, goal=goal), rates, chance, reused)
        change = statistics.fmean(rates[Side.CANDIDATE].values()) - statistics.fmean(rates[Side.BASELINE].values())
        covered = not (standing.whole.is_above(change) or standing.whole.is_below(change))
        figures.append((standing.holds, standing.promotes, covered, standing.rounds, calls / (6 * len(cases))))
    return Days(*map(statistics.fmean, zip(*figures, strict=True)))


def compared(rates: Rates, chance: random.Random) -> str:
    """What `scar compare` says of three tries of each side."""
    families = families_of(rates)

    def run(side: Side) -> Run:
        tries = [(case, repeat, chance.random() < rate) for case, rate in rates[side].items() for repeat in (1, 2, 3)]
        rows = (Row(run=side, model=side, case=c, family=families[c], repeat=n, passed=it) for c, n, it in tries)
        return Run(side, Path(side), tuple(rows))

    comparison, terms = compare(*map(run, Side), ReportContext()), Terms(baseline="old", candidate="new")
    return decide(of_comparison(comparison, terms, GateThresholds())).word


@dataclass(frozen=True)
class Aim:
    """How often something is promoted."""

    name: str
    rates: Callable[[random.Random], Rates]
    least: float = 0
    most: float = 1
    goal: Goal | None = None
    stored: int = 0


AIMS = (
    Aim("--margin 10, an equal agent", shifted(0), least=0.9, goal=Goal.of(10, False)),
    Aim("--margin 10, one 10 points worse", shifted(-10), most=0.05, goal=Goal.of(10, False)),
    Aim("--better, one 10 points better", shifted(10), least=0.9, goal=Goal.of(None, True)),
    Aim("--better, an equal agent", shifted(0), most=0.05, goal=Goal.of(None, True)),
    Aim("three stored tries, 12 cases from 80% to 50%", flat(12, 0.8, 0.5), most=0.15, stored=3),
    Aim("ten stored tries, 12 cases at 80%", flat(12, 0.8, 0.8), least=0.8, stored=10),
    Aim("ten stored tries, the same model", SCENARIOS[0].rates, least=0.8, stored=10),
)
