"""case.toml, and the settings that every kind of case shares."""

import datetime
import re
from typing import Any

from runner.cases.case import Apply, Slice
from runner.declared import Seconds, Texts
from runner.errors import InputError
from runner.globs import is_glob
from runner.limits import MIB
from runner.settings_file import SettingsTable

_LEAST_MEMORY = 16 * MIB
_UNITS = {"": 1, "k": 1024, "m": MIB, "g": 1024 * MIB}

JUDGING_KEYS = ("timeout", "memory", "image", "network", "show", "protect", "expect_log", "verdict", "strict", "apply")
NOTE_KEYS = ("family", "source", "date", "added", "slice", "starter_passes")


def judging_settings(table: SettingsTable) -> dict[str, Any]:
    """The fields of a CodingCase that can change a verdict, as far as case.toml sets them."""
    apply = table.choice("apply", list(Apply))
    fields = {
        "timeout": timeout_in(table),
        "memory": _memory(table),
        "image": table.text("image") or None,
        "network": table.get("network", bool) or None,
        "show": _globs(table, "show"),
        "protect": _globs(table, "protect"),
        "expect_log": _regex(table, "expect_log"),
        "reads_json": False if table.choice("verdict", ("exit", "json")) == "exit" else None,
        "strict": table.get("strict", bool) or None,
        "apply": Apply(apply) if apply else None,
    }
    return {name: value for name, value in fields.items() if value is not None}


def timeout_in(table: SettingsTable) -> float | None:
    seconds: float | None = table.get("timeout", Seconds)
    return seconds


def slice_in(table: SettingsTable) -> Slice | None:
    name = table.choice("slice", list(Slice))
    return Slice(name) if name else None


def source_in(table: SettingsTable) -> str | None:
    """The `source` key as text. It may be a number, such as a ticket's."""
    value = table.values.get("source")
    return str(value) if type(value) is int else (table.text("source") or "").strip() or None


def date_in(table: SettingsTable, name: str) -> datetime.date | None:
    """The `date` key, or else the date that a name such as `2026-04_dst-cent-drift` begins with."""
    value = table.values.get("date")
    if value is None:
        return _leading_date(name)
    return _leading_date(str(value)) or table.refuse("date", "a date such as 2026-04-17")


def added_in(table: SettingsTable) -> datetime.date | None:
    value = table.values.get("added")
    if value is None:
        return None
    return _leading_date(str(value)) or table.refuse("added", "a date such as 2026-04-17")


def _leading_date(text: str) -> datetime.date | None:
    match = re.match(r"(\d{4})-(\d\d)(?:-(\d\d))?(?!\d)", text)
    try:
        return datetime.date(int(match[1]), int(match[2]), int(match[3] or 1)) if match else None
    except ValueError:
        return None


def _memory(table: SettingsTable) -> int | None:
    if "memory" not in table.values:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmg])i?)?b?", str(table.values["memory"]).strip().lower())
    size = int(float(match[1]) * _UNITS[match[2] or ""]) if match else 0
    return size if size >= _LEAST_MEMORY else table.refuse("memory", 'a size such as "256m" or "2g" (at least "16m")')


def _regex(table: SettingsTable, key: str) -> str | None:
    pattern = table.text(key)
    try:
        re.compile(pattern or "")
    except re.error as error:
        raise InputError(f'{table.where}: "{key}" is not a regex: {error}; put \\ before a literal ( [ * + ?') from None
    return pattern or None


def _globs(table: SettingsTable, key: str) -> tuple[str, ...] | None:
    globs: tuple[str, ...] | None = table.get(key, Texts)
    if globs and not all(map(is_glob, globs)):
        table.refuse(key, "globs as in a .gitignore file")
    return globs
