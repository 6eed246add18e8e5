"""From an HTTP response to a whole reply, or to the reason why it is none. Half a reply is never passed on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from runner import limits
from runner.models.http.connections import Response
from runner.models.http.dialects.dialect import Dialect, PartialReply
from runner.models.http.events import DOCUMENT_BYTES, DONE, read_events, read_up_to, sniff
from runner.models.http.failures import FailureKind, RequestFailure
from runner.models.http.finish_reasons import FinishReason, meaning
from runner.models.http.json_fields import at, parse
from runner.models.http.quirks import read_error
from runner.models.model import BOTCHED_CALL, LOOPED, Reply, ToolUse
from runner.models.usage import Usage, money
from runner.text import lossy_text

_ERROR_BYTES = limits.MIB
_MOST_PARTS = 500_000
_SECONDS_TO_FINISH = 10.0
_SECONDS_TO_CLOSE = 0.2


def read_reply(
    response: Response, dialect: Dialect, cap: int | None, *, with_tools: bool, begun: Callable[[], None]
) -> tuple[Reply, Usage]:
    """Reads the reply and its usage. `begun` is called as a stream shows that the server has read the prompt."""
    answer = PartialReply(parts=[] if with_tools else None)
    try:
        raise_for_status(response)
        streamed, chunks = sniff(response.chunks())
        if streamed:
            _read_stream(chunks, response, dialect, answer, begun)
        else:
            _read_document(chunks, response, dialect, answer)
    except RequestFailure as failure:
        # These errors are the model's doing, so they end a reply. What came of it before them is kept.
        if failure.kind is FailureKind.FILTERED:
            answer.finish = "content_filter"
            answer.refusal.add(failure.said)
        elif failure.kind is FailureKind.LOOPED:
            answer.finish, answer.worked = LOOPED, True
        elif failure.kind is FailureKind.BOTCHED_CALL and with_tools:
            answer.finish = BOTCHED_CALL
        else:
            failure.usage = _usage_of(answer, dialect, response)
            raise
    usage = _usage_of(answer, dialect, response)
    ending = meaning(answer.finish)
    # llama.cpp's Responses API says "completed" even when the cap ended the reply. Then only the count tells.
    if answer.finish in ("", "completed") and cap is not None and usage.tokens_out == cap:
        ending = FinishReason.CUT_OFF
    tool_use = None if answer.parts is None else dialect.tool_use(answer.parts)
    answer.worked |= bool(tool_use and tool_use.calls)
    if ending is FinishReason.BOTCHED_CALL:
        answer.finish, answer.worked, tool_use = BOTCHED_CALL, True, tool_use and ToolUse(reasoning=tool_use.reasoning)
    return replace(_reply(answer, ending, usage), tool_use=tool_use), usage


def _usage_of(answer: PartialReply, dialect: Dialect, response: Response) -> Usage:
    usage = dialect.usage(answer.usage)
    if usage.cost is None:
        return replace(usage, cost=money(response.headers.get("x-litellm-response-cost")))
    return usage


def raise_for_status(response: Response) -> None:
    if not 200 <= response.status < 300:
        response.hurry(_SECONDS_TO_FINISH)
        try:
            body = read_up_to(response.chunks(), _ERROR_BYTES)
        except RequestFailure:  # The status still says enough.
            body = bytearray()
        document = parse(body.removeprefix(b"data:"))
        raise read_error(document, response.status, response.headers, lossy_text(body))


def _read_document(chunks: Iterator[bytes], response: Response, dialect: Dialect, answer: PartialReply) -> None:
    body = read_up_to(chunks, DOCUMENT_BYTES)
    if len(body) > DOCUMENT_BYTES:
        raise RequestFailure(FailureKind.OVERSIZED, f"a body of over {limits.size(DOCUMENT_BYTES)}")
    document = parse(body)
    if isinstance(document, dict):
        dialect.read(document, answer)
    _raise_for_error(document[0] if isinstance(document, list) and document else document, answer, response)
    if not answer.recognised:
        raise RequestFailure(FailureKind.GARBLED if body else FailureKind.EMPTY, lossy_text(body[:20_000]))


def _read_stream(
    chunks: Iterator[bytes], response: Response, dialect: Dialect, answer: PartialReply, begun: Callable[[], None]
) -> None:
    try:
        # It is read past its last event, for only then can the connection be used again.
        for event in read_events(chunks):
            if answer.ended or not isinstance(event, dict):
                continue
            if event is DONE:
                answer.ended = True
            else:
                dialect.read_event(event, answer)
                _raise_for_error(event, answer, response)
                if dialect.shows_prompt_was_read(event):
                    begun()
            if answer.text.too_long:
                return
            if answer.parts and len(answer.parts) > _MOST_PARTS:
                raise RequestFailure(FailureKind.OVERSIZED, f"over {_MOST_PARTS:,} events")
            if answer.ended or answer.finish:
                response.hurry(_SECONDS_TO_CLOSE if answer.ended else _SECONDS_TO_FINISH)
    except RequestFailure as failure:
        # A connection lost after the finish reason costs only the token counts. The reply is whole, and paid for.
        if not (answer.finish and failure.kind in (FailureKind.BROKEN, FailureKind.LATE)):
            raise
    if not answer.finish:
        raise RequestFailure(FailureKind.UNFINISHED)


def _raise_for_error(document: Any, answer: PartialReply, response: Response) -> None:
    if error := answer.error or at(document, "error"):
        raise read_error({"error": error}, response.status, response.headers)
    if "error" in (at(document, "type"), at(document, "object")):
        raise read_error(document, response.status, response.headers)


def _reply(answer: PartialReply, ending: FinishReason, usage: Usage) -> Reply:
    if ending is FinishReason.ABORTED:
        raise RequestFailure(FailureKind.BROKEN, f'its finish reason is "{answer.finish}"', usage=usage)
    text = str(answer.text)
    refusal = str(answer.refusal).strip() or (answer.finish if ending is FinishReason.REFUSED else None)
    ran_out = ending is FinishReason.CUT_OFF and usage.tokens_out is None
    if not (text.strip() or refusal or answer.worked or usage.tokens_out or ran_out or answer.text.too_long):
        raise RequestFailure(FailureKind.EMPTY, usage=usage)
    return Reply(
        text,
        cut_off=ending is FinishReason.CUT_OFF or answer.text.too_long,
        refusal=refusal,
        finish_reason=answer.finish or None,
        served_model=answer.model or None,
        tokens_in=usage.tokens_in,
        tokens_out=usage.tokens_out,
        tokens_cached=usage.cached,
    )
