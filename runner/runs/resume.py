"""Works out what is left of a run that was cut short."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from runner.models.model import Reply
from runner.models.resolve import is_free
from runner.results.journal import Journal, StoredReply
from runner.results.read import read_rows
from runner.results.row import Key, Row
from runner.runs.attempt import Attempt, judging_settings
from runner.runs.earlier import Earlier
from runner.runs.options import RunOptions


def what_is_left(
    attempts: Sequence[Attempt], earlier: Earlier, journal: Journal, options: RunOptions, warn: Callable[[str], None]
) -> tuple[list[Attempt], list[Row]]:
    """The attempts still to make, each with the replies that it already has, and the rows that stand."""
    rows: dict[Key, Row] = {}
    replies: dict[tuple[Key, str | None], list[Reply]] = {}

    def keep(stored: StoredReply) -> None:
        tries = replies.setdefault((stored.key, stored.input_hash), [])
        if (
            not stored.reply.fault
            and stored.turn <= len(tries)
            and tries[stored.turn : stored.turn + 1] != [stored.reply]
        ):
            tries[stored.turn :] = [stored.reply]

    for row in read_rows(earlier.results, warn) if earlier.results.exists() else ():
        if row.run == earlier.run:
            rows[row.key] = row
            for turn, reply in enumerate(row.stored_replies()):
                keep(StoredReply(row.key, turn, row.input_hash or "", reply))
    for stored in journal.replies(warn):
        keep(stored)
    left = []
    for attempt in attempts:
        if not _stands(rows.get(attempt.key), attempt, options):
            rows.pop(attempt.key, None)
            # A free model is asked again: its solution.patch, or its stored reply, may have been mended since.
            bought = () if is_free(attempt.model) else replies.get((attempt.key, attempt.case.input_hash), ())
            left.append(replace(attempt, stored=tuple(bought)))
    return left, list(rows.values())


def _stands(row: Row | None, attempt: Attempt, options: RunOptions) -> bool:
    if row is None or row.case_hash != attempt.case.hash:
        return False
    tries = (row, *row.feedback)
    judged_by = {name: row.settings[name] for name in ("timeout", "strict") if name in row.settings}
    cut_short = tries[-1].passed is False and len(row.feedback) < options.feedback
    return all(one.passed is not None for one in tries) and judged_by == judging_settings(options) and not cut_short
