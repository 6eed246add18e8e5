"""The host's half of inside/relay.py: it reads each request of an agent, and answers it, one at a time."""

import base64
import json
import re
import time
from collections import Counter
from dataclasses import replace
from functools import partial

from runner import limits
from runner.errors import Cancelled, ModelFault, SandboxFault, UnfairReply, WindowFull
from runner.failures import Reason
from runner.models.http.allowed import Forbidden, allowed_body, allowed_headers
from runner.models.http.dialects.dialect import Json
from runner.models.http.json_fields import at, parse, text_at
from runner.models.http.model import HttpModel
from runner.models.http.relayed import (
    Recording,
    RelayedRequest,
    items_in,
    messages_in,
    opening_of,
    results_in,
    since_the_last_turn,
    tools_in,
)
from runner.results.trajectory import AgentEnd, CallResult, ModelTurn
from runner.sandbox.session import CutOutput, Session
from runner.solvers.agent import Assignment
from runner.solvers.slips import Slip
from runner.solvers.stored_turns import RequestText
from runner.text import bytes_of, lossy_bytes, lossy_text

_JSON = "application/json"
_APIS = {"/v1/chat/completions": "chat", "/v1/responses": "responses", "/v1/messages": "messages"}
_HEAD_BYTES = 256 * limits.KIB
_STOP_SECONDS = 30
_SAME_FAULTS = 3
"""Of one request, which the host has already retried each time."""
_FAULTS_IN_A_ROW = 20
"""An agent may give up one feature for each refusal, until the endpoint takes its request."""


