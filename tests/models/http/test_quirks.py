import pytest

from runner.models.http import quirks
from runner.models.http.failures import FailureKind
from runner.models.http.quirks import QUIRKS, read_error


def error(message="No.", **fields):
    return {"error": {"message": message, **fields}}


def quota(**violation):
    return [error(details=[{"violations": [violation]}, {"retryDelay": "1s"}])]


SAMPLES = [
    ("openai-quota", 429, error(type="insufficient_quota", code=None), FailureKind.NO_CREDIT),
    ("openai-quota", 429, error(code="credit_balance_exhausted"), FailureKind.NO_CREDIT),
    ("openai-spend-limit", 429, error(code="project_spend_limit_exceeded"), FailureKind.NO_CREDIT),
    ("openai-spend-limit", 429, error(code="organization_usage_limit_exceeded"), FailureKind.NO_CREDIT),
    ("litellm-budget", 422, error(type="budget_exceeded", code="422"), FailureKind.NO_CREDIT),
    ("litellm-budget", 429, error(type="budget_exceeded", code="429"), FailureKind.NO_CREDIT),
    ("anthropic-tier-cap", 429, error(details={"error_code": "enforced_spend_limit_reached"}), FailureKind.NO_CREDIT),
    ("limit-in-words", 400, error("You have reached your specified API usage limits."), FailureKind.NO_CREDIT),
    ("limit-in-words", 400, error("Your credit balance is too low to access the API."), FailureKind.NO_CREDIT),
    ("billing-code", 429, error(code="billing_not_active"), FailureKind.NO_CREDIT),
    ("moonshot-and-zhipu-balance", 429, error(code="1113"), FailureKind.NO_CREDIT),
    ("billing-in-words", 429, error("Your account is not active, please check billing."), FailureKind.NO_CREDIT),
    ("openrouter-in-flight", 402, error(metadata={"reason": "in_flight_budget_exhausted"}), FailureKind.RATE_LIMITED),
    ("gemini-quota", 429, quota(quotaId="RequestsPerDayPerProject"), FailureKind.NO_QUOTA),
    ("gemini-quota", 429, quota(quotaId="RequestsPerMinute", quotaValue="0"), FailureKind.NO_QUOTA),
    ("too-many-requests", 429, quota(quotaId="RequestsPerMinute", quotaValue="10"), FailureKind.RATE_LIMITED),
    ("daily-quota-in-words", 429, error("Rate limit exceeded: free-models-per-day."), FailureKind.NO_QUOTA),
    ("daily-quota-in-words", 429, error("Limit reached on tokens per day (TPD)"), FailureKind.NO_QUOTA),
    ("too-many-requests", 429, error("Slow down. Pay to get 1000 requests per day."), FailureKind.RATE_LIMITED),
    ("openai-policy", 200, error(code="bio_policy"), FailureKind.FILTERED),
    ("openai-policy", 400, error(code="cyber_policy"), FailureKind.FILTERED),
    ("alibaba-inspection", 400, error(code="data_inspection_failed"), FailureKind.FILTERED),
    ("zhipu-sensitive", 400, error(code=1301), FailureKind.FILTERED),
    ("openrouter-refusal", 200, error(metadata={"error_type": "refusal"}), FailureKind.FILTERED),
    ("moderation", 200, error("Output blocked by content filtering policy"), FailureKind.FILTERED),
    ("moderation", 200, error("Your prompt was flagged.", code="invalid_prompt"), FailureKind.FILTERED),
    ("block-in-words", 400, error("Content Exists Risk", type="invalid_request_error"), FailureKind.FILTERED),
    ("ollama-repeat-limit", 500, error("prediction aborted, token repeat limit reached"), FailureKind.LOOPED),
    ("both-key-headers", 401, error("must not include both 'authorization' and 'x-api-key'"), FailureKind.TWO_KEYS),
    (
        "openrouter-parameters",
        404,
        error("No endpoints found that can handle the requested parameters."),
        FailureKind.NO_PROVIDER,
    ),
    ("payment-required", 402, error(code=402), FailureKind.NO_CREDIT),
    ("payment-required", 200, error(code=402), FailureKind.NO_CREDIT),
    ("filter-code", 400, error(code="content_filter"), FailureKind.FILTERED),
    ("filter-code", 400, error(innererror={"code": "ResponsibleAIPolicyViolation"}), FailureKind.FILTERED),
    ("filter-code", 403, error(metadata={"reasons": ["violence"], "flagged_input": "kill -9"}), FailureKind.FILTERED),
    ("moderation", 403, error("This model requires moderation. Your input was flagged."), FailureKind.FILTERED),
    ("no-tool-calls", 400, error('"auto" tool choice requires --enable-auto-tool-choice'), FailureKind.NO_TOOLS),
    ("no-tool-calls", 500, error("tools param requires --jinja flag"), FailureKind.NO_TOOLS),
    ("no-tool-calls", 404, error("No endpoints found that support tool use."), FailureKind.NO_TOOLS),
    ("context-code", 400, error(code="context_length_exceeded"), FailureKind.TOO_LONG),
    ("context-code", 400, error(code=400, metadata={"error_type": "context_length_exceeded"}), FailureKind.TOO_LONG),
    ("context-code", 400, error(type="exceed_context_size_error", n_ctx=4096), FailureKind.TOO_LONG),
    (
        "context-in-words",
        400,
        {"object": "error", "message": "The maximum context length is 4096."},
        FailureKind.TOO_LONG,
    ),
    ("context-in-words", 400, error("prompt is too long: 210000 tokens"), FailureKind.TOO_LONG),
    ("context-in-words", 400, {"detail": "litellm.ContextWindowExceededError: no"}, FailureKind.TOO_LONG),
    ("larger-than-the-rate-limit", 429, error("Request too large for m on tokens per min"), FailureKind.TOO_LARGE),
    ("body-too-large", 413, None, FailureKind.TOO_LARGE),
    ("groq-tool-use", 400, error(code="tool_use_failed"), FailureKind.BOTCHED_CALL),
    ("unparsed-call", 500, error("Failed to parse tool call arguments as JSON: [json"), FailureKind.BOTCHED_CALL),
    (
        "unparsed-call",
        500,
        error("The model produced output that does not match it"),
        FailureKind.BOTCHED_CALL,
    ),
    ("unparsed-call", 500, {"error": "error parsing tool call: raw='{\"a', err=EOF"}, FailureKind.BOTCHED_CALL),
    ("unparsed-call", 500, {"error": "XML syntax error on line 8: unexpected EOF"}, FailureKind.BOTCHED_CALL),
    ("responses-only", 400, error("To use function tools, use /v1/responses or set"), FailureKind.NEEDS_RESPONSES),
    ("responses-only", 404, error("This model is only supported in v1/responses"), FailureKind.NEEDS_RESPONSES),
    ("not-found", 404, error("Invalid URL (POST /v1/responses)"), FailureKind.NOT_FOUND),
    ("key-code", 401, error(code="invalid_api_key"), FailureKind.BAD_KEY),
    ("key-code", 400, [error(code=400, details=[{"reason": "API_KEY_INVALID"}])], FailureKind.BAD_KEY),
    ("key-in-words", 400, [error("Please pass a valid API key", code=400)], FailureKind.BAD_KEY),
    ("unauthorised", 401, {"error": "Unauthorized"}, FailureKind.BAD_KEY),
    ("forbidden", 403, None, FailureKind.FORBIDDEN),
    ("model-code", 404, error(code="DeploymentNotFound"), FailureKind.UNKNOWN_MODEL),
    (
        "model-in-words",
        404,
        error('model "qwen" not found, try pulling it first', code=None),
        FailureKind.UNKNOWN_MODEL,
    ),
    ("model-in-words", 404, error("The model `qwen` does not exist.", code=404), FailureKind.UNKNOWN_MODEL),
    ("model-in-words", 400, error("a/b is not a valid model ID", code=400), FailureKind.UNKNOWN_MODEL),
    ("model-in-words", 404, error("model: small", type="not_found_error"), FailureKind.UNKNOWN_MODEL),
    ("not-found", 404, {"detail": "Not Found"}, FailureKind.NOT_FOUND),
    ("redirect", 307, None, FailureKind.REDIRECT),
    ("proxy-wants-a-password", 407, None, FailureKind.UNREACHABLE),
    ("too-many-requests", 429, error(code="slow_down"), FailureKind.RATE_LIMITED),
    ("too-many-requests", 429, [error("You exceeded your current quota; check billing.")], FailureKind.RATE_LIMITED),
    (
        "rate-limit-code",
        200,
        {"type": "error", "code": "rate_limit_exceeded", "message": "No."},
        FailureKind.RATE_LIMITED,
    ),
    ("overloaded", 503, error(type="unavailable_error"), FailureKind.OVERLOADED),
    ("overloaded", 529, error(type="overloaded_error"), FailureKind.OVERLOADED),
    ("overloaded-code", 200, error(type="overloaded_error"), FailureKind.OVERLOADED),
    ("not-implemented", 501, error(type="not_supported_error"), FailureKind.REJECTED),
    ("bad-request-in-a-200", 200, error(type="invalid_request_error"), FailureKind.REJECTED),
    *(("passing-failure", status, error(), FailureKind.FAILED) for status in (200, 408, 409, 500, 502, 504)),
]


