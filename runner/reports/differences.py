"""What else differs between two sets of rows, and could explain a changed verdict."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from runner.display.phrases import some
from runner.results.read import Run
from runner.results.row import Row


@dataclass(frozen=True)
class Difference:
    what: str
    before: str
    after: str


def differences_between(baseline: Run, candidate: Run, shared: set[str]) -> Iterator[Difference]:
    """What else changed, that could explain a changed verdict. What a run does not record is no difference."""
    before, after = (_conditions([row for row in run.rows if row.case in shared]) for run in (baseline, candidate))
    only_one_has_an_agent = bool(before["agent"]) != bool(after["agent"])
    for what in {**before, **after}:
        if only_one_has_an_agent and what in _OF_ONE_WAY_OF_SOLVING:
            continue
        old, new = before.get(what, set()), after.get(what, set())
        may_be_unrecorded = what in _RECORDED or baseline.legacy or candidate.legacy
        if may_be_unrecorded and not (old and new):
            continue
        if old != new:
            yield Difference(what, some(sorted(old)) or "not set", some(sorted(new)) or "not set")


_RECORDED = ("served_model", "sandbox", "image")
_OF_ONE_WAY_OF_SOLVING = ("max_steps", "agent_timeout", "agent_hash", "agent_version", "edit_format")


def _conditions(rows: Sequence[Row]) -> dict[str, set[str]]:
    values = {name: {getattr(row, name) for row in rows} - {None} for name in ("agent", *_RECORDED)}
    # The seed counts up with the repeats, so more repeats would look like other seeds.
    kinds = {(repr(row.settings), row.repeat == 1): row for row in rows}
    for files in {repr(row.agent_files): row.agent_files for row in rows}.values():
        for path, file in files.items():
            values.setdefault(f"file {path}", set()).add(f"#{str(file.get('hash'))[:8]}")
    for row in kinds.values():
        for name, value in row.settings.items():
            if name == "seed" and row.repeat > 1:
                continue
            plain = int(value) if isinstance(value, float) and value.is_integer() else value
            values.setdefault(name, set()).add(plain if isinstance(plain, str) else json.dumps(plain, sort_keys=True))
    return values
