"""The steps of `scar decide`."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.cases.case import Case
from runner.cases.find import Selection, cases_by_name
from runner.commands._formats import Output
from runner.commands._gating import original_of, resume_command, ruled
from runner.commands._options import say
from runner.commands._reading import context_of, reading
from runner.decide.estimate import estimate, estimate_blocks, estimate_json
from runner.decide.rounds import run_rounds, stored_counts
from runner.decide.stored import accepting, question_of, question_on, terms_for, with_flags
from runner.decide.terms import Question, Terms
from runner.display.document import for_markdown, for_terminal
from runner.errors import Exit, InputError
from runner.reports.thresholds import GateThresholds
from runner.reports.views.as_json import dumped
from runner.results.read import Run, read_runs
from runner.runs.plan import RunPlan, make_plan, planned_cases, to_resume
from runner.runs.resumable import ResumableRun, plan_of
from runner.runs.sendable import check_prompts
from runner.runs.views.progress import progress
from runner.text import one_line, shown
from runner.workspace import Workspace

_NOT_OPTIONS = ("max_repeats", "false_holds", "margin", "better", "accept", "fresh", "diffs")
"""The flags that the run's plan does not keep. Its terms keep most."""


@dataclass(frozen=True)
class PreparedRun:
    question: Question
    cases: list[Case]
    plan: RunPlan
    rows: Path | None
    resumed: ResumableRun | None
    history: list[Run]


def prepare(
    names: tuple[str, str] | None,
    selection: Selection,
    resume: str | None,
    rows: Path | None,
    workspace: Workspace,
    flags: Mapping[str, Any],
) -> PreparedRun:
    """Prepares a run of `scar decide`, and finds all bad input before anything is paid for."""
    least = GateThresholds.read(workspace.settings, flags).min_repeats or 0
    with reading(workspace) as results:
        terms = terms_for(*names, flags["agent"], results, workspace) if names else None
        resumed = None
        if resume is not None:
            resumed, selection, rows = to_resume(resume, workspace, selection, rows, terms.asked if terms else ())
        if resumed:
            terms = _resumed_terms(resumed, terms)
        elif terms:
            terms = replace(terms, repeat=max(least, terms.repeat), max_repeats=max(least, terms.max_repeats))
        else:
            raise InputError(f"{rows}: it holds no run to resume; give OLD and NEW to start one")
        terms = with_flags(terms, flags, begun=resumed is not None)
        for_plan = {name: value for name, value in flags.items() if name not in _NOT_OPTIONS}
        for_plan |= {"models": terms.asked, "agent": None, "repeat": terms.repeat}  # The names say which agent.
        plan = make_plan(workspace, selection, for_plan, resumed)
        cases = planned_cases(plan, workspace, resumed is not None, say)
        if not cases:
            raise InputError("none of the run's cases is left; `scar decide --from RUN` reads its rows as they are")
        here = {case.name for case in cases}
        terms = replace(terms, left_out=_gone(_selected_in(resumed), here, workspace) if resumed else ())
        terms = accepting(terms, flags["accept"], {*here, *terms.left_out})
        question = question_on(cases, terms, results, workspace, say)
        cases = [case for case in cases if case.name in question.families]
        return PreparedRun(question, cases, plan, rows, resumed, results.history)


def _selected_in(resumed: ResumableRun) -> set[str]:
    runs = read_runs([resumed.results], lambda _: None) if resumed.results.exists() else []
    return {*resumed.plan.selected, *(row.case for run in runs if run.id == resumed.run for row in run.rows)}


def _gone(selected: Iterable[str], here: Collection[str], workspace: Workspace) -> tuple[str, ...]:
    """The selected cases that are missing and not retired. Only retiring takes a case out of a decision."""
    missing = {case for case in selected if case not in here}
    retired = {name for name, case in cases_by_name(workspace, missing).items() if case.retired}
    return tuple(sorted(missing - retired))


def _resumed_terms(resumed: ResumableRun, typed: Terms | None) -> Terms:
    if source := resumed.plan.rescored_from:
        fix = f"`scar decide --from {resumed.run}` reads it, and `scar decide --resume {source}` goes on"
        raise InputError(f"{resumed.run}: a rescored run is not resumed; {fix}")
    terms = Terms.from_json(resumed.plan.decide, resumed.run)
    if typed and (typed.baseline, typed.asked, typed.stored_run) != (terms.baseline, terms.asked, terms.stored_run):
        sides = f"{terms.candidate} against {terms.baseline}"
        raise InputError(f"{resumed.run}: this run decides on {sides}; leave --resume out to start another")
    return terms


def print_estimate(prepared: PreparedRun, workspace: Workspace, output: Output) -> None:
    question, options = prepared.question, prepared.plan.options
    check_prompts(prepared.cases, workspace, options, prepared.plan.models)
    with reading(workspace) as results:
        stored = stored_counts(question, prepared.cases, prepared.plan, workspace, prepared.history)
        it = estimate(question, prepared.cases, context_of(workspace, results, {}), options, workspace, stored)
    if output.format == "json":
        text = dumped(**estimate_json(question, it))
    else:
        text = (for_markdown if output.format == "markdown" else for_terminal)(estimate_blocks(question, it))
    Output(output.format, None).write(text)
    say("dry run: nothing was sent")


def by_running(prepared: PreparedRun, workspace: Workspace, output: Output, diffs: bool) -> Exit:
    question, plan, cases, history = prepared.question, prepared.plan, prepared.cases, prepared.history
    with progress() as watcher:
        ending = run_rounds(question, cases, plan, workspace, prepared.rows, prepared.resumed, history, watcher)
    if ending.stopped_by and ending.missing:
        say(f"stopped: {one_line(ending.stopped_by, 1000)}")
    say(f"Rows: {shown(ending.run.path)}\n")
    if ending.interrupted:
        say(f"interrupted; to go on: {resume_command(ending.run, workspace, ending.max_cost)}")
        return Exit.INTERRUPTED
    # The rows are read back for their texts. Options that were stored with the run count as given.
    with reading(workspace) as results:
        in_file = results.find(str(ending.run.path)) if ending.run.rows else []
        run = next((run for run in in_file if run.id == ending.run.id), ending.run)
        flags = {**plan.stored.options, "diffs": diffs, "max_cost": ending.max_cost}
        return ruled(question, run, results, workspace, flags, output)


def from_rows(name: str, workspace: Workspace, flags: Mapping[str, Any], output: Output) -> Exit:
    with reading(workspace) as results:
        found = results.find(name)[-1]
        run = next(run for run in results.find(str(found.path)) if run.id == found.id)
        # A resume that made no attempt may have changed the terms, which only the journal then shows.
        original = original_of(run, results)
        plan, here = plan_of(original, workspace)[1], {row.case for row in run.rows}
        terms = with_flags(Terms.from_json(plan.decide or run.decide, run.id), flags, begun=True)
        not_rescored = _gone((row.case for row in original.rows), here, workspace)
        terms = replace(terms, left_out=tuple(sorted({*terms.left_out, *not_rescored})))
        question = question_of(run, accepting(terms, flags["accept"], here), results, workspace)
        given = {name: value for name, value in flags.items() if value is not None}
        return ruled(question, run, results, workspace, {**plan.options, **given}, output)
