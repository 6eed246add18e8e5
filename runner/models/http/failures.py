"""The ways in which a request fails, and what is done about each."""

from dataclasses import dataclass
from enum import Enum, auto

from runner.models.usage import Usage


class StopsRun(Enum):
    """When a failure stops the whole run."""

    NEVER = auto()
    ALWAYS = auto()
    IF_NEVER_ANSWERED = auto()
    """Once the model has answered, the same failure is more likely about this one prompt."""
    IN_A_STREAK = auto()


@dataclass(frozen=True)
class RetryPolicy:
    cause: str
    mend: str = ""
    first_wait: float | None = None
    """Seconds before the first retry; it doubles each time. None is no retry."""
    stops: StopsRun = StopsRun.NEVER


class FailureKind(Enum):
    BAD_KEY = RetryPolicy("refused the key", "{key}", stops=StopsRun.ALWAYS)
    NO_CREDIT = RetryPolicy("has no credit left", "add credit or raise the limit", stops=StopsRun.ALWAYS)
    NO_QUOTA = RetryPolicy(
        "has no quota left for today", "raise the quota, or use --resume when it is renewed", stops=StopsRun.ALWAYS
    )
    TWO_KEYS = RetryPolicy("takes the key in one header only", "remove one from `headers`", stops=StopsRun.ALWAYS)
    NO_PROVIDER = RetryPolicy(
        'has no provider of "{id}" that takes all these settings',
        "set fewer, or leave out `require_parameters`",
        stops=StopsRun.IF_NEVER_ANSWERED,
    )
    UNKNOWN_MODEL = RetryPolicy(
        'does not serve "{id}"', "`scar doctor` lists what it does serve", stops=StopsRun.ALWAYS
    )
    UNTRUSTED = RetryPolicy(
        "has a certificate that is not trusted", "set SSL_CERT_FILE to its CA", stops=StopsRun.ALWAYS
    )
    FORBIDDEN = RetryPolicy("forbade the request", '{key}, and that it may use "{id}"', stops=StopsRun.IN_A_STREAK)
    NOT_FOUND = RetryPolicy(
        "has no such path or model",
        'check "{id}", and {source} (most end in /v1)',
        stops=StopsRun.IF_NEVER_ANSWERED,
    )
    REDIRECT = RetryPolicy(
        "sent a redirect, which the key must not follow",
        "give {source} the final URL",
        stops=StopsRun.IF_NEVER_ANSWERED,
    )
    FILTERED = RetryPolicy("filtered the prompt")
    LOOPED = RetryPolicy("stopped a model that kept repeating itself")
    TOO_LONG = RetryPolicy(
        "found the prompt too long",
        "use a larger context window, fewer files (`show` in case.toml) or a lower --max-tokens",
    )
    TOO_LARGE = RetryPolicy(
        "takes no request so large", "raise its limit, or use fewer files (`show` in case.toml) or a lower --max-tokens"
    )
    NEEDS_RESPONSES = RetryPolicy('serves this for "{id}" only on the Responses API', 'set api = "responses"')
    NO_TOOLS = RetryPolicy(
        'makes no tool calls for "{id}"',
        "an agent needs them: turn them on in the server, or run the model without --agent",
        stops=StopsRun.ALWAYS,
    )
    REJECTED = RetryPolicy("rejected the request")
    OVERSIZED = RetryPolicy("sent more than any reply can hold", "set --max-tokens")

    UNREACHABLE = RetryPolicy("cannot be reached", "start the server, or check {source}", 0.5, StopsRun.IN_A_STREAK)
    RATE_LIMITED = RetryPolicy("is limiting the rate", "lower --jobs, or try again later", 2, StopsRun.IN_A_STREAK)
    OVERLOADED = RetryPolicy("is overloaded", "lower --jobs, or try again later", 0.5)
    LATE = RetryPolicy("did not finish within {timeout:g} s", "raise --request-timeout, or set --max-tokens", 0.5)
    FAILED = RetryPolicy("failed", "try again later", 0.5)
    BROKEN = RetryPolicy("broke off", "try again later", 0.5)
    UNFINISHED = RetryPolicy("ended its stream with no finish reason", "see the server's log", 0.5)
    GARBLED = RetryPolicy("sent something that is not a reply", "check {source}", 0.5)
    BOTCHED_CALL = RetryPolicy("could not parse what the model wrote", "see the server's log", 0.5)
    EMPTY = RetryPolicy("sent an empty reply", "try again later", 0.5)


class RequestFailure(Exception):
    """One request that brought no reply. `said` is the server's own text, and may hold a key."""

    def __init__(
        self,
        kind: FailureKind,
        said: str = "",
        *,
        status: int | None = None,
        wait: float | None = None,
        param: str = "",
        usage: Usage | None = None,
    ) -> None:
        super().__init__(kind.name)
        self.kind, self.said, self.status = kind, said, status
        self.wait = wait
        """The seconds that the server asked us to wait."""
        self.param = param
        """The request field that it blamed."""
        self.usage = usage or Usage()
        """What it was billed for, where the server said."""
