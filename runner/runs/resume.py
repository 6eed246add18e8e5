"""Works out what is left of a run that was cut short."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner.cases.hashing import judging_hash
from runner.edit_format import recorded_format
from runner.errors import InputError
from runner.models.model import Reply
from runner.models.resolve import is_free
from runner.results.journal import Journal, StoredReply
from runner.results.read import read_rows
from runner.results.row import Key, Row
from runner.runs.attempt import JUDGING_FLAGS, Attempt, judging_settings
from runner.runs.options import RunOptions
from runner.runs.resumable import ResumableRun


def what_is_left(
    attempts: Sequence[Attempt],
    resumed: ResumableRun,
    journal: Journal,
    options: RunOptions,
    warn: Callable[[str], None],
) -> tuple[list[Attempt], list[Row]]:
    """The attempts still to make, each with the replies that it already has, and the rows that stand."""
    written = read_rows(resumed.results, warn) if resumed.results.exists() else ()
    own_rows = [row for row in written if row.run == resumed.run]
    rows = {row.key: row for row in own_rows}
    bought = journal.read(warn)
    replies = _replies_by_attempt([*_stored_in(own_rows), *bought.replies])
    left = []
    for attempt in attempts:
        if not stands(rows.get(attempt.key), attempt, options):
            outdated = rows.pop(attempt.key, None)
            reused_from = outdated.reused_from if outdated else None
            in_row = outdated.paid if outdated and not reused_from else 0  # The journal may have been lost.
            attempt = replace(attempt, paid=max(bought.paid[attempt.key], in_row))
            # A free model is asked again: its solution.patch, or its stored reply, may have been mended since.
            paid_for = () if is_free(attempt.model) else replies.get((attempt.key, attempt.case.input_hash), ())
            left.append(replace(attempt, stored=tuple(paid_for), reused_from=reused_from if paid_for else None))
    _warn_of_stranded(rows.values(), resumed.run, warn)
    return left, list(rows.values())


def _stored_in(rows: Iterable[Row]) -> Iterator[StoredReply]:
    for row in rows:
        for turn, reply in enumerate(row.stored_replies()):
            yield StoredReply(row.key, turn, row.input_hash or "", reply)


def _replies_by_attempt(arrivals: Iterable[StoredReply]) -> dict[tuple[Key, str | None], list[Reply]]:
    """Each attempt's replies to one input, a try each. A new reply for a try outdates those of the later tries."""
    replies: dict[tuple[Key, str | None], list[Reply]] = {}
    for stored in arrivals:
        tries = replies.setdefault((stored.key, stored.input_hash), [])
        follows_a_gap = stored.turn > len(tries)
        already_known = stored.turn < len(tries) and tries[stored.turn] == stored.reply
        if not (stored.reply.fault or follows_a_gap or already_known):
            tries[stored.turn :] = [stored.reply]
    return replies


def _warn_of_stranded(standing: Iterable[Row], run: str, warn: Callable[[str], None]) -> None:
    """Warns of the error rows that still stand, because their case or model is no longer there to try again."""
    if cases := sorted({row.case for row in standing if _has_error(row)}):
        cause = f"no longer among this run's cases, so the error cannot be tried again: {', '.join(cases)}"
        warn(f"{cause}; `scar rescore {run}` leaves out retired and deleted cases, and calls no model")


def asked_with(attempts: Sequence[Attempt]) -> dict[str, Mapping[str, Any]]:
    """By model, the settings that decide its replies, for the journal. A caller's own model states none."""
    return {one.model.name: getattr(one.model, "asked_with", {}) for one in attempts}


def require_same_models(
    attempts: Sequence[Attempt], left: Sequence[Attempt], standing: Sequence[Row], resumed: ResumableRun
) -> None:
    """Raises InputError if a model that has replied now has other settings: its replies would pass as one model's."""
    _require_same_formats(attempts, left, standing, resumed.run)
    answered = {one.model.name for one in left if one.stored} | {row.model for row in standing if row.reply is not None}
    recorded = resumed.plan.asked_with
    for model, now in asked_with(attempts).items():
        was = recorded.get(model, now) if model in answered else now
        pairs = {key: (was.get(key), now.get(key)) for key in (*was, *now)}
        if changes := [_change(key, old, new) for key, (old, new) in pairs.items() if old != new]:
            cause = f"{model} gave its replies with other settings: {', '.join(changes)}"
            raise InputError(f"{resumed.run}: {cause}; put that back in the flags or scar.toml, or start a new run")


def _require_same_formats(
    attempts: Sequence[Attempt], left: Sequence[Attempt], standing: Sequence[Row], run: str
) -> None:
    """The replies themselves say what they were asked for, so this holds for a run that has lost its journal too."""
    answered = {row.key: row.settings for row in standing if row.reply is not None}
    answered |= {attempt.key: attempt.stored[0].settings for attempt in left if attempt.stored}
    for attempt in attempts:
        if attempt.key not in answered:
            continue
        was = recorded_format(answered[attempt.key])
        if was is not attempt.edit_format:
            change = _change("edit_format", was, attempt.edit_format)
            cause = f"{attempt.model.name} gave its replies with other settings: {change}"
            raise InputError(f"{run}: {cause}; put that back in the flags or scar.toml, or start a new run")


def _change(key: str, *values: object) -> str:
    was, now = ("unset" if value is None else value for value in values)
    return "another system prompt" if key == "system" else f"{key} was {was} and is now {now}"


def stands(row: Row | None, attempt: Attempt, options: RunOptions) -> bool:
    """Whether the row is a verdict on the case as it is today, under these options."""
    if row is None or not row.was_judged_by(attempt.case.hash, judging_hash(attempt.case)):
        return False
    judged_by = {name: row.settings[name] for name in JUDGING_FLAGS if name in row.settings}
    cut_short = row.tries[-1].passed is False and len(row.feedback) < options.feedback
    return not _has_error(row) and judged_by == judging_settings(options) and not cut_short


def _has_error(row: Row) -> bool:
    """Whether the attempt had an error, at its first try or a later one."""
    return any(one.passed is None for one in row.tries)
