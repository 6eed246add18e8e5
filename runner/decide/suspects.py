"""Which cases a decision is about: those that a hold rests on, and those that looked worse."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from enum import StrEnum

from runner.decide.bets import GROUP_STAKES, paired_evidence
from runner.decide.rule import Bet, Scope, Standing
from runner.reports.comparison import Pair
from runner.reports.grid import Cell
from runner.results.read import Run
from runner.results.row import Row

_LEAST_SHARE = 0.1
"""A hold names each bet that has this share of the evidence, or enough to hold alone."""
_TELLING = 5
"""A group is named only if, without its worst part, its e-value still reaches this."""


class SuspectStatus(StrEnum):
    WORSE = "worse"
    """Beyond chance, alone or with others."""
    UNSETTLED = "unsettled"
    """It still looked worse when the tries ended."""
    ACCEPTED = "accepted"
    CLEARED = "cleared"
    """It had extra repeats, and no longer looks worse."""


@dataclass(frozen=True)
class Suspect:
    tries: Pair
    """With the extra repeats."""
    status: SuspectStatus
    evidence: float
    """Of its own bet."""


def followed_up(standing: Standing, baseline: Run, candidate: Run) -> list[Suspect]:
    """The cases that the rule of `scar decide` went on with, or would have."""
    rule, worse = standing.rule, standing.suspects
    repeated = [case for case, counts in standing.counts.items() if counts.new_tries > rule.repeat and not rule.goal]
    sides, pairs = (_by_case(baseline), _by_case(candidate)), []
    for case in dict.fromkeys([*worse, *sorted(rule.accepted & sides[0].keys() & sides[1].keys()), *repeated]):
        rounds = max(rule.repeat, standing.counts[case].new_tries + standing.unknown.get(case, 0))
        pairs.append(Pair(case, *(Cell.of(rows[case][:rounds]) for rows in sides)))
    return as_suspects(pairs, standing, cleared={*repeated} - {*worse})


def as_suspects(
    pairs: Sequence[Pair], standing: Standing, *, cleared: Container[str] = (), at_face_value: bool = False
) -> list[Suspect]:
    blamed = {case for bet in grounds(standing) for case in bet.cases}
    evidence = {bet.name: bet.evidence for bet in standing.bets if bet.scope is Scope.CASE}

    def status(case: str) -> SuspectStatus:
        if case in standing.rule.accepted:
            return SuspectStatus.ACCEPTED
        if case in cleared:
            return SuspectStatus.CLEARED
        return SuspectStatus.WORSE if at_face_value or case in blamed else SuspectStatus.UNSETTLED

    return [Suspect(pair, status(pair.case), evidence.get(pair.case, 0)) for pair in pairs]


def grounds(standing: Standing) -> list[Bet]:
    """The bets that show the candidate to be worse, the strongest first."""
    if not standing.is_worse:
        return []
    bets = sorted(standing.bets, key=lambda bet: -bet.evidence)
    enough = min(_LEAST_SHARE * standing.evidence, standing.rule.threshold)
    strong = [bet for bet in bets if bet.evidence >= enough] or bets[:1]
    return list(dict.fromkeys(_narrowest(bet, standing) for bet in strong))


def _narrowest(group: Bet, standing: Standing) -> Bet:
    """The narrowest bet that explains the group's. One bad case raises its family's bet and the suite's too."""
    members = set(group.cases)
    for scope in (Scope.CASE, Scope.FAMILY):
        parts = [bet for bet in standing.bets if bet.scope is scope and members > set(bet.cases)]
        if worst := max(parts, key=lambda bet: bet.worse - bet.better, default=None):
            of_the_rest = paired_evidence(group.worse - worst.worse, group.better - worst.better, GROUP_STAKES)
            if of_the_rest < _TELLING:
                return _narrowest(worst, standing)
    return group


def _by_case(run: Run) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {}
    for row in sorted(run.rows, key=lambda row: row.repeat):
        rows.setdefault(row.case, []).append(row)
    return rows
