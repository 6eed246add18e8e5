"""Token counts and what they cost. A count that cannot be true is None, and never reaches a cost."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

_MOST_TOKENS = 50_000_000
_MOST_COST = 10_000

_FIX_FOR_A_CUT = (
    "give it a larger context window (for Ollama, OLLAMA_CONTEXT_LENGTH), or send fewer files with `show` in case.toml"
)
_FEWEST_AFTER_A_CUT = 1020
"""A cut leaves at least half a window, and no window is under 2,048. A lower count is a server that doesn't count."""
_KEPT_BESIDE_HALF_A_WINDOW = 8
_PUNCTUATION = r"!-/:-@\[-`{-~"
_LETTER = rf"[^\s0-9{_PUNCTUATION}]"
_PIECE = re.compile(rf"[{_PUNCTUATION}]*+{_LETTER}++|[0-9]++|[{_PUNCTUATION}]++")


@dataclass(frozen=True)
class Usage:
    tokens_in: int | None = None
    """The whole prompt, whether or not it came from a cache."""
    tokens_out: int | None = None
    """Reasoning included."""
    cached: int | None = None
    cache_write: int | None = None
    cost: float | None = None
    """What the endpoint says that it charged."""


@dataclass(frozen=True)
class Prices:
    """A model's prices per million tokens. Cached tokens cost as much as others unless they have a price."""

    input: float
    output: float
    cached: float | None = None
    cache_write: float | None = None


def count(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _MOST_TOKENS:
        return None
    return int(value) if value == int(value) else None


def money(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        amount = float(value)
    except (ValueError, OverflowError):
        return None
    return amount if 0 <= amount <= _MOST_COST else None


def cost(usage: Usage, prices: Prices | None) -> float | None:
    """What a call cost: by the user's prices where they can be applied, else by the endpoint's word."""
    if prices is None or usage.tokens_in is None or usage.tokens_out is None:
        return usage.cost
    cached, written = usage.cached or 0, usage.cache_write or 0
    if cached + written > usage.tokens_in:
        cached = written = 0
    total = (
        (usage.tokens_in - cached - written) * prices.input
        + cached * (prices.input if prices.cached is None else prices.cached)
        + written * (prices.input if prices.cache_write is None else prices.cache_write)
        + usage.tokens_out * prices.output
    )
    return round(total / 1e6, 10)


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum of the costs that are known. None if none is known."""
    known = [each for each in costs if each is not None]
    return round(sum(known), 10) if known else None


def cache_saving(usage: Usage, prices: Prices | None) -> float | None:
    """The cost that the cache saved. None without a price for cached tokens, and where the cache played no part."""
    if prices is None or prices.cached is None or not (usage.cached or usage.cache_write):
        return None
    with_cache, without = cost(usage, prices), cost(replace(usage, cached=0, cache_write=0), prices)
    return None if with_cache is None or without is None else round(without - with_cache, 10)


def charged(usage: Mapping[str, Any]) -> float | None:
    """What OpenRouter says a call cost. With the user's own key `cost` is only its fee, so the provider's is added."""
    fee = money(usage.get("cost"))
    if usage.get("is_byok") is not True:
        return fee
    details = usage.get("cost_details")
    upstream = money(details.get("upstream_inference_cost")) if isinstance(details, dict) else None
    return None if upstream is None else round((fee or 0) + upstream, 10)


def cut_conversation(earlier_tokens_in: int | None, usage: Usage) -> str | None:
    """Says that the server dropped messages, if it counts fewer tokens than before: a conversation only grows."""
    if not usage.tokens_in or not earlier_tokens_in:
        return None
    if usage.tokens_in + (usage.cached or 0) >= earlier_tokens_in:  # Some gateways leave cached tokens out.
        return None
    return (
        f"the server cut the conversation short: it read {usage.tokens_in:,} tokens, "
        f"though it had read {earlier_tokens_in:,} when there were fewer messages; {_FIX_FOR_A_CUT}"
    )


def cut_prompt(prompt: str, usage: Usage) -> str | None:
    """Why the server cannot have read the whole prompt, if its own count proves that.

    Characters are no guide, since one token may hold dozens of blanks or dashes. But tokenizers split text into
    words, numbers and runs of punctuation before they merge, so a prompt has at least about that many tokens.
    """
    if usage.tokens_in is None or usage.tokens_in < _FEWEST_AFTER_A_CUT:
        return None
    read = usage.tokens_in + (usage.cached or 0)  # Some gateways leave cached tokens out of the total.
    # Servers that have no tokenizer guess: a quarter of the characters, or the number of words.
    if read >= len(prompt) / 4.5 or math.isclose(read, len(prompt.split()), rel_tol=0.02):
        return None
    fewest = _PIECE.subn("", prompt)[1]
    # Ollama leaves half its window and a few tokens. Any other count gets a margin, for tokenizers that merge more.
    if usage.tokens_in - 2 ** int(math.log2(usage.tokens_in)) > _KEPT_BESIDE_HALF_A_WINDOW:
        fewest = fewest * 4 // 5
    if read >= fewest:
        return None
    counts = f"it read {usage.tokens_in:,} tokens of at least {fewest:,}"
    return f"the server cut the prompt short: {counts}; {_FIX_FOR_A_CUT}"


def prompt_text(messages: Sequence[Mapping[str, Any]]) -> str:
    """What the model is sure to be shown. Its own earlier turns are left out, as templates strip their reasoning."""
    return "\n".join(plain_text(message.get("content")) for message in messages if message.get("role") != "assistant")


def plain_text(content: object) -> str:
    """A message's content, or the text parts of it if it is a list. Thinking and images are other kinds of part."""
    if isinstance(content, list):
        parts = (part.get("text") if _is_text(part) else part for part in content)
        return "".join(part for part in parts if isinstance(part, str))
    return content if isinstance(content, str) else ""


def _is_text(part: object) -> bool:
    return isinstance(part, dict) and part.get("type", "text") in ("text", "output_text", "input_text")
