"""Turns that neither act nor end the work. The model is told of each, and goes on."""

import re
from collections.abc import Iterable
from enum import Enum

from runner.models.http.json_fields import at
from runner.models.model import BOTCHED_CALL, Reply, Tool
from runner.patch import answer_of

MOST_IN_A_ROW = 4
_MARK = r"""\\?["']|[>({\[<]|:\d|\n\s*[<`{]"""
"""What follows a tool's name in a template, and not in a sentence."""


class Slip(Enum):
    """A way in which a model's turn went wrong. The value is what the model is told."""

    BOTCHED_CALL = "Your tool call could not be parsed, so nothing was run. Make it again, with valid arguments."
    BLANK = "Your reply was empty. Go on with the work, or say that it is done."
    CALL_IN_TEXT = "Your tool call came as text, so nothing was run. Make it again as a call, or say that you are done."


VOID = (Slip.BLANK, Slip.CALL_IN_TEXT)
"""The slips that may well be the server's."""


def slip_in(reply: Reply, tools: Iterable[Tool]) -> Slip | None:
    if reply.finish_reason == BOTCHED_CALL:
        return Slip.BOTCHED_CALL
    if reply.calls or reply.cut_off or reply.refusal is not None:
        return None
    if any(_spells_a_call(reply.text.rpartition("</think>")[2], tool) for tool in tools):
        return Slip.CALL_IN_TEXT
    return None if answer_of(reply.text).strip() else Slip.BLANK


def _spells_a_call(text: str, tool: Tool) -> bool:
    """Whether the text spells out a call of the tool. Chat templates differ, but give its name beside a parameter's."""
    parameters = at(dict(tool.parameters), "properties")
    if not (isinstance(parameters, dict) and parameters and tool.name and tool.name in text):
        return False
    name, key = re.escape(tool.name), "|".join(map(re.escape, parameters))
    name_first = rf"""(?<![\w`]){name}(?={_MARK}).{{0,160}}?[{{(<>="']\s*(?:{key})\\?["']?\s*[:=<>]"""
    name_last = rf"""["']name["']\s*:\s*["']{name}["']\s*}}"""
    name_alone = rf"(?:<function=|<invoke name=\"|to=functions\.|<tool_call>|\[TOOL_CALLS\]){name}\b"
    return re.search(f"{name_first}|{name_last}|{name_alone}", text, re.S) is not None
