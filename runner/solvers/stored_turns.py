"""The turns that an attempt's earlier tries paid for.

A resumed agent starts again in a fresh sandbox, and a stored turn is given only in answer to the same question. So the
model never builds on an output that this sandbox did not give. Times and random ids make no other question, unless the
turn names one of them.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from runner.results.trajectory import AgentEnd, Event, ModelTurn
from runner.text import lossy_bytes

_VOLATILE = re.compile(r"[0-9a-f]{6,}+(?:-[0-9a-f]{4,}+)*+|\d++(?:(?:[.:T-]\d++)+| ?[mµn]?s\b)|\d{4,}+")


class RequestText:
    """All that a request shows the model."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(lossy_bytes(_VOLATILE.sub("#", self.text))).hexdigest()[:16]

    def answered_by(self, turn: ModelTurn) -> ModelTurn:
        said = " ".join([turn.reply.text, *(call.arguments for call in turn.reply.calls)])
        quotes = {each for each in set(_VOLATILE.findall(self.text)) if each in said}
        quotes |= {each for each in set(_VOLATILE.findall(said)) if each in self.text}  # Such as an id's start.
        return replace(turn, request=self.digest, quotes=tuple(sorted(quotes)))


class StoredTurns:
    def __init__(self, events: Sequence[Event]) -> None:
        """Keeps the stored turns, less those on which the last try came to grief, or no resume could get past them."""
        turns: list[ModelTurn] = []
        for turn in events:
            # Each try records again those that it was given.
            if isinstance(turn, ModelTurn) and not turn.reply.fault and turn not in turns:
                turns.append(turn)
        if events and isinstance(events[-1], AgentEnd) and events[-1].exit_code:
            del turns[-1:]
        while turns and turns[-1].is_void:
            turns.pop()
        self._by_question: defaultdict[str | None, list[ModelTurn]] = defaultdict(list)
        for turn in sorted(turns, key=lambda turn: turn.is_void):
            self._by_question[turn.request].append(turn)

    @property
    def any_left(self) -> bool:
        return any(self._by_question.values())

    def take(self, asked: RequestText) -> ModelTurn | None:
        alike = self._by_question[asked.digest]
        turn = next((turn for turn in alike if all(quote in asked.text for quote in turn.quotes)), None)
        if turn:
            alike.remove(turn)
        return turn
