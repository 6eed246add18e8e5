"""What an endpoint's error means. The status alone misleads: a 429 can be an empty account, and a 400 a bad key."""

import datetime
import math
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

from runner.models.http.failures import FailureKind, RequestFailure
from runner.models.http.json_fields import at, objects_at, text_at

_MOST_SAID = 20_000
_LASTING_QUOTA = "lasting_quota"
"""Our own code for a quota of Google's that is a day's, or zero. Those name a short wait like any other."""


@dataclass(frozen=True)
class Quirk:
    """A known kind of error. It fits one that has all it names: one of the codes, one of the statuses, the words."""

    name: str
    kind: FailureKind
    codes: Collection[str] = ()
    statuses: Collection[int] = ()
    words: str = ""

    def fits(self, status: int, codes: set[str], said: str) -> bool:
        return (
            (not self.codes or not codes.isdisjoint(self.codes))
            and (not self.statuses or status in self.statuses)
            and re.search(self.words, said, re.IGNORECASE) is not None
        )


QUIRKS = (
    Quirk("openai-quota", FailureKind.NO_CREDIT, ("insufficient_quota", "credit_balance_exhausted")),
    Quirk(
        "openai-spend-limit",
        FailureKind.NO_CREDIT,
        ("organization_spend_limit_exceeded", "project_spend_limit_exceeded", "organization_usage_limit_exceeded"),
    ),
    Quirk("litellm-budget", FailureKind.NO_CREDIT, ("budget_exceeded",)),
    Quirk("anthropic-tier-cap", FailureKind.NO_CREDIT, ("enforced_spend_limit_reached", "billing_error")),
    Quirk(
        "limit-in-words",
        FailureKind.NO_CREDIT,
        statuses=(400, 403, 429),
        words=r"credit balance is too low|reached your specified .{0,20}usage limits|budget has been exceeded",
    ),
    Quirk("billing-code", FailureKind.NO_CREDIT, ("billing_not_active", "billing_hard_limit_reached", "arrearage")),
    Quirk("moonshot-and-zhipu-balance", FailureKind.NO_CREDIT, ("exceeded_current_quota_error", "1113")),
    Quirk(
        "billing-in-words",
        FailureKind.NO_CREDIT,
        statuses=(400, 403, 429),
        words=r"(account|billing) is not active|requires billing to be enabled|insufficient (account )?balance|"
        r"prepayment credits are depleted|used all available credits|exceeded its monthly spending cap",
    ),
    Quirk(
        "openrouter-in-flight",
        FailureKind.RATE_LIMITED,
        ("in_flight_budget_exhausted", "openrouter_in_flight_budget"),
    ),
    Quirk("payment-required", FailureKind.NO_CREDIT, statuses=(402,)),
    Quirk(
        "filter-code",
        FailureKind.FILTERED,
        ("content_filter", "responsibleaipolicyviolation", "content_policy_violation"),
    ),
    Quirk(
        "openai-policy",
        FailureKind.FILTERED,
        ("bio_policy", "cyber_policy", "misalignment_policy_violation", "image_content_policy_violation"),
    ),
    Quirk("alibaba-inspection", FailureKind.FILTERED, ("data_inspection_failed", "datainspectionfailed")),
    Quirk("zhipu-sensitive", FailureKind.FILTERED, ("1301",)),
    Quirk("openrouter-refusal", FailureKind.FILTERED, ("refusal",)),
    Quirk(
        "moderation",
        FailureKind.FILTERED,
        statuses=(200, 400, 403, 451),
        words=r"(input|prompt|content) (was|has been) flagged|(requires|by|for) moderation|ContentPolicyViolation|"
        r"content (management|filtering) policy|limited access to this content for safety",
    ),
    Quirk(
        "block-in-words",
        FailureKind.FILTERED,
        statuses=(200, 400, 403, 421, 422, 451, 500),
        words=r"Content Exists Risk|may contain inappropriate content|considered high risk|(in|out)put new_sensitive|"
        r"unsafe or sensitive content|content violates usage guidelines|blocked.{0,40}\bPROHIBITED_CONTENT",
    ),
    Quirk("ollama-repeat-limit", FailureKind.LOOPED, words="token repeat limit reached"),
    Quirk("groq-tool-use", FailureKind.BOTCHED_CALL, ("tool_use_failed", "output_parse_failed")),
    Quirk(
        "unparsed-call",
        FailureKind.BOTCHED_CALL,
        statuses=(200, 400, 422, 500, 502),
        words=r"(error parsing|(failed|unable) to parse) (the )?(tool.?call|function.call|input at pos|XML)|"
        r"tool.call parsing failed|XML syntax error|expected element type <|malformed.function.call|"
        r"model produced output that does not match",
    ),
    Quirk(
        "responses-only",
        FailureKind.NEEDS_RESPONSES,
        statuses=(400, 404),
        words=r"\b(use|only (supported|available) \w+) (the )?/?(v1/responses|Responses API)|"
        r"function tools .{0,100}not supported .{0,100}chat.completions",
    ),
    Quirk("both-key-headers", FailureKind.TWO_KEYS, statuses=(400, 401, 403), words=r"\b(both|only one)\b.*x-api-key"),
    Quirk("openrouter-parameters", FailureKind.NO_PROVIDER, words="no endpoints found that can handle the requested"),
    Quirk(
        "no-tool-calls",
        FailureKind.NO_TOOLS,
        statuses=(400, 404, 422, 500, 501),
        words=r"(does not|doesn't|that) support (tools|tool use|(tool|function) calling)|enable-auto-tool-choice|"
        r"requires --jinja|unsupported param: tools|(tools|(tool|function) calling) (is|are) not supported",
    ),
    Quirk("context-code", FailureKind.TOO_LONG, ("context_length_exceeded", "exceed_context_size_error")),
    Quirk(
        "context-in-words",
        FailureKind.TOO_LONG,
        statuses=(200, 400, 422, 500),
        words=r"maximum context length|ContextWindowExceeded|(prompt|input) is too long|"
        r"exceeds? .{0,30}context (length|size|window|limit)|input token count .{0,30}exceeds",
    ),
    Quirk("larger-than-the-rate-limit", FailureKind.TOO_LARGE, statuses=(429,), words="^request too large"),
    Quirk("gemini-quota", FailureKind.NO_QUOTA, (_LASTING_QUOTA,)),
    Quirk(
        "daily-quota-in-words",
        FailureKind.NO_QUOTA,
        statuses=(429,),
        words=r"on (tokens|requests) per day|per.day limit|models.per.day|per 86400s|\blimit: 0(?!\.?[0-9])|"
        r"(exceeded|reached) (your|the) daily|daily (\w+ )?(limit|quota) (\w+ ){0,2}(exceeded|reached|exhausted)",
    ),
    Quirk("body-too-large", FailureKind.TOO_LARGE, statuses=(413,)),
    Quirk("key-code", FailureKind.BAD_KEY, ("invalid_api_key", "authentication_error", "api_key_invalid")),
    Quirk(
        "key-in-words",
        FailureKind.BAD_KEY,
        statuses=(400, 403),
        words=r"api.key (is )?(not valid|invalid|expired)|(valid|incorrect) api.key",
    ),
    Quirk("unauthorised", FailureKind.BAD_KEY, statuses=(401,)),
    Quirk("forbidden", FailureKind.FORBIDDEN, statuses=(403,)),
    Quirk("model-code", FailureKind.UNKNOWN_MODEL, ("model_not_found", "deploymentnotfound")),
    Quirk(
        "model-in-words",
        FailureKind.UNKNOWN_MODEL,
        statuses=(400, 404),
        words=r"not a valid model|(invalid|unknown) model\b|"
        r"\bmodel (\S+ )?(is )?(not found|(does )?not exist)|^model: ",
    ),
    Quirk("not-found", FailureKind.NOT_FOUND, statuses=(404, 405)),
    Quirk("redirect", FailureKind.REDIRECT, statuses=range(300, 400)),
    Quirk("proxy-wants-a-password", FailureKind.UNREACHABLE, statuses=(407,)),
    Quirk("too-many-requests", FailureKind.RATE_LIMITED, statuses=(429,)),
    Quirk("rate-limit-code", FailureKind.RATE_LIMITED, ("rate_limit_exceeded", "rate_limit_error", "slow_down")),
    Quirk("overloaded", FailureKind.OVERLOADED, statuses=(503, 529)),
    Quirk("overloaded-code", FailureKind.OVERLOADED, ("overloaded_error",)),
    Quirk("not-implemented", FailureKind.REJECTED, statuses=(501, 505)),
    Quirk("bad-request-in-a-200", FailureKind.REJECTED, ("invalid_request_error", "invalid_prompt"), (200,)),
    Quirk("passing-failure", FailureKind.FAILED, statuses=(200, 408, 409, 425, *range(500, 600))),
)
"""The first that fits decides. What fits none is `REJECTED`."""

