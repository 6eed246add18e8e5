"""An agent's attempt and its file of steps, written without running one."""

import json

from runner.models.model import Reply, ToolCall, ToolUse
from runner.results.trajectory import AgentEnd, AgentStart, CallResult, ModelTurn, TrajectoryFile
from tests.support.review import attempt, normalised


def turn(text, *calls, reasoning=""):
    """Each call is a tool's name and its arguments."""
    made = tuple(
        ToolCall(f"c{at}", name, given if isinstance(given, str) else json.dumps(given))
        for at, (name, given) in enumerate(calls)
    )
    return ModelTurn(Reply(text, tokens_in=10, tokens_out=5, cost=0.01, tool_use=ToolUse(made, reasoning)))


USUAL_STEPS = (
    turn("I will look first.", ("bash", {"command": "cat app.py"}), reasoning="Where is it?"),
    CallResult("c0", "return 41 <script>\x1b[2J\x07", 0, 12),
)


def agents_attempt(folder, case="answer", value=43, *, events=USUAL_STEPS, said="The bug is fixed.", log="", **fields):
    """`folder` is that of the results file."""
    name = f"run1.steps/{case}.{value}.{fields.get('repeat', 1)}.jsonl"
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    file = TrajectoryFile(folder, name)
    for event in (AgentStart("shell", "m", "The agent's own prompt."), *events, turn(said), AgentEnd(log=log)):
        file.append(event)
    steps = 1 + sum(isinstance(event, ModelTurn) for event in events)
    usual = {"model": "m+shell", "agent": "shell", "steps": steps, "last_words": said, "trajectory": name}
    spent = {"agent_ms": 9000, "model_ms": 2000, "cost": 0.02, "settings": {"max_steps": 100}}
    return attempt(case, value, **{**usual, **spent, "reply": normalised(value), **fields})
