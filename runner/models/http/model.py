"""A model behind an HTTP endpoint: ask, and try again for as long as that makes sense."""

import base64
import json
import random
import threading
import time
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from runner import __version__
from runner.errors import Cancelled, ModelFault, WindowFull
from runner.models.http.chat_bridge import as_chat
from runner.models.http.connections import Connections
from runner.models.http.dialects import DIALECTS
from runner.models.http.endpoint import PATHS
from runner.models.http.failures import FailureKind, RequestFailure, StopsRun
from runner.models.http.finish_reasons import FinishReason, meaning
from runner.models.http.prompt_cache import GateTurn, RepeatGate
from runner.models.http.relayed import RelayedRequest
from runner.models.http.request_body import ABOUT_ONE_PROMPT, RequestBody
from runner.models.http.response import read_reply
from runner.models.model import Reply, Request
from runner.models.redact import Redactor
from runner.models.settings import HttpSettings
from runner.models.throttle import Throttle
from runner.models.usage import cache_saving, cost, cut_conversation, cut_prompt, prompt_text, total_cost

LONGEST_HINT = 300.0
"""A server that asks for a longer wait, in seconds, is not waited for."""
_LONGEST_BACKOFF = 60.0
_STREAK = 5
"""So many attempts in a row that found the endpoint gone or closed to us stop the run."""
_RETRIES_WHEN_LATE = 1
"""A request that ran into the deadline may well have been billed, and will likely do it again."""
_RETRIES_WHEN_NEVER_REACHED = 2
_CACHING_HOSTS = ("api.openai.com", "openai.azure.com", "api.deepseek.com", "generativelanguage.googleapis.com")
_AWS_HOSTS = ("api.aws", "amazonaws.com")


