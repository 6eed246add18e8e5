"""Pass rate beside cost for each pass, and which sides no other beats on both."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from runner.models.usage import Prices
from runner.reports.grid import Column
from runner.reports.stats import ratio_interval
from runner.reports.summary import cost_of, score_of

_FEWEST_SIDES = 3


@dataclass(frozen=True)
class Value:
    model: str
    rate: float
    rate_interval: tuple[float, float]
    cost_per_pass: float | None
    """None for a side that passes nothing."""
    cost_interval: tuple[float, float] | None
    unbeaten: bool = False


def value_of(columns: Sequence[Column], prices: Mapping[str, Prices]) -> list[Value]:
    """On the cases that all sides with costs have tried. Empty with fewer than three such sides."""
    costs = {column.title: _costs_by_case(column, prices.get(column.model)) for column in columns}
    priced = [column for column in columns if costs[column.title]]
    if len(priced) < _FEWEST_SIDES:
        return []
    cases = sorted(set.intersection(*(set(costs[column.title]) for column in priced)))
    values = [_value(column, {case: costs[column.title][case] for case in cases}) for column in priced if cases]
    return [replace(one, unbeaten=bool(one.rate) and not any(_beats(other, one) for other in values)) for one in values]


def _costs_by_case(column: Column, prices: Prices | None) -> dict[str, float]:
    """The mean cost of a judged attempt, where every such attempt has one."""
    means = {}
    for case, cell in column.cells.items():
        costs = [row.own_cost or cost_of(row, prices) for row in cell.rows if row.passed is not None]
        if costs and None not in costs:
            means[case] = sum(cost or 0 for cost in costs) / len(costs)
    return means


def _value(column: Column, costs: Mapping[str, float]) -> Value:
    cells = [column.cells[case] for case in costs]
    score, shares = score_of(cells), [cell.passed / cell.judged for cell in cells]
    per_pass = sum(costs.values()) / sum(shares) if any(shares) else None
    return Value(
        column.title, score.rate or 0, score.interval or (0, 1), per_pass, ratio_interval([*costs.values()], shares)
    )


def _beats(one: Value, other: Value) -> bool:
    own, others = (
        (each.rate, -(math.inf if each.cost_per_pass is None else each.cost_per_pass)) for each in (one, other)
    )
    return own != others and own[0] >= others[0] and own[1] >= others[1]
