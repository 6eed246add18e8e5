"""The forms in which a model can be asked to write its change."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

SETTING = "edit_format"
"""Its key in scar.toml, and in the `settings` of a reply and a row."""


class EditFormat(StrEnum):
    DIFF = "diff"
    SEARCH_REPLACE = "search-replace"
    WHOLE = "whole"
    APPLY_PATCH = "apply-patch"


NAMES = tuple(each.value for each in EditFormat)


def recorded_format(settings: Mapping[str, Any]) -> EditFormat:
    """The format that a reply was asked for in, by its `settings` or its row's."""
    name = settings.get(SETTING)
    return EditFormat(name) if name in NAMES else EditFormat.DIFF


def with_format(settings: Mapping[str, Any], edit_format: EditFormat) -> dict[str, Any]:
    """The settings with the edit format recorded. A diff is not, so that its rows compare alike whatever their age."""
    recorded = {name: value for name, value in settings.items() if name != SETTING}
    if edit_format is not EditFormat.DIFF:
        recorded[SETTING] = edit_format.value
    return recorded
