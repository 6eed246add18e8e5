"""`shell`, the built-in agent: a loop on the host, with one tool that runs a command in the sandbox."""

import json
import posixpath
from collections.abc import Iterator, Mapping
from typing import Any

from runner.errors import WindowFull
from runner.failures import Reason
from runner.limits import COMMAND_OUTPUT_BYTES, KIB, size
from runner.models.model import Reply, Request, Tool, ToolCall
from runner.results.trajectory import AgentEnd, AgentStart, AgentStep, CallResult, ModelTurn
from runner.sandbox.session import Session
from runner.solvers.agent import Agent, Assignment
from runner.solvers.slips import Slip
from runner.solvers.stored_turns import RequestText
from runner.text import decode, lossy_bytes, lossy_text, one_line, without_colour
from runner.tree import Tree

SYSTEM = """\
You are a software engineer with a shell. Use the `bash` tool to read the code, change it and test it.
Each command starts afresh in /case/starter, with no input, and is stopped after {timeout:g} seconds. \
Of output over {most} you are shown the start and the end.
When the work is done, say so and call no tool."""

BASH = Tool(
    "bash",
    "Runs a bash command in the project's folder, and gives its output and exit status.",
    {
        "type": "object",
        "properties": {"command": {"type": "string", "description": "The command to run."}},
        "required": ["command"],
    },
)

_LONGEST_COMMAND = 120 * KIB
"""Linux takes no longer argument."""
_INSTRUCTIONS = "AGENTS.md"
_LONGEST_INSTRUCTIONS = 32 * KIB
_CUT_OFF = "Your reply was cut off at the token limit, so nothing in it was run. Go on, in smaller steps."


class ShellAgent(Agent):
    def work(self, assignment: Assignment, session: Session) -> AgentEnd:
        steps = assignment.steps
        system = SYSTEM.format(timeout=assignment.case.timeout, most=size(COMMAND_OUTPUT_BYTES))
        if instructions := _instructions_in(assignment.starter):
            system += f"\n\nThe project's {_INSTRUCTIONS} says:\n\n{instructions}"
        start = AgentStart(self.model.agent.name, self.model.model.name, assignment.prompt, system)
        steps.begin(start, can_resume=True)
        while not (limit := steps.limit_reached()):
            try:
                reply = self._next_reply(assignment, start)
            except WindowFull as full:
                if not steps.replies:
                    raise
                return AgentEnd(Reason.CONTEXT_LIMIT, log=str(full))
            if reply.refusal is not None:
                break
            if reply.calls:
                _answer(reply, assignment, session)
            elif advice := _CUT_OFF if reply.cut_off else steps.advice:
                steps.record(CallResult(None, advice))
            elif steps.slip is not Slip.BOTCHED_CALL:
                break
        return AgentEnd(limit)

    def _next_reply(self, assignment: Assignment, start: AgentStart) -> Reply:
        task, steps = assignment.task, assignment.steps
        messages: tuple[Mapping[str, Any], ...] = (
            {"role": "system", "content": start.system},
            {"role": "user", "content": start.prompt},
            *(message for step in steps.trajectory.steps for message in _messages(step)),
        )
        earlier = _earlier_tokens_in(steps.replies)
        request = Request(task.case.name, messages, task.repeat, len(task.failed), task.stop, (BASH,), True, earlier)
        asked = RequestText(json.dumps([{**message, "native": None} for message in messages], ensure_ascii=False))
        return steps.take(asked, request.tools, lambda: ModelTurn(self.model.ask(request))).reply


def _instructions_in(starter: Tree) -> str:
    """The text of AGENTS.md, which is often a link to CLAUDE.md."""
    file = starter.get(_INSTRUCTIONS)
    if file and file.link:
        file = starter.get(posixpath.normpath(lossy_text(file.data)))
    return decode(file.data[:_LONGEST_INSTRUCTIONS], "replace").strip() if file else ""


def _earlier_tokens_in(replies: list[Reply]) -> int | None:
    if not replies:
        return None
    # With no call to answer, the next message is a user's, at which templates strip all earlier reasoning.
    return replies[-1].tokens_in if replies[-1].calls else replies[0].tokens_in


def _answer(reply: Reply, assignment: Assignment, session: Session) -> None:
    steps = assignment.steps
    for call in reply.calls:
        seconds = min(assignment.case.timeout, steps.seconds_left)
        if reply.cut_off:
            steps.record(CallResult(call.id, _CUT_OFF))
        elif seconds > 0:
            steps.record(_run(call, session, seconds))


def _run(call: ToolCall, session: Session, seconds: float) -> CallResult:
    try:
        command = _command_in(call)
    except ValueError as error:
        return CallResult(call.id, f"Nothing was run: {error}.")
    result = session.run(command, seconds)
    if result.exit_code is None:
        ending = f"[stopped at the time limit of {seconds:.3g} seconds]"
    else:
        ending = f"[exit status {result.exit_code}]"
    output = without_colour(result.output).replace("\0", "\ufffd").removesuffix("\n")
    return CallResult(call.id, f"{output}\n{ending}" if output else ending, result.exit_code, result.ms)


def _command_in(call: ToolCall) -> str:
    """The command in a `bash` call. Raises ValueError, in words for the model."""
    if call.name != BASH.name:
        raise ValueError(f'there is no tool "{one_line(call.name, 80)}". The only one is "{BASH.name}"')
    try:
        arguments = json.loads(call.arguments, strict=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"the arguments are not valid JSON ({error})") from None
    command = arguments.get("command") if isinstance(arguments, dict) else None
    if not isinstance(command, str) or not command.strip() or "\0" in command:
        raise ValueError('the arguments must be {"command": "..."}, with the command as text')
    if len(lossy_bytes(command)) > _LONGEST_COMMAND:
        raise ValueError(f"a command may have {size(_LONGEST_COMMAND)} at most")
    return command


def _messages(step: AgentStep) -> Iterator[Mapping[str, Any]]:
    reply = step.turn.reply
    turn: dict[str, Any] = {"role": "assistant", "content": reply.text if reply.text.strip() else "(no text)"}
    if reply.tool_use:
        turn["native"] = reply.tool_use.native
    if reply.calls:
        turn["tool_calls"] = [call.to_chat() for call in reply.calls]
    yield turn
    for result in step.results:
        if result.call_id is None:
            yield {"role": "user", "content": result.output}
        else:
            yield {"role": "tool", "tool_call_id": result.call_id, "content": result.output}
