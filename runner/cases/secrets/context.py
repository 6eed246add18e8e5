"""Secrets that are known by what stands round them: a key's armour, a URL, or the name that they are given."""

import re
from collections.abc import Iterator

from runner.cases.secrets.plausible import is_made_up, is_random, is_real_password

PRIVATE_KEY = "a private key"
KEY_LINE = r"[A-Za-z0-9+/=]{16,}"

_ARMOUR = r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}|Private-Lines: \d+"
_KEY_END = r"-{4,5} ?END |Private-MAC|-{4,5} ?BEGIN |Private-Lines"
_LONGEST_KEY = 16_000
_LEAST_KEY = 60

_LOGIN = r"://([^\s:/@'\"]{0,100})(?::([^\s/@'\"]{1,200}))?@([\w.-]{0,200})"
_NAMES = ("key", "secret", "token", "passw", "pwd")
_ASSIGNED = (
    r"(?:(?:api|secret|access|private|auth|signing|encryption|master)[_-]?(?:key(?:_base)?|token)"
    r"|secret|token|passw(?:or)?d|pwd)"
    r"""\\?["'`]?\]?(?:[ \t]{0,4}:[ \t]?&?(?:str|string))?[ \t]{0,40}(?::=|=>|[=:,])[ \t]{0,40}"""
    r"""(?:b?\\?(["'`])([^\s"'`\\]{12,200})\\?\1|([\w+/=.!#%^*~-]{12,200})(?![^\s"'&;]))"""
)
_HARMLESS_NAME = (
    r"(?:hash|hashed|sha\d*|md5|digest|crypted|public|pub|example|sample|dummy|fake|mock|test|expected|invalid|next"
    r"|page|continuation|pagination|csrf|xsrf|idempotency|client_?request|sync|marker)[a-z_-]{0,12}\Z"
)
_NOT_A_KEY = (
    r"[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|(?:sha|md|pbkdf|argon|bcrypt|scrypt)\w*[-:=$]|[\w.-]*:/|\.{0,2}/|eyJ|0x|[ps]k_test"
)
_HEADER = r"(?:Bearer|Token) ([\w+/=.~-]{24,400})"


def private_keys(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each private key. It must have a body: any program that reads keys has the armour."""
    if "PRIVATE KEY" not in text and "Private-Lines" not in text:
        return
    for armour in re.finditer(_ARMOUR, text):
        start = armour.end()
        closing = re.compile(_KEY_END).search(text, start, start + _LONGEST_KEY)
        body = text[start : closing.start() if closing else start + _LONGEST_KEY]
        first = re.search(r"[A-Za-z0-9+/]{40,}", body[:300])
        if not first or len(set(first[0])) < 12 or re.search("(?i)redacted|example|x{8}", first[0]):
            continue
        if not closing:
            body = body[: max(line.end() for line in re.finditer(r"[A-Za-z0-9+/=]{40,}", body))]
        if sum(map(len, re.findall(KEY_LINE, body))) >= _LEAST_KEY:
            yield PRIVATE_KEY, start, start + len(body)


def passwords_in_urls(text: str) -> Iterator[tuple[str, int, int]]:
    if "://" not in text or "@" not in text:
        return
    for url in re.finditer(_LOGIN, text):
        user, password, host = url.groups()
        if password and password != user and is_real_password(password, host):
            yield "a password in a URL", *url.span(2)
        elif len(user) >= 32 and "sentry" not in host and is_random(user):
            yield "a token in a URL", *url.span(1)


def named_secrets(text: str) -> Iterator[tuple[str, int, int]]:
    """The kind, start and end of each random-looking value that is called a key, a token or a password."""
    # Searching lowered text is many times quicker than ignoring case. Only ASCII is lowered, so offsets stay.
    lowered = text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")
    if any(name in lowered for name in _NAMES):
        for found in re.finditer(_ASSIGNED, lowered):
            start, end = found.span(2 if found[2] else 3)
            before = lowered[max(0, found.start() - 30) : found.start()]
            if _is_named_secret(text[start:end], found[0], quoted=bool(found[2])) and not re.search(
                _HARMLESS_NAME, before
            ):
                yield "a password" if found[0].startswith(("passw", "pwd")) else "a key or token", start, end
    if "authorization" in lowered:
        for found in re.finditer(_HEADER, text):
            if not re.match(_NOT_A_KEY, found[1]) and is_random(found[1]):
                yield "a bearer token", *found.span(1)


def _is_named_secret(value: str, assignment: str, *, quoted: bool) -> bool:
    is_password = assignment.startswith(("passw", "pwd"))
    if re.match(_NOT_A_KEY, value) or is_made_up(value) or (len(value) < 20 and not is_password):
        return False
    if not quoted and (
        re.fullmatch(r"[a-z_]\w*(?:\.[A-Za-z_]\w*)+|[a-z0-9]+(?:_[a-z0-9]+)+", value) or "," in assignment
    ):
        return False  # Code, as in `token = self.b64_token2`.
    if re.fullmatch("[0-9a-fA-F]+", value) and (is_password or assignment.startswith("token")):
        return False  # Far more often a hash or an id.
    return is_random(value)
