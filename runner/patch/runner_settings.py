"""Tests and runners' settings inside files that hold other things too. They are put back, and the rest may change."""

from codecs import BOM_UTF8
from dataclasses import replace
from pathlib import PurePosixPath

from runner.languages import LANGUAGES
from runner.languages.settings import SettingsFormat
from runner.text import bytes_of
from runner.tree import File

_UNREADABLE = (ValueError, TypeError, AttributeError, RecursionError)
_FORMATS = {name: form for language in LANGUAGES for name, form in language.runner_settings.items()}


def with_settings_kept(path: str, old: File | None, new: File | None) -> File | None:
    """`new`, with the test runner's settings as `old` had them. `old` itself where the two cannot be told apart."""
    form = _format_of(path)
    if form is None or old == new:
        return new
    if any(file and file.link for file in (old, new)):
        return old
    before, after = _text_of(old), _text_of(new)
    try:
        settings, rest = form.parts(after)
    except _UNREADABLE:
        # The runner cannot read it either, and will say so.
        return new
    try:
        kept, old_rest = form.parts(before)
    except _UNREADABLE:
        # The task may be to fix this very file, settings included.
        return new if _brings_no_settings(form, before, after) else old
    if settings == kept:
        return new
    try:
        restored = form.put_back(before, after)
        restored_settings, restored_rest = form.parts(restored)
        is_sound = restored_settings == kept and (restored_rest == rest or form.may_reclaim)
        if new and is_sound and restored_rest != old_rest:
            mark = BOM_UTF8 if new.data.startswith(BOM_UTF8) else b""
            return replace(new, data=mark + bytes_of(restored))
    except _UNREADABLE:
        pass
    return old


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


def _brings_no_settings(form: SettingsFormat, before: str, after: str) -> bool:
    """For an old file that does not parse: the new one brings in no settings where it had none."""
    return form.parts(after)[0] == form.parts("")[0] or any(word in before for word in form.mentions)


def _text_of(file: File | None) -> str:
    """Always as UTF-8, like the test runner: were another encoding guessed, a stray NUL could hide settings from us."""
    return file.data.decode("utf-8-sig", "surrogateescape") if file else ""
