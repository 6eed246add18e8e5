"""The ways in which a request fails, and what is done about each."""

from dataclasses import dataclass
from enum import Enum, auto


class Stops(Enum):
    """When a failure stops the whole run."""

    NEVER = auto()
    ALWAYS = auto()
    IF_NEVER_ANSWERED = auto()
    """Once the model has answered, the same failure is more likely about this one prompt."""
    IN_A_STREAK = auto()


@dataclass(frozen=True)
class Policy:
    cause: str
    mend: str = ""
    first_wait: float | None = None
    """Seconds before the first retry; it doubles each time. None is no retry."""
    stops: Stops = Stops.NEVER


class Kind(Enum):
    BAD_KEY = Policy("refused the key", "{key}", stops=Stops.ALWAYS)
    NO_CREDIT = Policy("has no credit left", "add credit or raise the limit", stops=Stops.ALWAYS)
    UNKNOWN_MODEL = Policy('does not serve "{id}"', "`scar doctor` lists what it does serve", stops=Stops.ALWAYS)
    UNTRUSTED = Policy("has a certificate that is not trusted", "set SSL_CERT_FILE to its CA", stops=Stops.ALWAYS)
    FORBIDDEN = Policy("forbade the request", '{key}, and that it may use "{id}"', stops=Stops.IN_A_STREAK)
    NOT_FOUND = Policy(
        "has no such path or model",
        'check "{id}", and {source} (most end in /v1)',
        stops=Stops.IF_NEVER_ANSWERED,
    )
    REDIRECT = Policy(
        "sent a redirect, which the key must not follow", "give {source} the final URL", stops=Stops.IF_NEVER_ANSWERED
    )
    FILTERED = Policy("filtered the prompt")
    TOO_LONG = Policy(
        "found the prompt too long",
        "use a larger context window, fewer files (`show` in case.toml) or a lower --max-tokens",
    )
    REJECTED = Policy("rejected the request")
    OVERSIZED = Policy("sent more than any reply can hold", "set --max-tokens")

    UNREACHABLE = Policy("cannot be reached", "start the server, or check {source}", 0.5, Stops.IN_A_STREAK)
    RATE_LIMITED = Policy("is limiting the rate", "lower --jobs, or try again later", 2, Stops.IN_A_STREAK)
    OVERLOADED = Policy("is overloaded", "lower --jobs, or try again later", 0.5)
    LATE = Policy("did not finish within {timeout:g} s", "raise --request-timeout, or set --max-tokens", 0.5)
    FAILED = Policy("failed", "try again later", 0.5)
    BROKEN = Policy("broke off", "try again later", 0.5)
    UNFINISHED = Policy("ended its stream with no finish reason", "see the server's log", 0.5)
    GARBLED = Policy("sent something that is not a reply", "check {source}", 0.5)
    EMPTY = Policy("sent an empty reply", "try again later", 0.5)


class Trouble(Exception):
    """One request that brought no reply. `said` is the server's own text, and may hold a key."""

    def __init__(
        self, kind: Kind, said: str = "", *, status: int | None = None, wait: float | None = None, param: str = ""
    ) -> None:
        super().__init__(kind.name)
        self.kind, self.said, self.status = kind, said, status
        self.wait = wait
        """The seconds that the server asked us to wait."""
        self.param = param
        """The request field that it blamed."""
