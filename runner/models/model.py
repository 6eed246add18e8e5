"""The model seam: a request goes in, a reply comes out."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

BOTCHED_CALL = "malformed_tool_call"
"""Our finish reason for a tool call that the server could not parse."""
LOOPED = "repetition"
"""And for a model that the server stopped because it kept repeating itself."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    """A JSON Schema."""


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: str
    """As the model wrote them, which may not be JSON."""

    def to_chat(self) -> dict[str, Any]:
        """The call as an entry of a message's `tool_calls`."""
        return {"id": self.id, "type": "function", "function": {"name": self.name, "arguments": self.arguments}}


@dataclass(frozen=True)
class ToolUse:
    """What a reply holds besides its text, when the request offered tools."""

    calls: tuple[ToolCall, ...] = ()
    reasoning: str = ""
    """For people to read."""
    native: tuple[Mapping[str, Any], ...] = ()
    """The whole turn in its API's own form, signed reasoning included, which the next request must hand back."""


@dataclass(frozen=True)
class Request:
    case: str
    messages: tuple[Mapping[str, Any], ...]
    """Chat messages, each with a `role` and a `content`."""
    repeat: int = 1
    turn: int = 0
    """0 for the first try, and one more for each try after feedback."""
    stop: threading.Event = field(default_factory=threading.Event, compare=False, repr=False)
    """Set when the run is stopping. Start nothing that costs money after that, but finish what is under way."""
    tools: tuple[Tool, ...] = ()
    """For an agent. Its messages then hold `tool_calls` and `tool` results, as in OpenAI's chat API."""
    reused: bool = True
    """Whether the prompt may be sent again, by a repeat or a further try, and so is worth a provider's cache."""
    earlier_tokens_in: int | None = None
    """The server's count for an earlier request, all of whose messages this one holds."""


@dataclass(frozen=True)
class Reply:
    text: str
    """The answer as it came, less any separate reasoning fields."""
    cut_off: bool = False
    """The token limit ended it."""
    refusal: str | None = None
    """Why, if a refusal field or a content filter stood in the way."""
    finish_reason: str | None = None
    served_model: str | None = None
    model_ms: int | None = None
    """The answering request alone."""
    retry_ms: int = 0
    """Failed requests, and the waits after them."""
    retries: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The sampling settings that the answering request carried, and any that were `dropped`."""
    fault: str | None = None
    """Set when the reply was paid for but cannot be judged fairly, as when the server cut the prompt short."""
    tool_use: ToolUse | None = None
    tokens_cached: int | None = None
    """Those of `tokens_in` that came from the provider's prompt cache."""
    cache_saving: float | None = None
    """What the cache took off the cost, by the user's prices. Below zero for a request that wrote to it."""

    agent: str | None = None
    """Set in the reply that sums up an agent's steps. Its text is the diff of what they did."""
    steps: int | None = None
    agent_ms: int | None = None
    agent_limit: str | None = None
    last_words: str | None = None
    trajectory: str | None = None
    left_out: tuple[str, ...] = ()
    """What the agent left that no diff can hold."""
    agent_files: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    request_hash: str | None = None

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return self.tool_use.calls if self.tool_use else ()

    @property
    def is_unpriced(self) -> bool:
        """Whether it lacks a cost that it should have. A reply that came as an error has no counts to price."""
        return self.cost is None and self.refusal is None and self.finish_reason not in (BOTCHED_CALL, LOOPED)


class Model(Protocol):
    """Anything that answers requests. `ask` is called from several threads at once."""

    @property
    def name(self) -> str:
        """What rows call it."""

    def ask(self, request: Request) -> Reply:
        """Answers a request. Raises ModelFault if no reply can be had, and Cancelled if `request.stop` ends it."""
