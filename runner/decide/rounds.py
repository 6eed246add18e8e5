"""Makes the tries that the rule asks for, round by round, as one ordinary run."""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runner.cases.case import Case
from runner.decide.reuse import usable_tries, with_stored_tries
from runner.decide.suspects import grounds
from runner.decide.terms import Question
from runner.decide.wording import progress_line
from runner.display.phrases import some
from runner.errors import InputError
from runner.results.journal import Journal
from runner.results.read import Run, read_rows
from runner.results.row import Key, Row
from runner.runs.attempt import Attempt
from runner.runs.driver import NextRound, RunResult, Watcher, Work, drive
from runner.runs.plan import RunPlan
from runner.runs.resumable import ResumableRun
from runner.runs.resume import require_same_models, what_is_left
from runner.runs.start import attempts_of, new_work, planned_models
from runner.workspace import Workspace


def run_rounds(
    question: Question,
    cases: Sequence[Case],
    plan: RunPlan,
    workspace: Workspace,
    out: Path | None,
    resumed: ResumableRun | None,
    history: Sequence[Run],
    watcher: Watcher,
) -> RunResult:
    terms = question.terms

    def next_round(rows: Sequence[Row]) -> NextRound:
        standing = question.standing(rows)
        return NextRound([terms.key_of(one) for one in standing.wanted], progress_line(standing))

    def held_for(rows: Sequence[Row]) -> set[str]:
        standing = question.standing(rows)
        blamed = set(standing.suspects if standing.holds else ())
        blamed |= {case for bet in grounds(standing) for case in bet.cases}
        return blamed & {row.case for row in rows if row.model == terms.candidate and row.passed is False}

    with contextlib.ExitStack() as stack:
        models = stack.enter_context(planned_models(plan, workspace, cases))
        possible = attempts_of(cases, models, workspace, replace(plan.options, repeat=terms.max_repeats), watcher)
        _require_pairs(possible, question)
        selected = tuple(sorted({*question.families, *terms.left_out}))
        work = new_work(possible, workspace, out, replace(plan.stored, decide=terms.to_json(), selected=selected))
        journal, begun = None, set[Key]()
        if resumed:
            journal = stack.enter_context(contextlib.closing(Journal(resumed.journal, resumed.run)))
            work, begun = _taken_up(work, resumed, journal, plan, watcher)
        work = with_stored_tries(work, terms, history, plan.options, watcher.say)
        wanted = begun.union(next_round(work.standing).keys)
        first = [attempt for attempt in work.attempts if attempt.key in wanted]
        reserve = work.attempts if first else ()
        work = replace(work, attempts=first, reserve=reserve, next_round=next_round, decide=terms.to_json())
        regular = math.inf if question.rule.goal else terms.repeat
        return drive(replace(work, held_for=held_for, regular_repeats=regular), plan.options, watcher, journal)


def stored_counts(
    question: Question, cases: Sequence[Case], plan: RunPlan, workspace: Workspace, history: Sequence[Run]
) -> list[int]:
    """How many stored tries the baseline has of each case. None are known if it cannot be opened, as with no key."""
    terms = question.terms
    with contextlib.suppress(InputError), planned_models(plan, workspace, cases) as models:
        attempts = attempts_of(cases, models, workspace, replace(plan.options, repeat=1), Watcher())
        return [len(rows) for rows in usable_tries(attempts, terms, history, plan.options).values()]
    return []


def _taken_up(
    work: Work, resumed: ResumableRun, journal: Journal, plan: RunPlan, watcher: Watcher
) -> tuple[Work, set[Key]]:
    """The work left of a resumed run, and the attempts that it has begun. Those are finished, needed or not."""
    left, standing = what_is_left(work.attempts, resumed, journal, plan.options, watcher.say)
    require_same_models(work.attempts, left, standing, resumed)
    written = read_rows(resumed.results, lambda _: None) if resumed.results.exists() else ()
    begun = {row.key for row in written if row.run == resumed.run}
    begun |= {attempt.key for attempt in left if attempt.stored}
    return replace(work, run=resumed.run, results=resumed.results, attempts=left, standing=standing), begun


def _require_pairs(possible: Sequence[Attempt], question: Question) -> None:
    have = {(attempt.model.name, attempt.case.name) for attempt in possible}
    for model in question.terms.asked:
        if lacking := [case for case in question.families if (model, case) not in have]:
            raise InputError(f"{model} has no answer to {some(lacking)}; give each a `solution`, or leave them out")
