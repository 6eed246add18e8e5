"""The four ways to fail, and the reasons behind each."""

from enum import StrEnum


class FailureMode(StrEnum):
    WRONG_OUTPUT = "wrong-output"
    CRASH = "crash"
    TIMEOUT = "timeout"
    REFUSED = "refused"


class Reason(StrEnum):
    """Why an attempt failed. Each reason belongs to exactly one mode."""

    mode: FailureMode

    def __new__(cls, value: str, mode: FailureMode = FailureMode.CRASH) -> "Reason":
        member = str.__new__(cls, value)
        member._value_ = value
        member.mode = mode
        return member

    DECLINED = "declined", FailureMode.REFUSED
    NO_DIFF = "no-diff", FailureMode.REFUSED
    NO_CHANGE = "no-change", FailureMode.REFUSED
    NO_ANSWER = "no-answer", FailureMode.REFUSED

    TRUNCATED = "truncated", FailureMode.CRASH
    TOO_LARGE = "too-large", FailureMode.CRASH
    MALFORMED_DIFF = "malformed-diff", FailureMode.CRASH
    DOES_NOT_APPLY = "does-not-apply", FailureMode.CRASH
    UNSAFE_PATH = "unsafe-path", FailureMode.CRASH
    NEEDED_REPAIR = "needed-repair", FailureMode.CRASH
    SYNTAX_ERROR = "syntax-error", FailureMode.CRASH
    EXCEPTION = "exception", FailureMode.CRASH
    SIGNAL = "signal", FailureMode.CRASH
    OUT_OF_MEMORY = "out-of-memory", FailureMode.CRASH
    EARLY_EXIT = "early-exit", FailureMode.CRASH
    INVALID_JSON = "invalid-json", FailureMode.CRASH
    MALFORMED_CALL = "malformed-call", FailureMode.CRASH

    TIME_LIMIT = "time-limit", FailureMode.TIMEOUT
    VERIFIER_TIMEOUT = "verifier-timeout", FailureMode.TIMEOUT
    STEP_LIMIT = "step-limit", FailureMode.TIMEOUT
    AGENT_TIME_LIMIT = "agent-time-limit", FailureMode.TIMEOUT
    COST_LIMIT = "cost-limit", FailureMode.TIMEOUT
    CONTEXT_LIMIT = "context-limit", FailureMode.TIMEOUT

    CHECK_FAILED = "check-failed", FailureMode.WRONG_OUTPUT
    TESTS_SKIPPED = "tests-skipped", FailureMode.WRONG_OUTPUT
    CHECK_CHANGED = "check-changed", FailureMode.WRONG_OUTPUT
    CONTRACT_BROKEN = "contract-broken", FailureMode.WRONG_OUTPUT
