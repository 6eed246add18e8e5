"""Rows of the older one-file scripts: `{"model", "case", "ok", "sec", "log"}`.

They name no run, time, case hash or failure mode, and none is made up for them.
"""

import hashlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

from runner.results.row import Row
from runner.text import one_line

LEGACY_VERSION = 0
_LONGEST_SECONDS = 1e9


def is_legacy(data: Mapping[str, Any]) -> bool:
    return "ok" in data and "passed" not in data


def stable_id(*facts: object) -> str:
    """An id for an attempt whose row has none: the same at every reading, and on every machine."""
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]


def _error_of(ok: object, log: str) -> str | None:
    """The error in an older script's row, if any. Such scripts wrote it as `ok: false` with a mark in the log."""
    if not ok and log.lstrip().startswith("harness-error"):
        return one_line(log)
    return "the script recorded no verdict" if ok is None else None


class LegacyFile:
    """Reads an older script's file as one run, named after it. A case that comes again is a further repeat."""

    def __init__(self, run: str) -> None:
        self._run = run
        self._seen = Counter[tuple[str, str]]()

    def row(self, data: Mapping[str, Any]) -> Row:
        """Converts an older script's row. Raises ValueError, naming the field, for one that makes no sense."""
        model, case, ok, seconds, log = map(data.get, ("model", "case", "ok", "sec", "log"))
        if not isinstance(model, str) or not isinstance(case, str):
            raise ValueError('"model" and "case" must be text')
        if ok not in (True, False, None):
            raise ValueError(f'"ok" cannot be {ok!r:.40}')
        if seconds is not None and (type(seconds) not in (int, float) or not 0 <= seconds < _LONGEST_SECONDS):
            raise ValueError(f'"sec" cannot be {seconds!r:.40}')
        if not isinstance(log, str | None):
            raise ValueError(f'"log" cannot be {log!r:.40}')
        self._seen[model, case] += 1
        repeat = self._seen[model, case]
        error = _error_of(ok, log or "")
        return Row(
            v=LEGACY_VERSION,
            run=self._run,
            attempt=stable_id(self._run, model, case, repeat, ok, seconds),
            model=model,
            case=case,
            repeat=repeat,
            passed=None if error else bool(ok),
            error=error,
            log_tail=log or "",
            model_ms=None if seconds is None else round(seconds * 1000),
        )
