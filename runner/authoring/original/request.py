"""Reads what was asked for: a ticket, or what a person typed in a transcript of Claude Code or Codex."""

import contextlib
import datetime
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.text import read_text, shown

_ADDED_BY_THE_AGENT = re.compile(
    r"<(system-reminder|ide_\w+|command-(?:name|message)|local-command-\w+|bash-\w+|task-notification"
    r"|user-prompt-submit-hook|environment_context|user_instructions|turn_aborted)>.*?</\1>"
    r"|</?command-args>|\[Request interrupted by user[^\]]*\]|\A# AGENTS\.md instructions.*"
    r"|\A# Context from my IDE setup:.*?## My request for Codex:|If you need specific details from before exiting.*",
    re.S,
)
_LOOKS_LIKE_RECORDS = re.compile(r'\[?\s*\{\s*"|.*\}\r?\n\{"')
"""JSON from the start, or after a first line that was cut, as by `tail -c`."""
_NOT_TYPED = ("isMeta", "isSidechain", "isCompactSummary")


@dataclass(frozen=True)
class Request:
    messages: tuple["Message", ...]
    is_transcript: bool

    def until(self, seconds: float | None) -> str:
        """The text, less what was typed after this time, which may tell of the mistake. All, if none was before."""
        earlier = [message for message in self.messages if seconds is None or message.seconds <= seconds]
        return "\n\n".join(message.text for message in earlier or self.messages)

    def began_after(self, seconds: float) -> bool:
        return all(message.seconds > seconds for message in self.messages)


@dataclass(frozen=True)
class Message:
    text: str
    seconds: float = 0


def read_request(path: Path) -> Request:
    """Raises InputError if it holds no request, or is data in a form that is not known."""
    text = read_text(path).strip()
    if not text:
        raise InputError(f"{shown(path)}: it is empty; put in it what was asked for")
    if path.suffix.lower() not in (".json", ".jsonl") and not _LOOKS_LIKE_RECORDS.match(text):
        return Request((Message(text),), is_transcript=False)
    records = list(_records(text))
    # Codex has each message twice: as it was typed, and among what the model is sent.
    messages = [*_typed(records, _of_claude_code), *_typed(records, _of_codex)] or [*_typed(records, _sent_by_codex)]
    if not messages:
        raise InputError(
            f"{shown(path)}: this is no transcript of Claude Code or Codex in which a person typed anything; "
            "paste the text of the request into a file of its own, and give that"
        )
    return Request(tuple(messages), is_transcript=True)


def _records(text: str) -> Iterator[dict[str, object]]:
    """Passes over a line that is no record, as the last is while the agent still runs."""
    for line in text.split("\n"):
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(record := json.loads(line), dict):
                yield record


def _typed(records: list[dict[str, object]], content_of: Callable[[dict[str, object]], object]) -> Iterator[Message]:
    for record in records:
        parts = (_ADDED_BY_THE_AGENT.sub("", part).strip() for part in _texts(content_of(record)))
        if text := "\n\n".join(filter(None, parts)):
            yield Message(text, _seconds(record.get("timestamp")))


def _of_claude_code(record: dict[str, object]) -> object:
    match record:
        case {"type": "user", "message": {"content": content}} if not any(map(record.get, _NOT_TYPED)):
            return content
    return None


def _of_codex(record: dict[str, object]) -> object:
    match record:
        case {"type": "event_msg", "payload": {"type": "user_message", "message": message}}:
            return message
    return None


def _sent_by_codex(record: dict[str, object]) -> object:
    match record:
        case {"type": "response_item", "payload": {"role": "user", "content": content}}:
            return content
    return None


def _texts(content: object) -> Iterator[str]:
    """Leaves out images, and the results of tools."""
    for block in content if isinstance(content, list) else [content]:
        match block:
            case str(text) | {"type": "text" | "input_text", "text": str(text)}:
                yield text


def _seconds(timestamp: object) -> float:
    try:
        return datetime.datetime.fromisoformat(str(timestamp)).timestamp()
    except ValueError:
        return 0
