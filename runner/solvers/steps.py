"""An agent's model calls: each is stored on arrival, and counted against the limits that the host keeps."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from runner.errors import ModelFault, UnfairReply
from runner.failures import Reason
from runner.models.model import Reply, Tool
from runner.models.usage import total_cost
from runner.patch import answer_of
from runner.results.trajectory import AgentStart, Event, ModelTurn, Trajectory, TrajectoryFile
from runner.solvers.sent import Sent
from runner.solvers.slips import MOST_IN_A_ROW, VOID, Slip, slip_in
from runner.solvers.solver import Task
from runner.solvers.stored_turns import RequestText, StoredTurns

_LAST_WORDS_CHARS = 1000
_NO_TOOL_CALLS = (
    "the model's server leaves tool calls in the reply's text; "
    "turn tool calls on there, or run the model without an agent"
)


@dataclass(frozen=True)
class AgentLimits:
    steps: int
    seconds: float
    cost: float | None = None


class Steps:
    def __init__(self, task: Task, file: TrajectoryFile, limits: AgentLimits, sent: Sent) -> None:
        self._task, self._file, self._limits, self._sent = task, file, limits, sent
        self.agent_version: str | None = None
        """As the agent's own requests name it."""
        self._stored = StoredTurns(file.events())
        self.trajectory = Trajectory()
        self.slip: Slip | None = None
        """In the last turn."""
        self._slips_in_a_row = 0
        self._must_finish = False
        self._clock_zero = time.monotonic()

    @property
    def replies(self) -> list[Reply]:
        return [step.turn.reply for step in self.trajectory.steps]

    @property
    def advice(self) -> str | None:
        """What to tell the model of its last turn, if that was a slip and there is still hope."""
        return self.slip.value if self.slip and self._slips_in_a_row < MOST_IN_A_ROW else None

    def begin(self, start: AgentStart, *, can_resume: bool) -> None:
        self.record(start)
        self._must_finish, self._clock_zero = not can_resume, time.monotonic()

    def record(self, event: Event) -> None:
        self._file.append(event)
        self.trajectory.add(event)

    @property
    def seconds_used(self) -> float:
        """The agent's time so far, less waits for room to call the model and for retries, which are not its doing."""
        return time.monotonic() - self._clock_zero

    @property
    def seconds_left(self) -> float:
        return self._limits.seconds - self.seconds_used

    def limit_reached(self) -> Reason | None:
        """What forbids another model call, if anything does."""
        limits = self._limits
        if self.slip is Slip.BOTCHED_CALL and not self.advice:
            return Reason.MALFORMED_CALL
        if len(self.trajectory.steps) >= limits.steps:
            return Reason.STEP_LIMIT
        if self.seconds_left <= 0:
            return Reason.AGENT_TIME_LIMIT
        if limits.cost is not None and sum(reply.cost or 0 for reply in self.replies) >= limits.cost:
            return Reason.COST_LIMIT
        return None

    def take(self, asked: RequestText, tools: Sequence[Tool], ask: Callable[[], ModelTurn]) -> ModelTurn:
        """The stored turn that answers it, or else one model call. Raises ModelFault, and Cancelled."""
        began, turn = time.monotonic(), self._stored.take(asked)
        try:
            if turn:
                self.record(turn)
                self._note(slip_in(turn.reply, tools))
            else:
                turn = self._buy(asked, tools, ask)
        finally:
            self._clock_zero += time.monotonic() - began
        self._sent.note(asked)
        self._clock_zero -= (turn.reply.model_ms or 0) / 1000
        return turn

    def _buy(self, asked: RequestText, tools: Sequence[Tool], ask: Callable[[], ModelTurn]) -> ModelTurn:
        def ask_and_store() -> Reply:
            turn = ask()
            self._task.charge(turn.reply.cost)
            turn = replace(turn, reply=self._checked(turn.reply, tools), is_void=self.slip in VOID)
            self.record(asked.answered_by(turn))
            return turn.reply

        # A try that has left its stored turns behind would do so again, and be paid for again and again.
        self._must_finish |= self._stored.any_left
        reply = self._task.call(ask_and_store, must_finish=self._must_finish)
        if reply.fault:
            raise UnfairReply(reply.fault)
        if self._limits.cost is not None and reply.is_unpriced:
            fix = "give the model prices in scar.toml, or leave the flag out"
            raise ModelFault(f"a reply came with no cost, so --agent-cost cannot be kept; {fix}", fatal=True)
        return self.trajectory.steps[-1].turn

    def _note(self, slip: Slip | None) -> None:
        self.slip, self._slips_in_a_row = slip, self._slips_in_a_row + 1 if slip else 0

    def _checked(self, reply: Reply, tools: Sequence[Tool]) -> Reply:
        """Notes any slip in the reply. A call in the text gets another go only at a server that has read one before."""
        self._note(slip_in(reply, tools))
        if self.slip is Slip.CALL_IN_TEXT and not (self.advice and any(each.calls for each in self.replies)):
            return replace(reply, fault=reply.fault or _NO_TOOL_CALLS)
        return reply

    def summed(self, diff: str) -> Reply:
        """All the steps as one reply, whose text is the diff of what they did."""
        replies = self.replies
        last = replies[-1] if replies else Reply("")
        return Reply(
            diff,
            refusal=None if diff else last.refusal,
            finish_reason=last.finish_reason,
            served_model=next((reply.served_model for reply in reversed(replies) if reply.served_model), None),
            model_ms=_total(reply.model_ms for reply in replies),
            retry_ms=sum(reply.retry_ms for reply in replies),
            retries=sum(reply.retries for reply in replies),
            tokens_in=_total(reply.tokens_in for reply in replies),
            tokens_out=_total(reply.tokens_out for reply in replies),
            tokens_cached=_total(reply.tokens_cached for reply in replies),
            cache_saving=total_cost(reply.cache_saving for reply in replies),
            cost=total_cost(reply.cost for reply in replies),
            settings=last.settings,
            steps=len(replies),
            last_words=_both_ends(answer_of(last.text).strip()),
            trajectory=self._file.name,
            agent_files=self._sent.agent_files,
            request_hash=self._sent.request_hash,
        )


def _total(amounts: Iterable[int | None]) -> int | None:
    """The sum of the amounts that are known. None if no step has one."""
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None


def _both_ends(words: str) -> str:
    """Cuts the middle out of long last words. A claim tends to come first, and an admission last."""
    if len(words) <= _LAST_WORDS_CHARS:
        return words
    gap = "\n…\n"
    each = (_LAST_WORDS_CHARS - len(gap)) // 2
    return words[:each] + gap + words[-each:]
