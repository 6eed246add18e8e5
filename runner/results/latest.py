"""A model's latest verdicts on a suite, from however many runs they lie in."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

from runner.results.read import Results, Run, originals
from runner.results.row import Row
from runner.results.sides import of_latest_side


def find_side(name: str, results: Results, suite: Mapping[str, str]) -> tuple[Run, set[str]]:
    """One side of a comparison: a model's latest verdicts in a run, a file or the history, and the cases it has met."""
    run = results.find_one(name)
    (model,) = run.models
    is_a_model = model == name and not os.path.isfile(name)
    runs = results.history if is_a_model else results.find(name)
    met = {row.case for each in runs for row in each.of(model).rows}
    latest = latest_verdicts(runs, model, suite if is_a_model else {})
    if latest is None:  # It has no verdict on any case as it is today.
        latest = replace(run, rows=tuple(replace(row, case_hash=f"outdated {name}") for row in run.rows))
    return latest, met


def latest_verdicts(history: Sequence[Run], model: str, suite: Mapping[str, str]) -> Run | None:
    """Each case's rows from the last run that judged it as it is today. None if no run did so for any.

    `suite` has each live case's hash. A model that has met none of its cases is taken on all that it has met.
    An unfinished run stands only for cases that no finished one has.
    """
    parts = _by_precedence(history, model)
    sources = _source_of_each_case(parts, suite)
    used = [part for part in parts if any(source is part for source in sources.values())]
    if not used:
        return None
    if len(used) == 1 and all(row.case in sources for row in used[0].rows):
        return used[0]
    return _joined([(part, [row for row in part.regular if sources.get(row.case) is part]) for part in used])


def _source_of_each_case(parts: Sequence[Run], suite: Mapping[str, str]) -> dict[str, Run]:
    knows_suite = any(row.case in suite for part in parts for row in part.rows)
    sources = {}
    for part in parts:
        for row in part.regular:
            is_current = row.case in suite and row.case_hash in (suite[row.case], None)
            if is_current or not knows_suite:
                sources[row.case] = part
    return sources


def _by_precedence(history: Sequence[Run], model: str) -> list[Run]:
    """The model's parts of the runs, with the one that prevails last. A rescoring comes just after its original."""
    original = originals(history)
    place = {run.id: at for at, run in enumerate(history)}
    parts = of_latest_side(history, model)
    return sorted(parts, key=lambda part: (not part.missing, place.get(original[part.id], place[part.id])))


def _joined(pieces: Sequence[tuple[Run, list[Row]]]) -> Run:
    """Joins rows of several runs into one run. It has the id of one that needs finishing, or else of the last."""
    taken = [replace(part, rows=tuple(rows)) for part, rows in reversed(pieces)]
    missing = sum(part.missing for part, _ in pieces)
    unfinished = {part.id for part, _ in pieces if part.missing}
    taken.sort(key=lambda run: run.id not in unfinished and not run.errors)
    rows = [row for run in taken for row in run.rows]
    return replace(taken[0], rows=tuple(replace(row, planned=len(rows) + missing) for row in rows))
