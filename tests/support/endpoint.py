"""A real model endpoint on loopback, which speaks all three APIs and misbehaves on request.

with Endpoint("the reply") as endpoint: ...                       # always this text
with Endpoint([Step(status=503, body="busy"), "the reply"]): ...  # a step a request; the last one repeats
with Endpoint(lambda request: request.text.upper()): ...          # a step made from the request
"""

import atexit
import contextlib
import itertools
import json
import socket
import socketserver
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Step:
    """One answer. A plain string stands for `Step(text)`, and a dict for `Step(**dict)`."""

    content: Any = None
    """The reply, in the API of the path that was called; streamed if the request asks for that."""
    finish: str | None = "stop"
    message: Mapping[str, Any] = field(default_factory=dict)
    """More fields of a chat message, such as `refusal`."""
    usage: Any = field(default_factory=lambda: {"prompt_tokens": 400, "completion_tokens": 60})
    bash: Any = ()
    """A command, or several, to call the tool `bash` with. A dict stands for a call's `name` and raw `arguments`."""
    thinking: str = ""
    """Signed reasoning, in the API's own form."""
    stream: bool | None = None
    """Stream, or do not, whatever the request asks for."""

    body: Any = None
    """Sent in place of a reply: text or bytes as they are, a dict or a list as JSON."""
    chunks: Iterable[str | bytes] | None = None
    """Sent in place of a reply, piece by piece, as an event stream unless `headers` say otherwise."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    raw: Iterable[bytes] | None = None
    """Written to the socket piece by piece, with no status line or headers of ours."""

    delay: float = 0
    """Seconds before the answer."""
    until: threading.Event | None = None
    """Hold the answer until this is set."""
    pause: float = 0
    """Seconds between pieces."""
    hangup: bool = False
    """Close the connection: at once, or after `chunks` if there are any."""


class Seen(dict):
    """A request's JSON body, with `method`, `path`, `headers` (by lower-case name) and `time` (monotonic)."""

    def __init__(self, method, path, headers, body):
        super().__init__(json.loads(body) if body else {})
        self.method, self.path, self.headers, self.time = method, path, headers, time.monotonic()

    @property
    def text(self):
        """The text of all its messages."""
        return "\n".join(str(message.get("content")) for message in self.get("messages") or self.get("input") or [])


def events(*items):
    """Server-sent events, one for each dict or string."""
    return [f"data: {item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)}\n\n" for item in items]


def closed_url():
    """A URL that refuses connections. Its port stays ours, so that no other server can turn up there."""
    held = socket.socket()
    held.bind(("127.0.0.1", 0))
    atexit.register(held.close)
    return f"http://127.0.0.1:{held.getsockname()[1]}/v1"


