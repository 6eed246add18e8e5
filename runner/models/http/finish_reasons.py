"""What a finish reason says of a reply. Gateways pass on each other's words, so one table serves all three APIs."""

from enum import Enum, auto


class FinishReason(Enum):
    WHOLE = auto()
    CUT_OFF = auto()
    REFUSED = auto()
    BOTCHED_CALL = auto()
    """The model made a tool call that the server could not parse."""
    ABORTED = auto()
    """The server gave up, so the text is not the model's whole answer."""
    UNKNOWN = auto()
    """The text may be whole or not."""


NORMAL_ENDS = (
    *("stop", "completed", "complete", "finished", "finish", "done", "normal", "end", "end_turn", "endturn"),
    *("eos", "eos_token", "eot", "end_of_text", "endoftext", "end_of_turn", "end_of_sequence"),
    *("stop_sequence", "stop_sequences", "stop_word", "stop_token"),
    *("tool_calls", "tool_call", "tool_use", "function_call"),
)
"""These must match in full: `stopped_by_operator` is no normal end."""

OTHER_ENDS = {
    FinishReason.CUT_OFF: (
        *("length", "max_", "model_length", "model_context_window_exceeded", "context_length", "token_limit"),
        *("error_limit", "repetition", "incomplete", "reasoning_deadline_exceeded"),
    ),
    FinishReason.REFUSED: (
        *("content_filter", "refusal", "safety", "recitation", "prohibited_content", "blocklist", "spii"),
        *("sensitive", "guardrail_intervened", "error_toxic", "model_armor"),
    ),
    FinishReason.BOTCHED_CALL: ("function_call_filter", "malformed_function", "malformed_tool", "unexpected_tool_call"),
    FinishReason.ABORTED: (
        *("error", "abort", "insufficient_system_resource", "network_error", "timeout", "time_limit", "pause_turn"),
        *("failed", "cancel", "queued", "in_progress", "steered", "schema_enforcement_failed"),
    ),
}
"""By how they start, since Gemini adds a detail. The first that fits decides."""


def meaning(finish: str) -> FinishReason:
    """What a finish reason means. A plain reply may have none, and is whole. A stream without one never gets here."""
    word = finish.strip().lower().replace("-", "_").removeprefix("finish_reason_")
    if not word or word in NORMAL_ENDS:
        return FinishReason.WHOLE
    for reason, starts in OTHER_ENDS.items():
        if word.startswith(starts):
            return reason
    return FinishReason.UNKNOWN
