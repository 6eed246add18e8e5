"""Gets each try's reply from its model: makes the calls, stores what comes, and counts every cost."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from runner.errors import Cancelled, Fault, ModelFault, StorageError
from runner.models.model import Reply
from runner.models.resolve import is_free
from runner.results.journal import Journal, StoredReply
from runner.results.row import Key, Row
from runner.results.trajectory import TrajectoryFile, trajectory_name
from runner.runs import preflight
from runner.runs.attempt import Attempt
from runner.runs.cost_cap import Bill, Budget
from runner.runs.options import RunOptions
from runner.runs.schedule import Schedule
from runner.sandbox.sandbox import Sandbox
from runner.solvers.choose import solver_for, uses_agent
from runner.solvers.solver import Task
from runner.solvers.steps import AgentLimits


@dataclass(frozen=True)
class Buyer:
    folder: Path
    """That of the results file."""
    options: RunOptions
    sandbox: Sandbox | None
    journal: Journal
    schedule: Schedule
    cap: Budget
    asking: Callable[[int], None]
    """Is told the number of calls under way."""
    reuses_prompts: bool
    paid: defaultdict[Key, float] = field(default_factory=lambda: defaultdict(float))
    """By this command."""

    def solve(self, attempt: Attempt, failed: tuple[Row, ...]) -> Reply:
        model, case, turn, options = attempt.model, attempt.case, len(failed), self.options
        bill = Bill(model.name, uses_agent(model, case), earlier=self._on_steps(attempt, failed))

        def store(reply: Reply) -> None:
            if not bill.in_agent:
                self._count(attempt, bill, reply.cost)
            self.journal.store(StoredReply(attempt.key, turn, case.input_hash, reply), paid=not is_free(model))

        def trajectory(question: object) -> TrajectoryFile:
            name = trajectory_name(self.journal.run, attempt.key, turn, case.input_hash, question)
            return TrajectoryFile(self.folder, name, self.journal)

        call, charge = partial(self._call, attempt, bill), partial(self._charge, attempt, bill)
        stop, reused = self.schedule.stop, self.reuses_prompts
        task = Task(case, attempt.repeat, failed, self.sandbox, stop, call, store, trajectory, charge, reused)
        limits = AgentLimits(options.max_steps, options.agent_timeout, options.agent_cost)
        with self.cap.covering(bill):
            reply = solver_for(model, case, attempt.edit_format, limits).solve(task)
            bill.whole = reply.cost
        return reply

    @staticmethod
    def _on_steps(attempt: Attempt, failed: tuple[Row, ...]) -> float:
        """What earlier commands spent on this try of an agent's."""
        on_failed_tries = sum(row.cost or 0 for row in failed)
        return max(0, attempt.paid - on_failed_tries) if uses_agent(attempt.model, attempt.case) else 0

    def _call(self, attempt: Attempt, bill: Bill, ask: Callable[[], Reply], *, must_finish: bool = False) -> Reply:
        try:
            with self.schedule.call(attempt.model):
                if not must_finish:
                    self.cap.require_some_left()
                self.asking(self.schedule.asking)
                # The verifier's sandbox starts while the model thinks, if this call is the attempt's only one.
                if self.sandbox and not bill.in_agent and (spec := preflight.sandbox_spec(attempt.case)):
                    self.sandbox.expect(spec)
                return self._ask(attempt, bill, ask)
        finally:
            self.asking(self.schedule.asking)

    def _ask(self, attempt: Attempt, bill: Bill, ask: Callable[[], Reply]) -> Reply:
        """Makes a model call. Whatever stops the run does so here, before the next call is let through."""
        try:
            reply = ask()
        except (Fault, StorageError, Cancelled) as error:
            if isinstance(error, ModelFault | Cancelled):
                self._charge(attempt, bill, error.cost)
            if isinstance(error, StorageError) or (isinstance(error, Fault) and error.fatal):
                self.schedule.halt(str(error))
            raise
        if self.options.max_cost is not None and reply.is_unpriced and not is_free(attempt.model):
            why = f"a reply of {attempt.model.name} came with no cost, so --max-cost cannot be kept"
            self.schedule.halt(f"{why}; give the model prices in scar.toml, or leave the flag out")
        return reply

    def _charge(self, attempt: Attempt, bill: Bill, cost: float | None) -> None:
        """Counts and journals a cost that no reply in the journal shows."""
        if cost:
            self._count(attempt, bill, cost)
            self.journal.charge(attempt.key, cost)

    def _count(self, attempt: Attempt, bill: Bill, cost: float | None) -> None:
        self.paid[attempt.key] += cost or 0
        self.cap.spend(bill, cost or 0)
