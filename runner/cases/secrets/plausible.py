"""Tells what a key generator made from what a person typed in its place."""

import base64
import json
import re
import time
from itertools import pairwise

_STAND_IN = (
    r"(?i)example|redacted|placeholder|dummy|sample|change[-_]?(?:me|this)|your[-_]|not[-_]?(?:a[-_]?)?real|insecure"
    r"|(?<![a-z])(?:fake|test|mock)(?![a-z])|(?-i:FAKE|TEST|fake|test|Fake|Test)|x{5}|0{7}|\.\.\.|\*\*\*"
)
_TYPED = r"(?i)123456|abcdef|qwerty|deadbeef"
_TEMPLATE = r"[{}<>`\\]|^[$%@]|\$[(A-Z_]{2}|%[(sdvr](?![a-zA-Z0-9])|%\("
_COMMON_PASSWORD = (
    r"(?i)p[a@]ss|pwd|secret|token|hunter2|admin|guest|postgres|mysql|root|user|foo|bar|baz|letmein|oauth|api[-_]?key"
)
_SAMPLE_HOST = r"(?i)(?:^|\.)(?:example\.(?:com|org|net)|example|invalid|test|localhost)$|^127\.|^0\.0\.0\.0$|^host"
_LEAST_VARIETY = 6
_WORD = r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])"


def is_stand_in(value: str) -> bool:
    """Whether the value is plainly a stand-in. Nothing less excuses one that has exactly a provider's shape."""
    return len(set(value[-24:])) < _LEAST_VARIETY or bool(re.search(_STAND_IN, value))


def is_made_up(value: str) -> bool:
    return is_stand_in(value) or bool(re.search(_TYPED, value)) or _is_patterned(value)


def _is_patterned(value: str) -> bool:
    """Whether the value is a short unit over and over, as in `ab12ab12ab12`."""
    triples = {value[at : at + 3] for at in range(len(value) - 2)}
    return len(value) <= 256 and len(triples) < (len(value) - 2) * 0.6


def is_random(value: str) -> bool:
    """Whether the value looks like nothing that a person would type."""
    if is_made_up(value) or re.search(_TEMPLATE, value):
        return False
    if re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", value):
        return len(value) >= 32
    kinds = [_kind_of(character) for character in value]
    changes_of_kind = sum(one != other for one, other in pairwise(kinds))
    words = [word for word in re.findall(_WORD, value) if re.search("[aeiouAEIOU]", word)]
    letters_in_words = sum(map(len, words))
    if "digit" in kinds:
        least_changes, most_in_words = 0.3, 0.55
    elif value.isalpha() and value.isascii():
        # Without a digit it may well be an identifier, so it takes more to convince.
        least_changes, most_in_words = 0.35, 0.4
    else:
        return False
    jumbled = changes_of_kind >= len(value) * least_changes and letters_in_words < len(value) * most_in_words
    return jumbled and not _is_encoded_text(value)


def _kind_of(character: str) -> str:
    if character.isdigit():
        return "digit"
    if character.islower():
        return "lower"
    if character.isupper():
        return "upper"
    return "symbol"


def _is_encoded_text(value: str) -> bool:
    try:
        return base64.b64decode(value + "==", validate=False).decode("ascii").isprintable()
    except ValueError:
        return False


def is_real_password(password: str, host: str) -> bool:
    """Whether a password in a URL looks real. People choose these, so it need not be random: only more than a word."""
    if re.search(_TEMPLATE, password) or re.search(_STAND_IN, password):
        return False
    if len(password) >= 12 and is_random(password):
        return True
    plain = re.sub(r"%[0-9A-Fa-f]{2}", "", password)
    beside_common = re.sub(rf"{_COMMON_PASSWORD}|w[o0]rd|[\W_]", "", plain)
    if len(plain) < 8 or len(beside_common) < 5 or re.search(_SAMPLE_HOST, host):
        return False
    return bool(re.search("[A-Za-z]", plain) and re.search(r"\d|[!#$^&*]", plain)) or len(plain) >= 20


def is_idle_token(token: str) -> bool:
    """Whether a JSON web token is harmless: malformed, unsigned, expired, or the one from the tutorials."""
    _, payload, signature = [*token.split("."), "", ""][:3]
    try:
        claims = json.loads(base64.urlsafe_b64decode(payload + "=="))
    except (ValueError, RecursionError):
        return True
    if not isinstance(claims, dict) or len(signature) < 32 or is_made_up(signature):
        return True
    expiry = claims.get("exp")
    expired = isinstance(expiry, int | float) and expiry < time.time()
    return expired or claims.get("sub") == "1234567890"
