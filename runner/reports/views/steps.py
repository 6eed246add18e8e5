"""An agent's steps, cut to a size that can be read, for the terminal and the pages. All their text is untrusted."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from runner.display.document import Block, Heading, Paragraph, Verbatim
from runner.display.phrases import amount, duration
from runner.models.model import ToolCall, ToolUse
from runner.results.row import Row
from runner.results.step_files import load_steps
from runner.results.trajectory import AgentStep
from runner.text import counted, one_line, printable

USUAL_CHARS = 60_000
_LONGEST_TEXT = 3200
_SHORTEST_TEXT = 200
_CHARS_A_LINE = 80
_FEWEST_LINES = 4
_COMMAND_KEYS = ("command", "cmd")
_MARGINS = {"reasoning": "~ ", "said": "", "command": "$ ", "call": "> ", "output": "  │ "}


@dataclass(frozen=True)
class Passage:
    kind: str
    """`reasoning`, `said`, `command`, `call` (of a tool that is no shell) or `output`."""
    text: str

    @property
    def lines(self) -> list[str]:
        """The passage's lines, with a margin that says what it is, so that output cannot pose as the model's words."""
        first, *rest = self.text.split("\n")
        margin = _MARGINS[self.kind]
        later_margin = "  " if self.kind in ("command", "call") else margin
        return [margin + first, *(later_margin + line for line in rest)]


@dataclass(frozen=True)
class ShownStep:
    title: str
    facts: str
    passages: tuple[Passage, ...]


@dataclass(frozen=True)
class ShownSteps:
    steps: tuple[ShownStep, ...]
    notes: tuple[str, ...]
    """What is missing, damaged or cut."""

    @property
    def size(self) -> int:
        return sum(len(passage.text) for step in self.steps for passage in step.passages)


def shown_steps(row: Row, folders: Sequence[Path], most_chars: int | None = USUAL_CHARS) -> ShownSteps | None:
    """An agent's steps for display, or None with no agent. All are kept, and the longest texts lose their middles."""
    if not row.agent:
        return None
    trajectory, notes = load_steps(row, folders)
    steps = [_shown(number, step) for number, step in enumerate(trajectory.steps, 1)]
    if not steps and row.last_words:
        steps.append(ShownStep("Last words", "", _passages([("said", row.last_words)])))
    if trajectory.end and trajectory.end.log.strip():
        status = "" if trajectory.end.exit_code is None else f"exit status {trajectory.end.exit_code}"
        steps.append(ShownStep("What the agent printed", status, _passages([("output", trajectory.end.log)])))
    if row.agent_limit:
        notes.append(f"The agent was stopped: {one_line(row.agent_limit)}.")
    fitted = steps if most_chars is None else _fitted(steps, most_chars)
    if fitted != steps:
        notes.append(f"Long texts are cut. `scar show {one_line(row.attempt)} --full` has them whole.")
    return ShownSteps(tuple(fitted), tuple(notes))


def step_blocks(shown: ShownSteps) -> Iterator[Block]:
    yield from (Paragraph(note, tone="warn") for note in shown.notes)
    for step in shown.steps:
        yield Heading(f"{step.title} ({step.facts})" if step.facts else step.title, level=3)
        yield Verbatim("\n".join(line for passage in step.passages for line in passage.lines))


def arguments_of(call: ToolCall) -> dict[str, Any] | None:
    """The call's arguments, or None unless the model wrote a JSON object."""
    try:
        return msgspec.json.decode(call.arguments, type=dict)
    except (ValueError, RecursionError):
        return None


def _shown(number: int, step: AgentStep) -> ShownStep:
    passages = _passages(_texts_of(step)) or (Passage("said", "(an empty reply)"),)
    return ShownStep(f"Step {number}", ", ".join(_facts_of(step)), passages)


def _texts_of(step: AgentStep) -> list[tuple[str, str]]:
    """What the model thought, said and called, each with its kind. A call's output follows it."""
    reply = step.turn.reply
    tool_use = reply.tool_use or ToolUse()
    texts = [("reasoning", tool_use.reasoning), ("said", reply.text), ("said", reply.refusal or "")]
    results = list(step.results)
    for call in tool_use.calls:
        texts.append(_call(call))
        if answer := next((result for result in results if result.call_id == call.id), None):
            texts.append(("output", answer.output))
            results.remove(answer)
    return texts + [("output", result.output) for result in results]


def _facts_of(step: AgentStep) -> Iterator[str]:
    reply = step.turn.reply
    if reply.model_ms is not None:
        yield f"model {duration(reply.model_ms)}"
    if command_ms := [result.ms for result in step.results if result.ms is not None]:
        yield f"commands {duration(sum(command_ms))}"
    if reply.cost is not None:
        yield f"cost {amount(reply.cost)}"
    if reply.cut_off:
        yield "cut off by the token limit"


def _call(call: ToolCall) -> tuple[str, str]:
    arguments = arguments_of(call)
    if arguments is None:
        return "call", f"{call.name} {call.arguments}"
    command = next((arguments[key] for key in _COMMAND_KEYS if key in arguments), None)
    if isinstance(command, list):
        return "command", shlex.join(map(str, command))
    # An editing tool also has a `command`, such as "view", which means nothing without its path.
    if isinstance(command, str) and "path" not in arguments:
        return "command", command
    return "call", "\n".join([call.name, *(f"{name}: {value}" for name, value in arguments.items())])


def _passages(texts: Sequence[tuple[str, str]]) -> tuple[Passage, ...]:
    return tuple(Passage(kind, printable(text).strip("\n")) for kind, text in texts if text.strip())


def _fitted(steps: Sequence[ShownStep], most_chars: int) -> list[ShownStep]:
    lengths = [len(passage.text) for step in steps for passage in step.passages]
    longest = _LONGEST_TEXT
    while longest > _SHORTEST_TEXT and sum(min(length, longest) for length in lengths) > most_chars:
        longest //= 2
    fitted = []
    for step in steps:
        most = _LONGEST_TEXT if step is steps[-1] else longest
        passages = tuple(replace(passage, text=_without_middle(passage.text, most)) for passage in step.passages)
        fitted.append(replace(step, passages=passages))
    return fitted


def _without_middle(text: str, most: int) -> str:
    """Cuts the middle out of a long text. Output tends to say what it is at the start, and how it went at the end."""
    lines = text.split("\n")
    most_lines = max(_FEWEST_LINES, most // _CHARS_A_LINE)
    if len(text) <= most and len(lines) <= most_lines + 1:
        return text
    start = "\n".join(lines[: most_lines // 2])[: most // 2]
    end = "\n".join(lines[-(most_lines // 2) :])[-(most // 2) :]
    return f"{start}\n… {counted(len(text) - len(start) - len(end), 'character')} left out …\n{end}"