@pytest.mark.parametrize(("name", "status", "body", "kind"), SAMPLES, ids=[sample[0] for sample in SAMPLES])
def test_an_error_is_known_by_its_row_of_the_table(monkeypatch, name, status, body, kind):
    assert read_error(body, status, {}).kind is kind
    marked = [quirks.Quirk(**vars(row) | {"kind": FailureKind.EMPTY}) if row.name == name else row for row in QUIRKS]
    monkeypatch.setattr(quirks, "QUIRKS", marked)
    assert read_error(body, status, {}).kind is FailureKind.EMPTY


def test_every_row_has_a_sample():
    assert {sample[0] for sample in SAMPLES} == {quirk.name for quirk in QUIRKS}


def test_a_prompt_that_is_echoed_in_an_error_is_not_taken_for_a_filter():
    body = {"detail": [{"loc": ["body", "n"], "msg": "extra field", "input": "when the input was flagged"}]}
    assert read_error(body, 422, {}).kind is FailureKind.REJECTED
    assert read_error(error("bad role near 'flagged rows in moderation'"), 400, {}).kind is FailureKind.REJECTED


@pytest.mark.parametrize("body", [None, [], [1], 3, "x", {"error": []}, {"error": {"code": {}, "details": 1}}])
def test_an_error_of_any_shape_goes_by_its_status(body):
    assert read_error(body, 502, {}).kind is FailureKind.FAILED


