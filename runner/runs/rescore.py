"""Judges a run's stored replies again, with today's verifiers, as a new run."""

import contextlib
import math
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.cases.case import Case
from runner.cases.find import Broken, Selection, survey
from runner.errors import InputError, ModelFault
from runner.models.model import Reply, Request
from runner.results.read import Run
from runner.results.row import Row
from runner.runs.attempt import Attempt
from runner.runs.driver import Work
from runner.runs.options import RunOptions, options_for
from runner.runs.resumable import plan_of
from runner.runs.resume import stands
from runner.runs.stored_plan import StoredPlan
from runner.workspace import Workspace


@dataclass(frozen=True)
class Skipped:
    case: str
    why: str


@dataclass(frozen=True)
class VerdictChange:
    before: Row
    after: Row

    def to_json(self) -> dict[str, object]:
        names = {name: getattr(self.after, name) for name in ("case", "model", "repeat", "attempt")}
        return {**names, "was": self.before.outcome, "now": self.after.outcome}


@dataclass(frozen=True)
class _Absent:
    """Stands for a model by name alone, so that rescoring cannot reach one."""

    name: str

    def ask(self, request: Request) -> Reply:
        raise ModelFault("no reply is stored for this attempt")


def narrowed(source: Run, workspace: Workspace, selection: Selection) -> Run:
    """The run's rows on the selected cases, as if it had had no others."""
    if selection == Selection():
        return source
    names = {case.name for case in survey(workspace, selection)}
    rows = tuple(replace(row, planned=None) for row in source.rows if row.case in names)
    if not rows:
        raise InputError(
            f"{source.id}: this run has none of the selected cases; `scar report {source.id}` shows its own"
        )
    return replace(source, rows=rows)


def rescoring(source: Run, workspace: Workspace, run: str, results: Path) -> tuple[Work, list[Skipped]]:
    before = plan_of(source, workspace)[1]
    plan = StoredPlan(rescored_from=source.id, selections=before.selections, watch=source.rows[0].watch)
    if source.decide:
        plan = replace(plan, options=before.options)  # Among them are the limits of its gate.
    cases = _cases_for(plan.selections_in(workspace), workspace)
    attempts, skipped = [], {}
    for row in source.rows:
        case = cases.get(row.case)
        if why := _why_not(row, case):
            skipped[row.case] = Skipped(row.case, why)
        elif isinstance(case, Case):
            # An attempt that got no reply stays an error. Left out, it would make a broken run look whole.
            problem = None if row.reply is not None else f"no reply is stored: {row.error}"
            attempt = Attempt(_Absent(row.model), case, row.repeat, row.stored_replies(), problem)
            attempts.append(replace(attempt, paid=row.paid, side_hash=row.side_hash, reused_from=row.reused_from))
    unasked = Counter({model: source.of(model).missing for model in source.models})
    work = Work(
        run, workspace, results, attempts, plan=plan, rescored_from=source.id, unasked=unasked, decide=source.decide
    )
    first_extra = min((row.repeat for row in source.rows if row.extra), default=math.inf)
    return replace(work, regular_repeats=first_extra - 1), list(skipped.values())


def keeping_unchanged(work: Work, source: Run, options: RunOptions) -> Work:
    """The same work, but a verdict whose case and flags have not changed is taken over and not judged again."""
    rows = {row.key: row for row in source.rows if row.judging_hash}  # Without one, a row cannot show that.
    attempts = [
        replace(attempt, settled=rows[attempt.key]) if stands(rows.get(attempt.key), attempt, options) else attempt
        for attempt in work.attempts
    ]
    return replace(work, attempts=attempts)


def rescoring_options(source: Run, workspace: Workspace, flags: Mapping[str, Any]) -> RunOptions:
    """The options for a rescoring: the run's own --timeout and --strict hold unless `flags` sets them."""
    settings = next((row.settings for row in reversed(source.rows) if row.reply is not None), {})
    as_it_was = {"timeout": settings.get("timeout"), "strict": bool(settings.get("strict")), "feedback": 0}
    return options_for(workspace, as_it_was | {name: value for name, value in flags.items() if value is not None})


def changes(before: Run, after: Run) -> list[VerdictChange]:
    """The attempts that now have another verdict."""
    earlier = {row.key: row for row in before.rows}
    pairs = (VerdictChange(earlier[row.key], row) for row in sorted(after.rows, key=lambda row: (row.case, row.key)))
    return [pair for pair in pairs if pair.before.outcome != pair.after.outcome]


def _cases_for(selections: list[Selection], workspace: Workspace) -> dict[str, Case | Broken]:
    """The cases by name: first from where the run took them, which may be anywhere, and then from the workspace."""
    cases: dict[str, Case | Broken] = {}
    paths = [target for selection in selections for target in selection.targets if os.path.isabs(target)]
    for selection in (*(Selection((path,)) for path in paths), Selection(retired=True)):
        with contextlib.suppress(InputError):
            for case in survey(workspace, selection):
                cases.setdefault(case.name, case)
    return cases


def _why_not(row: Row, case: Case | Broken | None) -> str | None:
    if row.reply is None and row.error is None:
        return "its rows hold no reply"
    if case is None:
        return "the workspace has no such case any more"
    if isinstance(case, Broken):
        return f"it does not load: {case.problem}"
    if case.retired:
        return "it is retired"
    if row.input_hash != case.input_hash:
        return "its prompt or starter changed, so the stored reply answers another question"
    return None
