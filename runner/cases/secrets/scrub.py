"""Replaces secrets with stand-ins, the same one wherever the same secret stands."""

import re
from collections.abc import Callable, Iterable, Set
from dataclasses import replace

from runner.cases.secrets.context import KEY_LINE, PRIVATE_KEY
from runner.cases.secrets.policy import SecretPolicy
from runner.cases.secrets.scan import DENIED, Secret, secrets_in
from runner.text import bytes_of, text_of
from runner.tree import File, Tree

_TOKENS = ("a JSON web token", "a key or token", "a bearer token")
_PREFIX = (
    r"AKIA|ASIA|AIza|AccountKey=|https://hooks\.slack\.com/services/|sk-(?:[a-z]+-)?|[a-z]{2,6}[_-](?:live_|pat_)?"
)


class Scrubber:
    """Replaces secrets with stand-ins. Show it every text first: a password may be recognised in only one of them."""

    def __init__(self, policy: SecretPolicy) -> None:
        self._policy = policy
        self._stand_ins: dict[str, str] = {}
        self._numbers: dict[str, int] = {}
        self._finds: dict[str, set[tuple[str, str]]] = {}
        """For each value, its kinds and places."""
        self.places: set[str] = set()
        """Where secrets were found."""

    def learn(self, place: str, text: str, *, report: bool = True) -> None:
        if self._policy.allows_file(place):
            return
        for secret in secrets_in(text, self._policy):
            self.places.update([place] if report else [])
            self._finds.setdefault(secret.value, set()).add((secret.kind, place))
            if secret.kind == PRIVATE_KEY:
                # Line by line, since the same key may be quoted or indented in another way elsewhere.
                for line in re.findall(rf"(?:\\[nr])*({KEY_LINE}|(?<=\s|n)[A-Za-z0-9+/]+=+)", secret.value):
                    self._stand_ins.setdefault(line, self._filler(line, ""))
            elif secret.kind != DENIED:
                prefix = re.match(_PREFIX, secret.value) if len(secret.value) >= 20 else None
                self._stand_ins.setdefault(secret.value, self._filler(secret.value, prefix[0] if prefix else ""))

    def learn_tree(self, tree: Tree) -> None:
        for path, file in sorted(tree.items()):
            self.learn(path, path)
            if not file.binary:
                self.learn(path, text_of(file.data))

    def samples(self, is_test: Callable[[str], bool]) -> set[str]:
        """The tokens that only tests hold, and that have no provider's shape."""
        return {
            value
            for value, finds in self._finds.items()
            if all(kind in _TOKENS and is_test(place) for kind, place in finds)
        }

    def text(self, text: str, keep: Set[str] = frozenset()) -> str:
        for value in _longest_first(self._stand_ins.keys() - keep):
            text = text.replace(value, self._stand_ins[value])
        for pattern in sorted(self._policy.deny, key=lambda pattern: -len(pattern.pattern)):
            text = pattern.sub(self._pseudonym, text)
        return text

    def tree(self, tree: Tree, keep: Set[str] = frozenset()) -> dict[str, File]:
        return {self.path(path): self._file(path, file, keep) for path, file in tree.items()}

    def path(self, path: str) -> str:
        return path if self._policy.allows_file(path) else self.text(path)

    def _file(self, path: str, file: File, keep: Set[str]) -> File:
        if file.binary or self._policy.allows_file(path):
            return file
        data = bytes_of(self.text(text_of(file.data), keep))
        return file if data == file.data else replace(file, data=data)

    def _number(self, value: str) -> int:
        """The number of a value's stand-in. It is a count, not a hash, so that it says nothing of the value."""
        return self._numbers.setdefault(value, len(self._numbers) + 1)

    def _filler(self, value: str, prefix: str) -> str:
        """A stand-in as long as the secret, and with its prefix, for the code that checks either."""
        return f"{prefix}REDACTED{self._number(value)}".ljust(len(value), "X")

    def _pseudonym(self, found: re.Match[str]) -> str:
        """A stand-in for a denied word, in its letter case, so `Acme`, `acme` and `ACME` stay three identifiers."""
        word = found[0]
        if not word or {word, Secret(DENIED, word, 0, 0).id} & set(self._policy.allow):
            return word
        name = f"redacted{self._number(word.lower())}"
        return name.upper() if word.isupper() else name.capitalize() if word[0].isupper() else name


def _longest_first(values: Iterable[str]) -> list[str]:
    """The values, longest first, less those so short that they may stand in other text by chance."""
    return sorted((value for value in values if len(value) >= 8), key=len, reverse=True)