@pytest.mark.parametrize(
    ("status", "headers", "body", "kind"),
    [
        (400, {"x-should-retry": "true"}, error(), FailureKind.FAILED),
        (500, {"x-should-retry": "false"}, error(), FailureKind.REJECTED),
        (404, {}, error(availability={"retryable": True}), FailureKind.FAILED),
        (503, {}, error(availability={"retryable": False}), FailureKind.REJECTED),
        (429, {"x-should-retry": "true"}, error(code="insufficient_quota"), FailureKind.NO_CREDIT),
    ],
)
def test_the_servers_word_on_retrying_beats_the_status(status, headers, body, kind):
    assert read_error(body, status, headers).kind is kind


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "9"}, None, 1.5),
        ({"retry-after": "2.5"}, None, 2.5),
        ({"retry-after": "Mon, 01 Jun 2026 10:00:07 GMT", "date": "Mon, 01 Jun 2026 10:00:00 GMT"}, None, 7),
        ({"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}, None, 0),
        ({}, [error(details=[{"@type": "Help"}, {"retryDelay": "12.3s"}])], 12.3),
        *(({"retry-after": junk}, None, None) for junk in ("soon", "-1", "nan", "inf", "")),
    ],
)
def test_the_servers_wait_is_read(headers, body, seconds):
    assert read_error(body, 429, headers).wait == seconds
