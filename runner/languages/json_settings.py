"""A test runner's settings in a JSON manifest that has `scripts`, as package.json and composer.json do."""

import json
import re
from functools import partial
from typing import Any

from runner.languages.settings import SettingsFormat, take

_TEST_SCRIPT = re.compile(r"(?:pre|post)?(?:tests?|phpunit)(?:[:_-]|$)")


def json_settings(*tables: str) -> SettingsFormat:
    """The format of a JSON file whose settings are the scripts that run tests, and these top-level keys."""
    words = tuple(f'"{key}' for key in (*tables, "test"))
    return SettingsFormat(partial(_parts, tables), partial(_put_back, tables), words)


def _take_settings(tables: tuple[str, ...], data: Any) -> dict[tuple[str, ...], object]:
    scripts = data.get("scripts") if isinstance(data, dict) else None
    places: list[tuple[str, ...]] = [(table,) for table in tables]
    if isinstance(scripts, dict):
        places += [("scripts", name) for name in scripts if _TEST_SCRIPT.match(name)]
    settings = {keys: take(data, keys) for keys in places}
    return {keys: value for keys, value in settings.items() if value is not None}


def _parts(tables: tuple[str, ...], text: str) -> tuple[object, object]:
    data = json.loads(text or "{}")
    return _take_settings(tables, data), data


def _put_back(tables: tuple[str, ...], old: str, new: str) -> str:
    data = json.loads(new or "{}")
    kept = _take_settings(tables, json.loads(old or "{}"))
    for added in _take_settings(tables, json.loads(new or "{}")).keys() - kept.keys():
        take(data, added)
    for keys, value in kept.items():
        table = data
        for key in keys[:-1]:
            table = table.setdefault(key, {})
        table[keys[-1]] = value
    return json.dumps(data, indent=2) + "\n"