class HttpModel:
    def __init__(self, settings: HttpSettings, environ: Mapping[str, str]) -> None:
        self.name = settings.name
        self.asked_with = settings.asked_with
        self.identity = (dict(settings.body), settings.endpoint.parts.hostname)
        self.destination = (
            *self.identity,
            settings.endpoint.parts.port,
            settings.endpoint.parts.path,
            settings.asked_with,
        )
        """What else makes it another model than the one that had its name before."""
        self.edit_format = settings.edit_format
        self.takes_relayed_requests = True
        self.priced = settings.prices is not None
        self.connections = Connections(settings.endpoint, environ)
        self.settings = settings
        self._one_key_header = settings.endpoint.is_under(*_AWS_HOSTS)
        proxy_password = urlsplit(self.connections.proxy.url).password if self.connections.proxy else None
        credentials = self.headers.get("authorization", "").partition(" ")[2]
        self.redactor = Redactor([*settings.endpoint.secrets, *settings.secrets, credentials, proxy_password])
        self._bodies: dict[tuple[str | None, bool], RequestBody] = {}
        """What the endpoint has taken, by the kind of request."""
        self._throttle = Throttle(settings.concurrency)
        self._lock = threading.Lock()
        self._reached = self._answered = False
        self._streak = 0
        self._gate = RepeatGate(
            has_cache=self._body_for(Request("", ())).marks_cache or settings.endpoint.is_under(*_CACHING_HOSTS)
        )
        self._unknown_ends: list[Reply] = []
        """The latest replies, for as long as all of them have ended for reasons that we do not know."""

    @property
    def concurrency(self) -> int | None:
        return self._throttle.limit

    @property
    def headers(self) -> dict[str, str]:
        return self._headers_for(self.settings)

    def close(self) -> None:
        self.connections.close()

    def ask(self, request: Request) -> Reply:
        if len(unknown_ends := self._unknown_ends) >= _STREAK:
            raise ModelFault(self._doubt(unknown_ends[-1]), fatal=True)
        # A plain reply gives no sign before its end, which is too long to hold the repeats for.
        is_streamed = "stream" in self._body_for(request).extras
        with self._gate.turn(request, lambda: self._stopping(request), hold=is_streamed) as turn:
            reply = self._ask_with_retries(request, turn)
            if self._may_be_half(reply) and not self._unknown_ends and self._retries_for(request):
                reply = self._ask_once_more(request, turn, reply)
        is_doubtful = self._may_be_half(reply)
        with self._lock:
            self._unknown_ends = [*self._unknown_ends, reply] if is_doubtful else []
        return replace(reply, fault=self._doubt(reply)) if is_doubtful else reply

    def use_one_key_header(self) -> Mapping[str, str]:
        """Sends the key in one header from now on, for a server that refuses two. Returns the new headers."""
        self._one_key_header = True
        return self.headers

    def _headers_for(self, settings: HttpSettings) -> dict[str, str]:
        headers = _headers_of(settings)
        return _with_one_key_header(headers, settings) if self._one_key_header else headers

    def _body_for(self, request: Request) -> RequestBody:
        api, _ = kind = _kind_of(request)
        settings = self.settings.speaking(api) if api else self.settings
        return self._bodies.get(kind) or RequestBody.first(settings, request)

    def _retries_for(self, request: Request) -> int:
        """How many retries the request may have: 0 once an agent has seen part of the answer."""
        return 0 if _was_passed_on(request) else self.settings.retries

    def _stopping(self, request: Request) -> bool:
        return request.stop.is_set() or self.connections.closed.is_set()

    def _may_be_half(self, reply: Reply) -> bool:
        is_settled = reply.refusal or reply.cut_off or reply.finish_reason == self.settings.normal_finish_reason
        return not is_settled and meaning(reply.finish_reason or "") is FinishReason.UNKNOWN

    def _doubt(self, reply: Reply) -> str:
        word, table = json.dumps(reply.finish_reason), f"[models.{json.dumps(self.name)}]"
        return (
            f"{self.settings.endpoint.shown} gave the unknown finish reason {word}, so the reply may not be whole; "
            f"if that is its normal end, put normal_finish_reason = {word} under {table} in scar.toml"
        )

    def _ask_once_more(self, request: Request, turn: GateTurn, first: Reply) -> Reply:
        """Asks again after an unknown end, to tell a mishap from this server's habit. If that fails, `first` stands."""
        try:
            second = self._ask_with_retries(request, turn)
        except (ModelFault, Cancelled):
            return first
        return replace(
            second,
            retries=first.retries + 1 + second.retries,
            retry_ms=first.retry_ms + (first.model_ms or 0) + second.retry_ms,
            cost=None if second.cost is None else second.cost + (first.cost or 0),
        )

    def _ask_with_retries(self, request: Request, turn: GateTurn) -> Reply:
        failures: list[RequestFailure] = []
        try:
            reply = self._until_answered(request, turn, failures)
        except (ModelFault, Cancelled) as error:
            error.cost = self._cost_of(failures)
            raise
        paid = None if reply.cost is None else total_cost([reply.cost, self._cost_of(failures)])
        return replace(reply, retries=len(failures), cost=paid)

    def _until_answered(self, request: Request, turn: GateTurn, failures: list[RequestFailure]) -> Reply:
        adapted: RequestBody | None = None
        first_sent, wait, suits_all_prompts = None, 0.0, True
        while True:
            with self._throttle.slot(lambda: self._stopping(request), after=wait):
                body, sent = adapted or self._body_for(request), time.monotonic()
                first_sent, headers = first_sent or sent, self._headers_for(body.settings)
                try:
                    reply = self._send(request, body, headers, turn)
                    break
                except RequestFailure as failure:
                    if self.connections.closed.is_set():
                        raise Cancelled from None
                    self._one_key_header |= failure.kind is FailureKind.TWO_KEYS
                    if self._headers_for(body.settings) != headers:
                        wait = 0
                        continue
                    if not _was_passed_on(request) and (acceptable := body.after(failure, request)):
                        suits_all_prompts &= failure.kind not in ABOUT_ONE_PROMPT
                        adapted, wait = acceptable, 0
                        continue
                    # Some servers never give a finish reason, and only a plain reply is plainly whole without one.
                    # Ollama leaves an error out of a stream, and tells it only in a plain reply.
                    if failure.kind is FailureKind.UNFINISHED and body.can_go_unstreamed(request):
                        adapted = body.without("stream")
                    failures.append(failure)
                    wait = self._wait_after(failures, self._retries_for(request))
        # A change is kept only now that it has worked: an error may name a field that it does not blame.
        stream_broke_by_chance = reply.finish_reason and any(each.kind is FailureKind.UNFINISHED for each in failures)
        if adapted and suits_all_prompts and not stream_broke_by_chance:
            self._bodies[_kind_of(request)] = adapted
        self._answered, self._streak = True, 0
        self._throttle.answered()
        return replace(reply, retry_ms=round((sent - first_sent) * 1000))

    def _cost_of(self, failures: list[RequestFailure]) -> float | None:
        return total_cost(cost(failure.usage, self.settings.prices) for failure in failures)

    def explain(self, failure: RequestFailure) -> tuple[str, str]:
        """The cause and the mend, with no secret in them."""
        settings, policy, proxy = self.settings, failure.kind.value, self.connections.proxy
        source = settings.endpoint.source + (f" and {proxy.variable}" if proxy else "")
        facts = {"id": settings.id, "key": settings.endpoint.key_mend, "source": source, "timeout": settings.timeout}
        status = f"HTTP {failure.status}" if failure.status not in (None, 200) else ""
        detail = ": ".join(filter(None, (status, self.redactor.said(failure.said))))
        cause = f"{settings.endpoint.shown} {policy.cause.format(**facts)}" + (f" ({detail})" if detail else "")
        return cause, policy.mend.format(**facts)

    def _send(self, request: Request, body: RequestBody, headers: Mapping[str, str], turn: GateTurn) -> Reply:
        settings, content, url = self.settings, body.encode(request), self.connections.url
        relayed = request if isinstance(request, RelayedRequest) else None
        headers = {**headers, **relayed.headers} if relayed else headers
        if body.api != settings.endpoint.api:
            url = url.copy_with(path=url.path.removesuffix(PATHS[settings.endpoint.api]) + PATHS[body.api])
        prompt = "\n".join([prompt_text(request.messages), *(tool.description for tool in request.tools)])
        sent, start = json.dumps(relayed.body) if relayed else prompt, time.monotonic()
        try:
            with self.connections.send(url, headers, content, settings.timeout) as response:
                self._reached = True
                if relayed and body.is_as_asked(relayed):
                    relayed.recording.watch(response, lambda text: self.redactor.masked(text, sent))
                with_tools = bool(relayed or request.tools)
                reply, usage = read_reply(
                    response, DIALECTS[body.api], body.cap(request), with_tools=with_tools, begun=turn.begun.set
                )
        except RequestFailure as failure:
            self._reached |= failure.kind is not FailureKind.UNREACHABLE
            raise
        elapsed = time.monotonic() - start
        self._gate.learn(turn, usage)
        reply = replace(
            self.redactor.reply(reply, sent),
            cost=cost(usage, settings.prices),
            cache_saving=cache_saving(usage, settings.prices),
            fault=cut_conversation(request.earlier_tokens_in, usage) or cut_prompt(prompt, usage),
            model_ms=round(elapsed * 1000),
            settings=body.record(request),
        )
        if relayed and body.is_as_asked(relayed):
            relayed.recording.end(response)
        elif relayed:
            relayed.recording.body = as_chat(reply, relayed)
        return reply

    def _wait_after(self, failures: list[RequestFailure], retries: int) -> float:
        """Seconds until the next try. Raises ModelFault if there is to be none."""
        failure = failures[-1]
        first_wait, hint = failure.kind.value.first_wait, failure.wait or 0
        if failure.kind in (FailureKind.RATE_LIMITED, FailureKind.OVERLOADED):
            self._throttle.pushed_back(hint if hint <= LONGEST_HINT else 0)
        if not self._reached:
            retries = min(retries, _RETRIES_WHEN_NEVER_REACHED)
        times_late = sum(each.kind is FailureKind.LATE for each in failures)
        out_of_tries = len(failures) > retries or times_late > _RETRIES_WHEN_LATE
        if first_wait is None or hint > LONGEST_HINT or out_of_tries:
            raise self._fault(failures) from None
        return backoff(first_wait, len(failures), failure.wait)

    def _fault(self, failures: list[RequestFailure]) -> ModelFault:
        failure = failures[-1]
        stops = failure.kind.value.stops
        with self._lock:
            self._streak = streak = self._streak + 1 if stops is StopsRun.IN_A_STREAK else 0
        fatal = stops is StopsRun.ALWAYS or (stops is StopsRun.IF_NEVER_ANSWERED and not self._answered)
        cause, mend = self.explain(failure)
        if failure.wait and failure.wait > LONGEST_HINT:
            cause += f", and asks for a wait of {failure.wait / 60:,.0f} minutes"
        if len(failures) > 1:
            cause += f", after {len(failures)} tries"
        kind = WindowFull if failure.kind is FailureKind.TOO_LONG else ModelFault
        return kind(f"{cause}; {mend}" if mend else cause, fatal=fatal or streak >= _STREAK or not self._reached)