_CODE_PATHS = (
    *(("code",), ("type",), ("innererror", "code"), ("details", "error_code")),
    *(("metadata", "error_type"), ("metadata", "reason"), ("metadata", "limit_source")),
)


def read_error(document: Any, status: int, headers: Mapping[str, str], raw: str = "") -> RequestFailure:
    """The meaning of an error, be it the body of a failed request, the body of a 200, or an event in a stream."""
    if isinstance(document, list) and document:
        document = document[0]
    error = at(document, "error") or at(document, "detail") or document
    said = (_said(error) or re.sub(r"(?s)<(style|script)\b.*?</\1>|<[^<>]*>", " ", raw[:_MOST_SAID]))[:_MOST_SAID]
    if 300 <= status < 400:
        said = "to " + re.sub(r"(?<=//)[^/]*@|[?#].*", "", headers.get("location", "nowhere"))
    elif status < 300:
        code = str(at(error, "code"))
        status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else 200
    codes = _codes(error)
    kind = next((quirk.kind for quirk in QUIRKS if quirk.fits(status, codes, said)), FailureKind.REJECTED)
    kind = _overruled(kind, error, headers)
    return RequestFailure(kind, said, status=status, wait=_wait(error, headers), param=text_at(error, "param"))


def _codes(error: Any) -> set[str]:
    codes = {str(at(error, *path)).lower() for path in _CODE_PATHS}
    for detail in objects_at(error, "details"):
        codes.add(text_at(detail, "reason").lower())
        for quota in objects_at(detail, "violations"):
            if "PerDay" in text_at(quota, "quotaId") or quota.get("quotaValue") in (0, "0"):
                codes.add(_LASTING_QUOTA)
    if at(error, "metadata", "flagged_input"):
        codes.add("content_filter")
    return codes


