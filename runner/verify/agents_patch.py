"""What an agent's way of ending adds to the verdict on its patch."""

from dataclasses import replace

from runner.failures import Reason
from runner.models.model import Reply
from runner.patch.answer import declines
from runner.text import one_line
from runner.verdict.rules import with_note
from runner.verdict.verdict import Verdict
from runner.verify.judge import Judgement

_LIMITS = {
    Reason.STEP_LIMIT: "the agent was stopped at its limit of steps",
    Reason.AGENT_TIME_LIMIT: "the agent was stopped at its time limit",
    Reason.COST_LIMIT: "the agent was stopped at its limit of cost",
    Reason.CONTEXT_LIMIT: "the agent's own steps filled the model's context window",
    Reason.MALFORMED_CALL: "the agent ended on tool calls that could not be parsed",
    Reason.TRUNCATED: "the agent ended on a reply that the token limit had cut off",
    Reason.TOO_LARGE: "what the agent left is too large to be read",
}


def with_agents_ending(judgement: Judgement, reply: Reply) -> Judgement:
    """Gives a failure the reason for which the agent ended. A pass stands, however it ended."""
    verdict = judgement.verdict
    if reply.agent is None or verdict.passed:
        return judgement
    if not reply.text and reply.refusal is None:
        words = one_line(reply.last_words or "")
        reason = Reason.DECLINED if declines(words) else Reason.NO_CHANGE
        but = f" but what no patch can hold ({one_line(', '.join(reply.left_out))})" if reply.left_out else ""
        said = f", and said: {words}" if words else ""
        verdict = Verdict(reason, f"the agent changed nothing{but}{said}")
    if reply.agent_limit in _LIMITS:
        limit = Reason(reply.agent_limit)
        verdict = Verdict(limit, with_note(verdict.log, _LIMITS[limit]))
    return replace(judgement, verdict=verdict)