def _kind_of(request: Request) -> tuple[str | None, bool]:
    """The API that an agent chose, and whether there are tools. An endpoint may take other fields for each kind."""
    return request.api if isinstance(request, RelayedRequest) else None, bool(request.tools)


def _was_passed_on(request: Request) -> bool:
    return isinstance(request, RelayedRequest) and bool(request.recording.passed_on)


def backoff(first_wait: float, failures: int, hint: float | None) -> float:
    """Seconds to wait before a retry: at least the server's hint, and spread so that requests do not return at once.

    A hint takes the place of the first wait. The doubling goes on, for a server that keeps saying "0" is wrong.
    """
    if hint is not None:
        first_wait = 0.1
    doubled = min(first_wait * 2.0 ** min(failures - 1, 20), _LONGEST_BACKOFF)
    return max(doubled * random.uniform(0.75, 1.25), (hint or 0) * random.uniform(1, 1.1))


def _headers_of(settings: HttpSettings) -> dict[str, str]:
    endpoint = settings.endpoint
    headers = {
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "accept-encoding": "identity",
        "user-agent": f"scar/{__version__}",
    }
    if endpoint.parts.username or endpoint.parts.password:
        login = unquote(f"{endpoint.parts.username}:{endpoint.parts.password or ''}")
        headers["authorization"] = f"Basic {base64.b64encode(login.encode()).decode()}"
    return headers | DIALECTS[endpoint.api].headers(endpoint.key) | dict(settings.headers)


def _with_one_key_header(headers: dict[str, str], settings: HttpSettings) -> dict[str, str]:
    """The headers less one of the two that hold the key. A header that the user wrote is never the one to go."""
    ours = [name for name in ("x-api-key", "authorization") if name not in settings.headers]
    if not ours or not {"x-api-key", "authorization"} <= headers.keys():
        return headers
    return {name: value for name, value in headers.items() if name != ours[0]}