def _said(error: Any) -> str:
    if isinstance(error, list):  # Pydantic's complaints. Each also echoes the input, which is left out.
        return "; ".join(f"{at(item, 'loc')}: {text_at(item, 'msg')}" for item in error)
    if not isinstance(error, dict):
        return error if isinstance(error, str) else ""
    own = at(error, "message") or at(error, "error") or at(error, "detail")
    relayed = text_at(error, "metadata", "raw")  # OpenRouter's own message is only "Provider returned error".
    return ": ".join(filter(None, (_said(own) or text_at(error, "code") or text_at(error, "type"), relayed)))


def _overruled(kind: FailureKind, error: Any, headers: Mapping[str, str]) -> FailureKind:
    """The kind of failure, corrected by the server's own word on whether to try again."""
    again = {"true": True, "false": False}.get(
        headers.get("x-should-retry", ""), at(error, "availability", "retryable")
    )
    if again is True and kind in (
        FailureKind.REJECTED,
        FailureKind.NOT_FOUND,
        FailureKind.UNKNOWN_MODEL,
        FailureKind.FORBIDDEN,
    ):
        return FailureKind.FAILED
    is_retried = kind.value.first_wait is not None and kind is not FailureKind.BOTCHED_CALL
    return FailureKind.REJECTED if again is False and is_retried else kind


def _wait(error: Any, headers: Mapping[str, str]) -> float | None:
    hints = (
        _seconds(headers.get("retry-after-ms", ""), 1000),
        _seconds(headers.get("retry-after", "")),
        _until(headers.get("retry-after", ""), headers.get("date", "")),
        *(_seconds(text_at(detail, "retryDelay").removesuffix("s")) for detail in objects_at(error, "details")),
    )
    return next((hint for hint in hints if hint is not None), None)


def _seconds(text: str, per_second: int = 1) -> float | None:
    try:
        return value / per_second if 0 <= (value := float(text)) < math.inf else None
    except ValueError:
        return None


def _until(date: str, servers_now: str) -> float | None:
    """Seconds until the date, by the server's clock where it tells us that, since ours may be off."""
    then = _timestamp(date)
    return None if then is None else max(0, then - (_timestamp(servers_now) or time.time()))


def _timestamp(date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(date)
        return moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp()
    except (ValueError, OverflowError):
        return None