class Endpoint:
    """`requests` holds the POSTs, `gets` all others, and `peak` the most POSTs that waited for an answer at once.

    A GET lists `models`, unless `get` gives a step for it. `tls` is a server's SSLContext.
    """

    def __init__(self, answer, *, models=("test-model",), get=None, tls=None):
        self.answer = answer
        self.requests, self.gets = [], []
        self.peak = self.connections = self._waiting = 0
        self._get = get or Step(body={"object": "list", "data": [{"id": name} for name in models]})
        self._tls = tls
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._sockets, self._errors = set(), []
        self._server = _Server(("127.0.0.1", 0), lambda connection, *_: self._serve(connection))
        self.port = self._server.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, kind, *_):
        self._closing.set()
        self._server.shutdown()
        self._server.server_close()
        for connection in list(self._sockets):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._errors and kind is None:
            raise self._errors[0]

    def wait_for(self, count, timeout=60):
        """Block until `count` requests have come."""
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.requests) >= count, timeout), f"{len(self.requests)} came"

    def _serve(self, connection):
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if self._tls:
                connection = self._tls.wrap_socket(connection, server_side=True)
            with self._changed:
                self.connections += 1
                self._sockets.add(connection)
            with connection, connection.makefile("rb") as incoming:
                while (request := _read(incoming)) is not None and self._send(connection, request, self._step(request)):
                    pass
        except OSError:
            pass  # Tests kill clients in mid-request.
        except Exception as error:
            self._errors.append(error)
        finally:
            self._sockets.discard(connection)

    def _step(self, request):
        if request.method != "POST":
            self.gets.append(request)
            return self._held(self._get, request)
        with self._changed:
            answer = self.answer
            if isinstance(answer, list):
                answer = answer[min(len(self.requests), len(answer) - 1)]
            self.requests.append(request)
            self._waiting += 1
            self.peak = max(self.peak, self._waiting)
            self._changed.notify_all()
        try:
            return self._held(answer, request)
        finally:
            with self._changed:
                self._waiting -= 1

    def _held(self, answer, request):
        step = answer(request) if callable(answer) else answer
        step = Step(step) if isinstance(step, str) else Step(**step) if isinstance(step, dict) else step
        if step.delay:
            self._closing.wait(step.delay)
        while step.until and not step.until.wait(0.02) and not self._closing.is_set():
            pass
        return step

    def _send(self, connection, request, step):
        """False when the connection is to be closed."""
        if step.raw is not None:
            self._trickle(connection, step.raw, step.pause)
            return False
        body, chunks = step.body, step.chunks
        if step.hangup and chunks is None:
            return False
        if body is None and chunks is None and step.status == 200:
            api = _APIS.get(request.path.partition("?")[0].rpartition("/")[2], _chat)
            body, stream = api(step, request.get("model"))
            if request.get("stream") if step.stream is None else step.stream:
                chunks = events(*stream)
                if api is _messages:  # Anthropic's clients go by the events' names.
                    chunks = [f"event: {item['type']}\n{data}" for item, data in zip(stream, chunks, strict=True)]
                chunks = chunks if step.pause else ["".join(chunks)]
        if chunks is None:
            data = _bytes(json.dumps(body) if isinstance(body, dict | list) else body or "")
            connection.sendall(_head(step, "application/json", f"Content-Length: {len(data)}") + data)
            return True
        connection.sendall(_head(step, "text/event-stream", "Transfer-Encoding: chunked"))
        self._trickle(connection, (b"%x\r\n%b\r\n" % (len(data), data) for data in map(_bytes, chunks)), step.pause)
        if not step.hangup:
            connection.sendall(b"0\r\n\r\n")
        return not step.hangup

    def _trickle(self, connection, pieces, pause):
        for piece in pieces:
            connection.sendall(piece)
            if self._closing.wait(pause):
                return


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 512


def _read(incoming):
    if not (line := incoming.readline()).endswith(b"\n"):
        return None
    method, path, _ = line.decode().split()
    headers = {}
    while line := incoming.readline().strip():
        name, _, value = line.decode("latin-1").partition(":")
        headers[name.lower()] = value.strip()
    length = int(headers.get("content-length") or 0)
    body = incoming.read(length)
    return Seen(method, path, headers, body) if len(body) == length else None


def _bytes(data):
    return data if isinstance(data, bytes) else data.encode()


def _head(step, content_type, framing):
    fields = "".join(f"{name}: {value}\r\n" for name, value in {"Content-Type": content_type, **step.headers}.items())
    return f"HTTP/1.1 {step.status} Status\r\n{fields}{framing}\r\n\r\n".encode()


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]] if isinstance(text, str) else [text]


def _calls(step):
    """Each call's id, name and arguments."""
    for call in [step.bash] if isinstance(step.bash, str | dict) else step.bash:
        call = call if isinstance(call, dict) else {"arguments": json.dumps({"command": call})}
        yield f"call_{next(_CALL_NUMBERS)}", call.get("name", "bash"), call["arguments"]