class Relay:
    def __init__(self, assignment: Assignment, session: Session, model: HttpModel) -> None:
        self._task, self._steps = assignment.task, assignment.steps
        self._session, self._model = session, model
        self._incoming = bytearray()
        self._answered: Json = {}
        """The last request that was."""
        self._faults = Counter[str]()
        """By request, since then."""
        self._fault: ModelFault | None = None
        self._filled_window = False
        self._refusals: list[str] = []
        self._other_requests = 0

    def serve(self) -> AgentEnd:
        """Answers the agent's requests until it ends or meets a limit. Raises ModelFault if the endpoint stopped it."""
        self._session.send("relay")
        limit = None
        while limit is None:
            report = self._next_report(self._steps.seconds_left)
            if report is None:
                limit = Reason.AGENT_TIME_LIMIT
            elif report == ["request"]:
                limit = self._handle(bytes(self._incoming))
            else:
                break
        if limit:
            report = self._stop()
        if report and report[0] == "done":
            self._session.next_report(lambda _: None, _STOP_SECONDS)  # Until the shell has its stdin back.
        if self._filled_window:
            limit = Reason.CONTEXT_LIMIT
        elif self._fault:
            raise self._fault
        status = report[-1] if report else ""
        log = "\n".join([lossy_text(self._incoming[-limits.COMMAND_OUTPUT_BYTES :]), *self._refusals])
        return AgentEnd(limit, int(status) if status.isdecimal() and len(status) <= 3 else None, log.strip())

    def _next_report(self, seconds: float) -> list[str] | None:
        """Waits for the session's next report. What came before it is then in `_incoming`."""
        self._incoming.clear()
        return self._session.next_report(self._take, seconds)

    def _take(self, data: bytes) -> None:
        self._incoming += data[: max(0, limits.RELAYED_BYTES + _HEAD_BYTES - len(self._incoming))]

    def _stop(self) -> list[str] | None:
        self._session.connection.send(b"#stop\n")
        deadline = time.monotonic() + _STOP_SECONDS
        while (report := self._next_report(deadline - time.monotonic())) == ["request"]:
            if time.monotonic() > deadline:
                return None
        return report

    def _handle(self, request: bytes) -> Reason | None:
        """Answers one request of the agent's. Returns the limit that forbids it, if one does."""
        line, _, content = request.partition(b"\n")
        head = parse(line)
        answer = _Answer(self._session, text_at(head, "id"))
        method, path = text_at(head, "method"), text_at(head, "path").partition("?")[0]
        try:
            if method == "POST" and path in _APIS:
                api = _APIS[path]
                self._steps.agent_version = self._steps.agent_version or _version_in(head)
                body, headers = allowed_body(api, parse(content)), allowed_headers(api, at(head, "headers"))
                return self._converse(self._request(api, body, headers, answer), answer)
            answer.whole(200, self._own_answer(method, path, content))
        except (Forbidden, RecursionError) as refusal:
            self._refusals = [*self._refusals[:4], f"scar: refused {method[:10]} {path[:100]}: {refusal}"]
            answer.error(403, f"scar's relay refused this request: {refusal}")
        self._other_requests += 1
        return Reason.STEP_LIMIT if self._other_requests >= limits.OTHER_RELAYED_REQUESTS else None

    def _own_answer(self, method: str, path: str, content: bytes) -> Json:
        """The relay's own answer to what agents ask besides the model, and would not start without."""
        if (method, path) == ("GET", "/v1/models"):
            return {"object": "list", "data": [{"id": self._model.settings.id, "object": "model", "type": "model"}]}
        if (method, path) == ("POST", "/v1/messages/count_tokens"):
            return {"input_tokens": len(content) // 4}
        raise Forbidden(f"only these paths lead to the model: {', '.join(_APIS)}")

    def _request(self, api: str, body: Json, headers: dict[str, str], answer: "_Answer") -> RelayedRequest:
        task, replies = self._task, self._steps.replies
        return RelayedRequest(
            task.case.name,
            messages_in(body),
            task.repeat,
            len(task.failed),
            task.stop,
            tools_in(body),
            earlier_tokens_in=replies[-1].tokens_in if self._only_grew(body) else None,
            api=api,
            body=body,
            headers=headers,
            recording=Recording(answer.stream),
            natives={each.calls[0].id: each.tool_use.native for each in replies if each.tool_use and each.calls},
        )

    def _only_grew(self, body: Json) -> bool:
        """Whether it is the last request and more, all of which the server must read. Agents also trim and sum up."""
        before, added = items_in(self._answered), since_the_last_turn(body)
        # At a user's message, templates strip all earlier reasoning.
        adds_only_results = added and all(call_id for call_id, _ in results_in(body))
        may_be_trimmed = "context_management" in body or body.get("truncation") == "auto"
        goes_on = bool(before) and items_in(body)[: len(before)] == before
        is_alike = opening_of(body) == opening_of(self._answered)
        return bool(goes_on and is_alike and adds_only_results and not may_be_trimmed)

    def _converse(self, request: RelayedRequest, answer: "_Answer") -> Reason | None:
        """Asks the model and answers the agent, or returns the limit that forbids it.

        The model is told of a slip out of the agent's sight, since most agents would end on one.
        """
        steps = self._steps
        self._record_results(request.body)
        while not (limit := steps.limit_reached()):
            # Agents put a session's id in that field, and the question is the same without it.
            fields = [request.api, request.headers, {**request.body, "prompt_cache_key": None}]
            asked = RequestText(json.dumps(fields, sort_keys=True, ensure_ascii=False))
            try:
                turn = steps.take(asked, request.tools, partial(self._ask, request))
            except ModelFault as fault:
                return self._tell_of(fault, asked, request, answer)
            self._answered, self._fault, self._filled_window = request.body, None, False
            self._faults.clear()
            if steps.advice and not request.recording.passed_on:
                steps.record(CallResult(None, steps.advice))
                request = request.after(turn.reply, steps.advice)
            elif steps.slip is not Slip.BOTCHED_CALL or steps.advice:
                answer.finish(turn)
                break
        return limit

    def _ask(self, request: RelayedRequest) -> ModelTurn:
        reply = self._model.ask(request)
        if reply.tool_use and "api" not in reply.settings:  # Unless the API is another, the response holds the turn.
            reply = replace(reply, tool_use=replace(reply.tool_use, native=()))
        return ModelTurn(reply, response=request.recording.body)

    def _tell_of(
        self, fault: ModelFault, asked: RequestText, request: RelayedRequest, answer: "_Answer"
    ) -> Reason | None:
        """Tells the agent of a fault, which it may get over, as by summing up. Gives up on a fatal or repeated one."""
        body = request.body
        goes_on = since_the_last_turn(body) is not None or opening_of(body) == opening_of(self._answered)
        has_own_steps = bool(self._steps.replies) and goes_on
        self._fault = fault
        self._filled_window = isinstance(fault, WindowFull) and (has_own_steps or self._filled_window)
        self._faults[asked.digest] += 1
        gives_up = self._faults[asked.digest] >= _SAME_FAULTS or self._faults.total() >= _FAULTS_IN_A_ROW
        if gives_up and self._filled_window:
            return Reason.CONTEXT_LIMIT
        if gives_up or fault.fatal or isinstance(fault, UnfairReply):
            raise fault
        answer.error(400, str(fault), "context_length_exceeded" if isinstance(fault, WindowFull) else None)
        return None

    def _record_results(self, body: Json) -> None:
        """Records what came of the model's last turn, which only the next request shows."""
        steps = self._steps.trajectory.steps
        if steps and not steps[-1].results:
            for call_id, text in results_in(body):
                output = CutOutput()
                output.add(lossy_bytes(text))
                self._steps.record(CallResult(call_id, str(output)))


def _version_in(head: object) -> str | None:
    """The first word of its User-Agent that has a version, such as `claude-cli/2.1.358`."""
    found = re.search(r"[\w.-]{1,40}[/ ]\d[\w.-]{0,30}", text_at(head, "headers", "user-agent"))
    return found[0] if found else None


class _Answer:
    """The way back to one request."""

    def __init__(self, session: Session, id_: str) -> None:
        self._connection = session.connection
        self._id = id_ if id_.isdecimal() and len(id_) < 20 else "0"
        self._streamed = 0
        self._lost: Exception | None = None

    def stream(self, data: bytes) -> None:
        """Passes on a piece of a stream. Raises nothing: even with the sandbox gone, the paid reply must be read."""
        try:
            if not self._lost:
                if not self._streamed:
                    self._say("head", "200", "text/event-stream")
                self._data(data)
        except (SandboxFault, Cancelled) as error:
            self._lost = error
        self._streamed += len(data)

    def finish(self, turn: ModelTurn) -> None:
        if self._lost:
            raise self._lost
        if turn.response is None:
            self.error(400, turn.reply.refusal or "the model was stopped")
            return
        response = bytes_of(turn.response)
        if not self._streamed:
            self._say("head", "200", _JSON if response.lstrip().startswith(b"{") else "text/event-stream")
        self._data(response[self._streamed :])
        self._say("end")

    def whole(self, status: int, document: Json) -> None:
        self._say("head", str(status), _JSON)
        self._data(json.dumps(document).encode())
        self._say("end")

    def error(self, status: int, message: str, code: str | None = None) -> None:
        """Answers with an error that both OpenAI's and Anthropic's clients read, or aborts a stream that has begun."""
        if self._streamed:
            self._say("abort")
        else:
            error = {"type": "invalid_request_error", "message": message, "code": code}
            self.whole(status, {"type": "error", "error": error})

    def _data(self, data: bytes) -> None:
        if data:
            self._say("data", base64.b64encode(data).decode())

    def _say(self, word: str, *values: str) -> None:
        self._connection.send(f"#{' '.join([word, self._id, *values])}\n".encode())
