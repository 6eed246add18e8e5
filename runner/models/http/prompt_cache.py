"""Paying for a long prompt once: marking it for Anthropic's cache, and sending its repeats after it has been read."""

import contextlib
import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterator

from runner.errors import Cancelled
from runner.models.http.dialects.dialect import Conversation, Json
from runner.models.model import Request
from runner.models.usage import Usage

MARK = "cache_control"

_FEWEST_CHARACTERS = 4096
"""About 1,024 tokens, below which providers cache nothing."""
_LONGEST_HOLD = 20.0
_TICK_SECONDS = 0.05
_MOST_MISSES = 3


def is_worth_caching(request: Request) -> bool:
    """Whether the prompt is long enough and will be sent again. Writing to a cache can cost a quarter more than not."""
    will_be_reused = request.reused or bool(request.tools)
    return will_be_reused and len(json.dumps(request.messages, default=str)) >= _FEWEST_CHARACTERS


def with_marks(messages: list[Json]) -> list[Json]:
    """Marks the end of the first prompt, which repeats share, and the end of all, where the next step goes on."""
    if f'"{MARK}": {{' in json.dumps(messages):
        return messages  # The case has marks of its own, and a request may hold only four.
    ends = {len(_first_prompt(messages)) - 1, len(messages) - 1}
    return [_marked(message) if index in ends else message for index, message in enumerate(messages)]


def _first_prompt(messages: Conversation) -> Conversation:
    roles = [message.get("role") for message in messages]
    return messages[: roles.index("assistant")] if "assistant" in roles else messages


def _marked(message: Json) -> Json:
    content = message.get("content")
    if isinstance(content, str) and content.strip():
        content = [{"type": "text", "text": content}]
    if not (isinstance(content, list) and content and isinstance(content[-1], dict)):
        return message
    return {**message, "content": [*content[:-1], {**content[-1], MARK: {"type": "ephemeral"}}]}


class GateTurn:
    def __init__(self) -> None:
        self.begun = threading.Event()
        """To be set when the reply begins."""
        self.should_hit = False
        """The same prompt had been read before this request went."""


class RepeatGate:
    """Holds back a prompt's repeats until its first reply has begun: only then is the prompt in the cache.

    They are held only at an endpoint that is known to have a cache, or whose token counts show one.
    """

    def __init__(self, *, has_cache: bool) -> None:
        self._has_cache = has_cache
        self._ever_hit = False
        self._misses = 0
        self._begun: dict[bytes, threading.Event] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def turn(self, request: Request, stopping: Callable[[], bool], *, hold: bool) -> Iterator[GateTurn]:
        """Waits until the request may go. However the first request for a prompt ends, that frees the others."""
        turn = GateTurn()
        is_first_prompt = len(_first_prompt(request.messages)) == len(request.messages)
        if hold and is_first_prompt and is_worth_caching(request):
            digest = hashlib.sha256(json.dumps(request.messages, default=str).encode()).digest()
            first = self._begun.setdefault(digest, turn.begun)
            if first is not turn.begun:
                turn.should_hit = self._wait_for(first, stopping)
        try:
            yield turn
        finally:
            turn.begun.set()

    def learn(self, turn: GateTurn, usage: Usage) -> None:
        if usage.tokens_in is None:
            return
        with self._lock:
            self._ever_hit |= bool(usage.cached)
            self._misses += turn.should_hit and not usage.cached
            counts_cached_tokens = usage.cached is not None or usage.cache_write is not None
            self._has_cache = self._ever_hit or (counts_cached_tokens and self._misses < _MOST_MISSES)

    def _wait_for(self, first: threading.Event, stopping: Callable[[], bool]) -> bool:
        deadline = time.monotonic() + _LONGEST_HOLD
        while self._has_cache and time.monotonic() < deadline and not first.wait(_TICK_SECONDS):
            if stopping():
                raise Cancelled
        return first.is_set()
