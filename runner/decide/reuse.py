"""The baseline's stored tries come first. Each is copied into the run as it is used, so the run's rows are whole."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from runner.decide.terms import Terms
from runner.models.resolve import is_free
from runner.results.read import Run, originals
from runner.results.row import Row
from runner.results.sides import stored_tries
from runner.runs.attempt import Attempt
from runner.runs.driver import Work
from runner.runs.options import RunOptions
from runner.runs.resume import stands
from runner.text import counted


def with_stored_tries(
    work: Work, terms: Terms, history: Sequence[Run], options: RunOptions, say: Callable[[str], None]
) -> Work:
    """An attempt of the baseline's that has been begun keeps its own reply."""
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
        if left and not (attempt.stored or attempt.paid):
            row = left.pop(0)
            copy = replace(row, repeat=attempt.repeat, reused_from=row.origin(original[row.run]))
            attempt = replace(attempt, settled=copy)
        attempts.append(attempt)
    return replace(work, attempts=attempts)


def usable_tries(
    attempts: Sequence[Attempt], terms: Terms, history: Sequence[Run], options: RunOptions
) -> dict[str, list[Row]]:
    """By case: verdicts on it as it is today, of the baseline as it is today. A free model is simply asked again."""
    if terms.fresh or terms.stored_run:
        return {}
    todays = {one.case.name: one for one in attempts if one.model.name == terms.baseline and not is_free(one.model)}

    def fits(row: Row) -> bool:
        attempt = todays.get(row.case)
        return attempt is not None and row.side_hash == attempt.side_hash and stands(row, attempt, options)

    return stored_tries(history, terms.baseline, fits)
