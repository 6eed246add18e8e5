"""The [secrets] table of scar.toml: what else must not leave the building, and what is a false alarm."""

import re
from dataclasses import dataclass
from functools import cached_property

from runner.declared import Texts
from runner.errors import InputError
from runner.globs import name_matches
from runner.workspace import Workspace

_REGEX = "re:"
_SHORTEST_DENIED = 3


@dataclass(frozen=True)
class SecretPolicy:
    deny: tuple[re.Pattern[str], ...] = ()
    allow: tuple[str, ...] = ()
    """Ids of findings, the harmless texts themselves, and globs of files."""

    @classmethod
    def of(cls, workspace: Workspace) -> "SecretPolicy":
        table = workspace.settings.table("secrets").only("deny", "allow")
        entries = enumerate(table.get("deny", Texts) or (), 1)
        deny = tuple(_denied(entry, f'{table.where}: entry {number} of "secrets.deny"') for number, entry in entries)
        return cls(deny, table.get("allow", Texts) or ())

    @cached_property
    def terms(self) -> tuple[object, ...]:
        """All that decides what is a secret, for the key of a result that is remembered."""
        return [pattern.pattern for pattern in self.deny], self.allow

    def allows_file(self, path: str) -> bool:
        """Whether `allow` matches the path from any folder on: one glob serves the repository, starter/ and hidden/."""
        globs = (f"{glob}*" if glob.endswith("/") else glob for glob in self.allow)
        return name_matches(f"/{path}", (f"*/{glob.removeprefix('./')}" for glob in globs))


def _denied(entry: str, where: str) -> re.Pattern[str]:
    if not entry.startswith(_REGEX):
        if len(entry.strip()) < _SHORTEST_DENIED:
            raise InputError(rf"{where} is so short that it is in every file; for a whole word, write 're:\bWORD\b'")
        return re.compile(re.escape(entry.strip()), re.IGNORECASE)
    try:
        pattern = re.compile(entry.removeprefix(_REGEX), re.IGNORECASE | re.MULTILINE)
    except re.error as error:
        raise InputError(f'{where} is not a regex: {error}; fix it, or drop "{_REGEX}" to match plain text') from None
    if pattern.search(""):
        raise InputError(f"{where} matches empty text, and so every file; use + where it has *")
    return pattern
