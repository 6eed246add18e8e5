"""The rule's figures as phrases."""

import math
from dataclasses import replace

from runner.decide.findings import Findings
from runner.decide.forecast import power
from runner.decide.rule import Bet, DecidingRule, Scope, Standing
from runner.decide.suspects import grounds
from runner.decide.whole import LEAST_GAIN
from runner.display.phrases import some
from runner.reports.comparison import Pair
from runner.results.read import Run
from runner.text import counted


def figure(evidence: float) -> str:
    """The evidence as text, rounded down so that it never seems to reach a threshold that it does not."""
    if evidence >= 10**6:
        return "over 1,000,000"
    return f"{math.floor(evidence):,}" if evidence >= 100 else f"{math.floor(evidence * 10) / 10:g}"


def against_threshold(standing: Standing) -> str:
    if standing.rule.goal:
        return f"evidence {figure(standing.evidence)} ({standing.rule.threshold:.4g} is beyond chance)"
    return f"evidence {figure(standing.evidence)} (a hold takes {standing.rule.threshold:.4g})"


def tries_of(case: str, standing: Standing) -> str:
    counts = standing.counts[case]
    return f"{case} ({counts.old_passed}/{counts.old_tries} to {counts.new_passed}/{counts.new_tries})"


def counts_of(pair: Pair) -> str:
    return f"{pair.case} ({pair.before.passed}/{pair.before.judged} to {pair.after.passed}/{pair.after.judged})"


def attempts_made(run: Run, standing: Standing) -> str:
    made = f"{counted(len(run.rows), 'attempt')} in {counted(standing.rounds, 'round')}"
    reused, extra = sum(bool(row.reused_from) for row in run.rows), len(run.rows) - len(run.regular)
    made += f"; {reused:,} were the baseline's stored tries" if reused else ""
    return f"{made}; {extra:,} were extra, and are in no rate" if extra else made


def points(value: float, sign: str = "") -> str:
    return f"{value:{sign}.{0 if abs(value) >= 0.95 else 1}f}" if round(value, 1) else "0"


def change_of(it: Findings) -> str:
    least, most = map(points, it.interval)
    return f"{points(it.change, '+')} points (95% interval {least} to {most})"


def goal_on_the_whole(it: Findings) -> str:
    if it.terms.better:
        met, missed = "better", f"any gain is under {100 * LEAST_GAIN:g} points"
    else:
        met, missed = f"no more than {it.terms.margin:g} points worse", "worse"
    words = {True: met, False: missed, None: f"not yet shown to be {met}"}[it.standing.meets_goal]
    return f"{words} on the whole: {change_of(it)}"


def where_worse(standing: Standing) -> str:
    bets = grounds(standing)
    where = some(finding(bet, standing) for bet in bets if bet.scope is Scope.CASE)
    groups = [finding(bet, standing) for bet in bets if bet.scope is not Scope.CASE]
    words = "worse on " + " and on ".join(filter(None, (where, *groups[:5])))
    members = {case for bet in bets for case in bet.cases}
    if not where and (worst := [tries_of(case, standing) for case in standing.suspects if case in members]):
        words += f", most of all on {some(worst, 3)}"
    chance = f"a model that is no worse gets this far on at most {standing.rule.false_holds * 100:g}% of days"
    return f"{words}: {against_threshold(standing)}; {chance}"


def progress_line(standing: Standing) -> str:
    if standing.rule.goal:
        least, most = (points(100 * end) for end in standing.whole.interval)
        return f"round {standing.rounds}: the change on the whole is between {least} and {most} points"
    suspects = some((tries_of(case, standing) for case in standing.suspects), 3)
    return f"round {standing.rounds}: {against_threshold(standing)}; looking worse: {suspects or 'no case'}"


def finding(bet: Bet, standing: Standing) -> str:
    if bet.scope is Scope.CASE:
        return tries_of(bet.name, standing)
    where = f"the family {bet.name}" if bet.scope is Scope.FAMILY else "the suite as a whole"
    return f"{where} (only the baseline passed in {counted(bet.worse, 'pair')}, only the candidate in {bet.better:,})"


def what_it_can_see(rule: DecidingRule) -> str:
    chances = power(rule)
    words = (
        f"a case that went from always to never would be caught {_how_often(chances['never'])}, "
        f"one that went to half the time {_how_often(chances['half the time'])}, "
        f"and one that went to four times in five {_how_often(chances['four times in five'])}"
    )
    if rule.stored is None:
        return words
    fresh = power(replace(rule, stored=None))
    tries = counted(min(rule.stored.values()), "try", "tries")
    return (
        f"the baseline is a stored run with as few as {tries} of a case, so it sees less: {words}; with the baseline "
        f"asked afresh, the first two would be {_how_often(fresh['never'])} and {_how_often(fresh['half the time'])}"
    )


def _how_often(chance: float) -> str:
    if chance >= 0.99:
        return "at least 99 times in 100"
    if chance < 0.1:
        return "perhaps not at all"
    return f"at least {counted(math.floor(chance * 10 + 1e-9), 'time')} in 10"
