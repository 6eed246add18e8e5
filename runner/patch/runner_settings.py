"""Tests and runners' settings inside files that hold other things too. They are put back, and the rest may change."""

from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from runner.languages import LANGUAGES
from runner.languages.settings import SettingsFormat
from runner.text import bytes_of
from runner.tree import File

_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError)
_FORMATS = {name: form for language in LANGUAGES for name, form in language.runner_settings.items()}


class _Parts(NamedTuple):
    settings: object
    rest: object


def with_settings_kept(path: str, old: File | None, new: File | None) -> File | None:
    """`new`, with the test runner's settings as `old` had them. `old` itself where the two cannot be told apart."""
    form = _format_of(path)
    if form is None or old == new:
        return new
    if any(file and file.link for file in (old, new)):
        return old
    before, after = _text_of(old), _text_of(new)
    new_parts = _parts_of(form, after)
    if new_parts is None:
        # The runner cannot read it either, and will say so.
        return new
    old_parts = _parts_of(form, before)
    if old_parts is None:
        # The task may be to fix this very file, settings included.
        return new if _brings_no_settings(form, before, after) else old
    if new_parts.settings == old_parts.settings:
        return new
    if new is None:
        return old
    return _restored(form, new, before, old_parts, new_parts) or old


def _restored(form: SettingsFormat, new: File, before: str, old_parts: _Parts, new_parts: _Parts) -> File | None:
    """`new` with the old settings put back. None if that fails, harms the rest, or leaves nothing changed."""
    try:
        text = form.put_back(before, _text_of(new))
        data = bytes_of(text)
    except _UNREADABLE:
        return None
    parts = _parts_of(form, text)
    if parts is None or parts.settings != old_parts.settings:
        return None
    keeps_the_rest = parts.rest == new_parts.rest or form.may_reclaim
    if not keeps_the_rest or parts.rest == old_parts.rest:
        return None
    if new.data.startswith(BOM_UTF8):
        data = BOM_UTF8 + data
    return replace(new, data=data)


def with_settings_of(path: str, donor: File | None, file: File | None) -> File | None:
    """`file` with the donor's settings and nothing else of it. `file` itself where the two cannot be told apart."""
    merged, form = with_settings_kept(path, donor, file), _format_of(path)
    if merged is not donor or form is None:
        return merged
    try:
        differs_in_the_rest = form.parts(_text_of(donor))[1] != form.parts(_text_of(file))[1]
    except _UNREADABLE:
        return file
    return file if differs_in_the_rest else donor


def _format_of(path: str) -> SettingsFormat | None:
    name = PurePosixPath(path)
    return _FORMATS.get(name.name) or _FORMATS.get(f"*{name.suffix}")


def _parts_of(form: SettingsFormat, text: str) -> _Parts | None:
    """A text's settings and the rest of it, or None if it does not parse."""
    try:
        return _Parts(*form.parts(text))
    except _UNREADABLE:
        return None


def _brings_no_settings(form: SettingsFormat, before: str, after: str) -> bool:
    """Whether the new text brings in no settings where the old one, which does not parse, had none."""
    return form.parts(after)[0] == form.parts("")[0] or any(word in before for word in form.mentions)


def _text_of(file: File | None) -> str:
    """A file read as UTF-8, as the test runner reads it. Under a guessed encoding, a stray NUL could hide settings."""
    return file.data.decode("utf-8-sig", "surrogateescape") if file else ""
