"""A side is one thing: a model's rows join only if its id, its settings and its agent were the same."""

from collections.abc import Callable, Iterable, Sequence

from runner.results.read import Run, originals
from runner.results.row import Row

_SETTINGS = ("temperature", "top_p", "max_tokens", "reasoning_effort", "system_hash", "body")
_CASES_OF_AN_OUTAGE = 4


def of_latest_side(runs: Sequence[Run], model: str) -> list[Run]:
    """The model's parts of these runs, less those in which its name stood for something else. Both are oldest first."""
    parts = [run.of(model) for run in runs if model in run.models]
    original = originals(runs)
    place = {run.id: at for at, run in enumerate(runs)}
    known = [part for part in parts if any(row.side_hash or row.passed is not None for row in part.rows)]
    latest = max(known, key=lambda part: place.get(original[part.id], place[part.id]), default=None)
    return [part for part in parts if latest is None or part is latest or is_same_side(part, latest)]


def is_same_side(one: Run, other: Run) -> bool:
    """Whether two runs are of one side: by `side_hash`, or without it by the served model and the recorded settings."""
    hashes = [{row.side_hash for row in run.rows} - {None} for run in (one, other)]
    if all(hashes):
        return hashes[0] <= hashes[1]
    seen = [{_recorded(row) for row in run.rows if row.served_model} for run in (one, other)]
    return not (all(seen) and seen[0].isdisjoint(seen[1]))


def _recorded(row: Row) -> str:
    return repr([row.served_model, *map(row.settings.get, _SETTINGS)])


def outages(rows: Iterable[Row]) -> list[Row]:
    """The rows of rounds in which every case failed on one and the same reply: a notice from the endpoint."""
    rounds: dict[tuple[str, int], list[Row]] = {}
    for row in rows:
        if row.passed is not None and not row.reused_from:
            rounds.setdefault((row.run, row.repeat), []).append(row)
    return [row for its in rounds.values() if _is_outage(its) for row in its]


def _is_outage(rows: Sequence[Row]) -> bool:
    if len({row.case for row in rows}) < _CASES_OF_AN_OUTAGE or any(row.passed for row in rows):
        return False
    return len({row.reply for row in rows}) == 1


def stored_tries(runs: Sequence[Run], model: str, fits: Callable[[Row], bool]) -> dict[str, list[Row]]:
    """By case, the model's verdicts that fit: each reply once, and the newest run's first. `runs` are oldest first.

    No verdict has a say in the order, so a decision can take them one by one as if they were new.
    """
    original = originals(runs)
    replies: dict[tuple[str, str], Row] = {}
    for row in (row for run in runs for row in run.of(model).rows if row.passed is not None and fits(row)):
        replies[row.case, row.origin(original[row.run])] = row  # Of a reply's judgings, the last stands.
    times = {run.id: run.time for run in runs}

    def age(key: tuple[str, str]) -> tuple[str, str, int]:
        run, _, repeat = key[1].rpartition("/")
        return times.get(run, ""), run, -int(repeat) if repeat.isdecimal() else 0

    tries: dict[str, dict[object, Row]] = {}
    for key in sorted(replies, key=age, reverse=True):
        row = replies[key]
        # With one seed, two runs gave one reply.
        tries.setdefault(row.case, {}).setdefault(str(row.settings.get("seed", key)), row)
    return {case: list(its.values()) for case, its in tries.items()}
