"""Typed reading of case.toml and scar.toml, with errors that name the file, the key and the fix."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NoReturn

from runner.declared import converted, one_of, settings_of
from runner.errors import InputError, did_you_mean
from runner.text import read_text, retype, shown


@dataclass(frozen=True)
class SettingsTable:
    """One table of a settings file. Each getter gives None for a key that is absent."""

    values: Mapping[str, Any]
    where: str
    prefix: str = ""

    @classmethod
    def read(cls, path: Path) -> "SettingsTable":
        """The file's top table; an empty one if there is no such file."""
        if not path.exists():
            return cls({}, shown(path))
        text = read_text(path)
        try:
            return cls(tomllib.loads(text), shown(path))
        except tomllib.TOMLDecodeError as error:
            place = re.search(r"line (\d+), column (\d+)", str(error))
            there = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :] if place else ""
            fix = retype(there) or "fix that line (text needs quotes, and a \\ needs single ones)"
            raise InputError(f"{shown(path)}: not valid TOML: {error}; {fix}") from None

    def only(self, *known: str) -> "SettingsTable":
        """Refuse any other key: a misspelt setting that is ignored would change verdicts in silence."""
        for key in self.values:
            if key not in known:
                hint = did_you_mean(key, known) or f" (known keys: {', '.join(known)})"
                raise InputError(f'{self.where}: unknown key "{self.prefix}{key}"{hint}')
        return self

    def refuse(self, key: str, wanted: str) -> NoReturn:
        raise InputError(f'{self.where}: "{self.prefix}{key}" must be {wanted}, not {self.values[key]!r}')

    def get(self, key: str, kind: Any) -> Any:
        """The key's value, as one of the kinds of `declared`."""
        if self.values.get(key) is None:
            return None
        try:
            return converted(self.values[key], kind)
        except ValueError as wanted:
            self.refuse(key, str(wanted))

    def given(self, cls: type) -> dict[str, Any]:
        """The values that the table has for the fields of a dataclass."""
        settings = settings_of(cls)
        return {key: self.get(key, settings[key].kind) for key in keys_of(cls) if key in self.values}

    def table(self, key: str) -> "SettingsTable":
        return SettingsTable(self.get(key, dict) or {}, self.where, f"{self.prefix}{key}.")

    def text(self, key: str) -> str | None:
        text: str | None = self.get(key, str)
        return text

    def choice(self, key: str, choices: Collection[str]) -> str | None:
        chosen: str | None = self.get(key, Annotated[str, one_of(choices)])
        return chosen


def keys_of(cls: type) -> list[str]:
    """The fields of a dataclass that a settings file may set."""
    return [name for name, setting in settings_of(cls).items() if setting.flag is None or setting.flag.in_toml]
