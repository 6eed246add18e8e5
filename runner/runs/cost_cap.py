"""--max-cost: no try starts that the money left is unlikely to cover."""

import contextlib
import statistics
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from runner.errors import Cancelled
from runner.results.row import Row
from runner.runs.options import RunOptions
from runner.runs.schedule import Schedule
from runner.text import counted

_TICK_SECONDS = 0.05
_ROUNDING = 1e-9


@dataclass(eq=False)
class Bill:
    """What one try has cost so far."""

    model: str
    in_agent: bool
    earlier: float = 0
    """On its stored steps."""
    spent: float = 0
    """By this command."""
    whole: float | None = None
    """Once it has ended, with the steps that an earlier command paid for."""


class Budget:
    def __init__(self, options: RunOptions, standing: Iterable[Row], schedule: Schedule) -> None:
        self._options, self._schedule = options, schedule
        self._spent = 0.0
        self._open: list[Bill] = []
        self._costs: defaultdict[tuple[str, bool], list[float]] = defaultdict(list)
        """Of the tries that have ended, by model and by whether that was in an agent."""
        for row in standing:
            if row.passed is not None and row.own_cost is not None:
                self._costs[row.model, bool(row.agent)].append(row.own_cost)
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def covering(self, bill: Bill) -> Iterator[None]:
        """Waits while tries that are under way may yet leave enough. Raises Cancelled once none can."""
        with self._changed:
            while not self._admits(bill):
                self._changed.wait(_TICK_SECONDS)
            self._open.append(bill)
        try:
            yield
        finally:
            with self._changed:
                self._open.remove(bill)
                if bill.whole is not None:
                    self._costs[bill.model, bill.in_agent].append(bill.whole)
                self._changed.notify_all()

    def spend(self, bill: Bill, cost: float) -> None:
        with self._changed:
            bill.spent += cost
            self._spent += cost

    def require_some_left(self) -> None:
        most = self._options.max_cost
        if most is not None and self._spent >= most - _ROUNDING:
            raise self._stop(f"the replies so far cost {self._spent:.4g} USD, which reaches --max-cost {most:g}")

    def _admits(self, bill: Bill) -> bool:
        most, likely = self._options.max_cost, self._likely(bill)
        if most is None:
            return True
        if self._schedule.stop.is_set():
            raise Cancelled
        self.require_some_left()
        agents = [each for each in self._open if each.in_agent]
        if bill.in_agent and len(agents) >= self._options.jobs:
            return False
        if bill.in_agent and likely is None:  # One goes alone, to find out.
            return all(each.model != bill.model for each in agents) and self._left(most) > 0
        if (likely or 0) <= self._left(most) + _ROUNDING:
            return True
        if self._open:
            return False
        cause = f"a try of {bill.model} costs about {likely:.4g} USD"
        raise self._stop(f"{cause}, and --max-cost {most:g} leaves {most - self._spent:.4g}")

    def _left(self, most: float) -> float:
        """How much of the cap is likely to be left once the tries under way have ended."""
        return most - self._spent - sum(max(0, (self._likely(each) or 0) - each.spent) for each in self._open)

    def _likely(self, bill: Bill) -> float | None:
        costs = self._costs[bill.model, bill.in_agent]
        return max(0, statistics.fmean(costs) - bill.earlier) if costs else None

    def _stop(self, why: str) -> Cancelled:
        self._schedule.start_no_more(why)
        return Cancelled(why)


def how_far_over(options: RunOptions) -> str:
    """What to say before agents work under a cap."""
    each = f"{options.max_steps} model calls (--agent-cost limits that in USD)"
    if options.agent_cost is not None:
        each = f"{options.agent_cost:g} USD and one reply"
    over = f"so it can go over by {counted(options.jobs, 'attempt')} at most, each of up to {each}"
    return f"--max-cost {options.max_cost:g} lets an agent finish where it cannot be resumed, {over}"