def _chat(step, model):
    calls = list(_calls(step))
    finish = "tool_calls" if calls and step.finish == "stop" else step.finish
    message = {"role": "assistant", "content": step.content, **step.message}
    deltas = [{"role": "assistant", **step.message}, *({"content": half} for half in _halves(step.content))]
    if step.thinking:
        message["reasoning_content"] = step.thinking
        deltas[1:1] = [{"reasoning_content": half} for half in _halves(step.thinking)]
    for index, (id_, name, arguments) in enumerate(calls):
        call = {"id": id_, "type": "function", "function": {"name": name, "arguments": arguments}}
        message.setdefault("tool_calls", []).append(call)
        deltas.append({"tool_calls": [{**call, "index": index, "function": {"name": name, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": half}}]} for half in _halves(arguments)]
    usage = step.usage
    if isinstance(usage, dict) and all(type(usage.get(name)) is int for name in ("prompt_tokens", "completion_tokens")):
        usage = {"total_tokens": usage["prompt_tokens"] + usage["completion_tokens"], **usage}
    head = {"id": "chatcmpl-1", "object": "chat.completion", "created": 0, "model": model}
    whole = {**head, "choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}
    chunk = {**head, "object": "chat.completion.chunk"}
    return whole, [
        *({**chunk, "choices": [{"index": 0, "delta": delta}]} for delta in deltas),
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": finish}]},
        {**chunk, "choices": [], "usage": usage},
        "[DONE]",
    ]


def _cache_counts(step):
    return {"cached_tokens": 0, "cache_write_tokens": 0, **step.usage.get("prompt_tokens_details", {})}


def _messages_usage(step):
    cache = _cache_counts(step)
    return {
        "input_tokens": step.usage["prompt_tokens"] - sum(cache.values()),
        "cache_read_input_tokens": cache["cached_tokens"],
        "cache_creation_input_tokens": cache["cache_write_tokens"],
        "output_tokens": step.usage["completion_tokens"],
    }


def _responses_usage(step):
    return {
        "input_tokens": step.usage["prompt_tokens"],
        "input_tokens_details": _cache_counts(step),
        "output_tokens": step.usage["completion_tokens"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": step.usage["prompt_tokens"] + step.usage["completion_tokens"],
    }


def _blocks(step):
    """Each block of a message: whole, as a stream starts it, and the deltas that fill it."""
    if step.thinking:
        whole = {"type": "thinking", "thinking": step.thinking, "signature": "signed"}
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(step.thinking)]
        yield (
            whole,
            {**whole, "thinking": "", "signature": ""},
            [*deltas, {"type": "signature_delta", "signature": "signed"}],
        )
    if step.content is not None or not step.bash:
        deltas = [{"type": "text_delta", "text": half} for half in _halves(step.content)]
        yield {"type": "text", "text": step.content}, {"type": "text", "text": ""}, deltas
    for id_, name, arguments in _calls(step):
        start = {"type": "tool_use", "id": id_, "name": name, "input": {}}
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]
        yield {**start, "input": json.loads(arguments) if arguments.endswith("}") else {}}, start, deltas


def _messages(step, model):
    reason = {"stop": "tool_use" if step.bash else "end_turn", "length": "max_tokens"}.get(step.finish, step.finish)
    usage = _messages_usage(step)
    start = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": []}
    start["usage"] = {**usage, "output_tokens": 1}
    blocks = list(_blocks(step))
    whole = {**start, "content": [block for block, _, _ in blocks], "stop_reason": reason, "usage": usage}
    stream = [{"type": "message_start", "message": start}]
    for index, (_, block, deltas) in enumerate(blocks):
        stream.append({"type": "content_block_start", "index": index, "content_block": block})
        stream += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        stream.append({"type": "content_block_stop", "index": index})
    output = {"output_tokens": step.usage["completion_tokens"]}
    end = {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": output}
    return whole, [*stream, end, {"type": "message_stop"}]


def _responses(step, model):
    status = "completed" if step.finish == "stop" else "incomplete"
    items = []
    if step.thinking:
        summary = [{"type": "summary_text", "text": step.thinking}]
        items.append({"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": "signed"})
    if step.content is not None or not step.bash:
        content = [{"type": "output_text", "text": step.content, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "status": status, "content": content})
    for id_, name, arguments in _calls(step):
        items.append({"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": arguments})
    reason = "max_output_tokens" if step.finish == "length" else step.finish
    start = {"id": "resp_1", "object": "response", "created_at": 0, "model": model, "status": "in_progress"}
    start |= {"output": [], "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = {
        **start,
        "status": status,
        "incomplete_details": {"reason": reason} if status == "incomplete" else None,
        "output": items,
        "usage": _responses_usage(step),
    }
    place = {"item_id": "msg_1", "output_index": int(bool(step.thinking)), "content_index": 0, "logprobs": []}
    stream = [
        {"type": "response.created", "response": start},
        *({"type": "response.output_text.delta", "delta": half, **place} for half in _halves(step.content)),
        *({"type": "response.output_item.done", "item": item, "output_index": at} for at, item in enumerate(items)),
        {"type": f"response.{status}", "response": whole},
    ]
    return whole, [{**event, "sequence_number": number} for number, event in enumerate(stream)]


_CALL_NUMBERS = itertools.count(1)
_APIS = {"messages": _messages, "responses": _responses}
