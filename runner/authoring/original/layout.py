"""Tells reformatting from a change to what code does."""

import re

from runner.authoring.ranking import behave_alike


def without_layout(text: bytes) -> bytes:
    """Takes out what formatters change: spacing, the kind of quotes, semicolons and trailing commas."""
    return re.sub(rb",(?=[)\]}])", b"", re.sub(rb"[\s;]+", b"", text)).replace(b"'", b'"')


def differ_in_layout_only(path: str, old: bytes, new: bytes) -> bool:
    """In Python, indentation has a meaning, so its parser is asked."""
    return behave_alike(path, old, new) if path.endswith(".py") else without_layout(old) == without_layout(new)
