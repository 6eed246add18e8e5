"""The baseline's stored tries come first. Each is copied into the run as it is used, so the run's rows are whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from runner.decide.terms import MOST_REPEATS, Terms
from runner.models.resolve import is_free
from runner.results.read import Run, originals
from runner.results.row import Row
from runner.results.sides import outages, stored_tries
from runner.runs.attempt import Attempt
from runner.runs.driver import Work
from runner.runs.options import RunOptions
from runner.runs.resume import stands
from runner.text import counted


def with_stored_tries(
    work: Work, terms: Terms, history: Sequence[Run], options: RunOptions, say: Callable[[str], None]
) -> Work:
    """The work, with the baseline's attempts settled by its stored tries. One that was begun keeps its own reply."""
    original = originals(history)
    others = [run for run in history if original[run.id] != work.run]
    used = {(row.case, row.reused_from) for row in work.standing}
    used |= {(attempt.case.name, attempt.reused_from) for attempt in work.attempts}
    tries = {
        case: [row for row in rows if (case, row.origin(original[row.run])) not in used]
        for case, rows in usable_tries(work.attempts, terms, others, options).items()
    }
    if count := sum(map(len, tries.values())):
        say(f"{terms.baseline} has {counted(count, 'stored try', 'stored tries')} of these cases, which come first")
    attempts = []
    for attempt in work.attempts:
        left = tries.get(attempt.case.name) if attempt.model.name == terms.baseline else None
        if left and not (attempt.stored or attempt.paid) and (row := _next_try(left, attempt)):
            left.remove(row)
            copy = replace(row, repeat=attempt.repeat, reused_from=row.origin(original[row.run]))
            attempt = replace(attempt, settled=copy)
        attempts.append(attempt)
    return replace(work, attempts=attempts)


def _next_try(left: Sequence[Row], attempt: Attempt) -> Row | None:
    """The stored try to use for an attempt.

    A try whose seed this run may send stands only in the round of that seed, or it would count twice.
    """
    base = getattr(attempt.model, "asked_with", {}).get("seed")
    if base is None:
        return left[0]
    own = [row for row in left if row.settings.get("seed") == base + attempt.repeat]
    others = [row for row in left if row.settings.get("seed") not in range(base + 1, base + MOST_REPEATS + 1)]
    return next(iter(own + others), None)


def usable_tries(
    attempts: Sequence[Attempt], terms: Terms, history: Sequence[Run], options: RunOptions
) -> dict[str, list[Row]]:
    """The stored verdicts of today's baseline on today's cases, by case. A free model is simply asked again."""
    if terms.fresh or terms.stored_run:
        return {}
    todays = {one.case.name: one for one in attempts if one.model.name == terms.baseline and not is_free(one.model)}

    notices = outages(row for run in history for row in run.of(terms.baseline).rows)
    spoilt = {(row.case, row.origin(row.run)) for row in notices}

    def fits(row: Row) -> bool:
        attempt = todays.get(row.case)
        if attempt is None or (row.case, row.origin(row.rescored_from or row.run)) in spoilt:
            return False
        return row.side_hash == attempt.side_hash and stands(row, attempt, options)

    return stored_tries(history, terms.baseline, fits)
