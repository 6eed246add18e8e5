"""A test runner's settings inside files that hold other things too. They are put back, and the rest may change."""

import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from runner.patch.compare import bytes_of, lines_of
from runner.tree import File

_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError)
_PACKAGE_KEYS = (("jest",), ("mocha",), ("ava",), ("scripts", "test"), ("scripts", "pretest"), ("scripts", "posttest"))
_TOML_KEYS = (("tool", "pytest"), ("project", "entry-points", "pytest11"))


@dataclass(frozen=True)
class _Format:
    parts: Callable[[str], tuple[object, object]]
    """The runner's settings, and all the rest."""
    put_back: Callable[[str, str], str]
    """The new text with the old text's settings."""


def _take(data: Any, keys: tuple[str, ...]) -> object:
    """Remove a nested value, and the tables that this leaves empty."""
    if not isinstance(data, dict) or len(keys) == 1:
        return data.pop(keys[0], None) if isinstance(data, dict) else None
    value = _take(data.get(keys[0]), keys[1:])
    if data.get(keys[0]) == {}:
        del data[keys[0]]
    return value


def _toml_parts(text: str) -> tuple[object, object]:
    data = tomllib.loads(text)
    return [_take(data, keys) for keys in _TOML_KEYS], data


def _package_parts(text: str) -> tuple[object, object]:
    data = json.loads(text or "{}")
    return [_take(data, keys) for keys in _PACKAGE_KEYS], data


def _package_put_back(old: str, new: str) -> str:
    before, data = json.loads(old or "{}"), json.loads(new or "{}")
    for *tables, key in _PACKAGE_KEYS:
        value = _take(before, (*tables, key))
        if value is None:
            _take(data, (*tables, key))
        else:
            (data.setdefault(tables[0], {}) if tables else data)[key] = value
    return json.dumps(data, indent=2) + "\n"


def _sections(header: str, text: str) -> list[tuple[bool, str]]:
    """The text cut before each `[section]` line, and whether each piece is the runner's."""
    return [
        (re.match(header, piece) is not None, piece)
        for piece in re.split(
            r"(?<=[\n\r\f\v\x1c-\x1e\x85\u2028\u2029])(?=\[[^\n#;]{1,200}\][ \t]*+(?:[#;\r\n]|$))", text
        )
    ]


def _ini_parts(header: str, text: str) -> tuple[object, object]:
    pieces = _sections(header, text)
    settings = [line.rstrip() for ours, piece in pieces if ours for line in piece.splitlines()]
    rest = [piece.strip() for ours, piece in pieces if not ours and piece.strip()]
    return [line for line in settings if line and not line.lstrip().startswith(("#", ";"))], rest


def _sections_put_back(header: str, old: str, new: str) -> str:
    kept = "".join(piece for ours, piece in _sections(header, old) if ours)
    pieces = _sections(header, new)
    first = next((at for at, (ours, _) in enumerate(pieces) if ours), len(pieces))
    before, after = ("".join(piece for ours, piece in part if not ours) for part in (pieces[:first], pieces[first:]))
    parts = [part for part in (before, kept, after) if part]
    return "".join([part if part.endswith("\n") else part + "\n" for part in parts[:-1]] + parts[-1:])


_INI_HEADER = r"\[\s*(?:tool:)?pytest\s*\]"
_TOML_HEADER = r"""\[+\s*(?:["']?tool["']?\s*\.\s*["']?pytest|project\.entry-points\.["']?pytest11)["']?\s*[.\]]"""
_INI = _Format(partial(_ini_parts, _INI_HEADER), partial(_sections_put_back, _INI_HEADER))

FORMATS = {
    "pyproject.toml": _Format(_toml_parts, partial(_sections_put_back, _TOML_HEADER)),
    "setup.cfg": _INI,
    "tox.ini": _INI,
    "package.json": _Format(_package_parts, _package_put_back),
}


def with_settings_kept(path: str, old: File | None, new: File | None) -> File | None:
    """`new`, with the test runner's settings as `old` had them. `old` itself where the two cannot be told apart."""
    form = FORMATS.get(path.rpartition("/")[2])
    if form is None or old == new:
        return new
    if any(file and file.link for file in (old, new)):
        return old
    before, after = ("".join(lines_of(file.data if file else b"")).removeprefix("\ufeff") for file in (old, new))
    try:
        settings, rest = form.parts(after)
    except _UNREADABLE:
        # The runner cannot read it either, and will say so.
        return new
    try:
        kept, old_rest = form.parts(before)
    except _UNREADABLE:
        # The task may be to mend this very file, settings included.
        return new if _brings_no_settings(form, before, after) else old
    if settings == kept:
        return new
    try:
        mended = form.put_back(before, after)
        if new and rest != old_rest and form.parts(mended) == (kept, rest):
            return replace(new, data=bytes_of(mended))
    except _UNREADABLE:
        pass
    return old


def _brings_no_settings(form: _Format, before: str, after: str) -> bool:
    """For an old file that does not parse: the new one brings in no settings where it had none."""
    words = ("pytest", "jest", "mocha", '"test"', '"ava"')
    return form.parts(after)[0] == form.parts("")[0] or any(word in before for word in words)
