"""An attempt in Harbor's Agent Trajectory Interchange Format. Its readers refuse keys that it does not define."""

import datetime
from collections.abc import Iterator, Sequence
from typing import Any

from runner import __version__
from runner.cases.prompt import Messages
from runner.models.model import Reply, ToolCall, ToolUse
from runner.models.usage import plain_text
from runner.reports.views.steps import arguments_of
from runner.results.claims import false_claim
from runner.results.row import Row
from runner.results.trajectory import AgentStep, ModelTurn, Trajectory

Json = dict[str, Any]

_SOURCES = {"system": "system", "developer": "system", "assistant": "agent"}
_VERDICT = ("case", "case_hash", "repeat", "passed", "failure_mode", "reason", "error", "agent_limit", "patch")


def atif_of(row: Row, messages: Messages | None, trajectory: Trajectory, notes: Sequence[str]) -> Json:
    """The attempt as an ATIF document. `trajectory` is empty for one reply, and for an agent whose steps are gone."""
    prompt = [
        {"source": _SOURCES.get(message.get("role", ""), "user"), "message": plain_text(message.get("content"))}
        for message in messages or [{"content": ""}]
    ]
    steps = [*prompt, *map(_step, trajectory.steps or _steps_in_row(row))]
    totals = {f"total_{name}": value for name, value in _metrics(row).items()}
    return _known(
        schema_version="ATIF-v1.8",
        session_id=row.attempt,
        agent=_agent(row),
        steps=[{"step_id": number, **step} for number, step in enumerate(steps, 1)],
        notes=" ".join(notes) or None,
        final_metrics={**totals, "total_steps": len(steps)},
        extra={"run": row.run, **{name: getattr(row, name) for name in _VERDICT}, "false_claim": false_claim(row)},
    )


def _agent(row: Row) -> Json:
    is_ours = row.agent in (None, "shell")
    return {
        "name": row.agent or "scar",
        "version": __version__ if is_ours else "unknown",
        "model_name": row.model.removesuffix(f"+{row.agent}") if row.agent else row.model,
    }


def _steps_in_row(row: Row) -> Iterator[AgentStep]:
    if row.agent and row.last_words:
        yield AgentStep(ModelTurn(Reply(row.last_words), row.time))
    elif not row.agent and row.reply is not None:
        yield AgentStep(ModelTurn(row.stored_replies()[0], row.time))


def _step(step: AgentStep) -> Json:
    reply = step.turn.reply
    tool_use = reply.tool_use or ToolUse()
    ids = {call.id for call in tool_use.calls}
    results = [
        _known(source_call_id=result.call_id if result.call_id in ids else None, content=result.output)
        for result in step.results
    ]
    return _known(
        timestamp=_timestamp(step.turn.time),
        source="agent",
        model_name=reply.served_model,
        message=reply.text or reply.refusal or "",
        reasoning_content=tool_use.reasoning or None,
        tool_calls=list(map(_call, tool_use.calls)) or None,
        observation={"results": results} if results else None,
        metrics=_metrics(reply) or None,
    )


def _call(call: ToolCall) -> Json:
    arguments = arguments_of(call)
    if arguments is None:
        arguments = {"unparsed": call.arguments}
    return {"tool_call_id": call.id, "function_name": call.name, "arguments": arguments}


def _metrics(spent: Reply | Row) -> Json:
    return _known(
        prompt_tokens=spent.tokens_in,
        completion_tokens=spent.tokens_out,
        cached_tokens=spent.tokens_cached,
        cost_usd=spent.cost,
    )


def _timestamp(time: str) -> str | None:
    try:
        return datetime.datetime.fromisoformat(time).isoformat()
    except ValueError:
        return None


def _known(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value is not None}
