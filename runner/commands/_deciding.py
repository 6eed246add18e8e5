"""The steps of `scar decide`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases.case import Case
from runner.cases.find import Selection, cases_by_name
from runner.commands._formats import Output
from runner.commands._options import Exit, say
from runner.commands._reading import context_of, reading, suite_of
from runner.decide.estimate import estimate, estimate_blocks, estimate_json
from runner.decide.rounds import run_rounds
from runner.decide.ruling import Limits, rule_on
from runner.decide.stored import question_of, question_on, terms_for, with_flags
from runner.decide.terms import Question, Terms
from runner.decide.views import written
from runner.display.document import for_markdown, for_terminal
from runner.errors import InputError
from runner.hints import hint
from runner.reports.gate import GateThresholds
from runner.reports.views.as_json import dumped
from runner.reports.views.comparison import verdict
from runner.results.read import Results, Run, originals
from runner.runs.plan import RunPlan, as_share, make_plan, planned_cases, to_resume
from runner.runs.resumable import ResumableRun, plan_of
from runner.runs.sendable import check_prompts
from runner.runs.views.progress import progress
from runner.text import one_line, shown
from runner.workspace import Workspace

_OF_THE_RULE = ("repeat", "max_repeats", "false_holds")
_OF_THE_GATE = ("latency_budget", "latency_share", "max_flips")
_STATUSES = {"promote": Exit.DONE, "hold": Exit.FAILED, "undecided": Exit.INCOMPLETE}


@dataclass(frozen=True)
class PreparedRun:
    question: Question
    cases: list[Case]
    plan: RunPlan
    rows: Path | None
    resumed: ResumableRun | None


def prepare(
    names: tuple[str, str] | None,
    selection: Selection,
    resume: str | None,
    rows: Path | None,
    workspace: Workspace,
    flags: Mapping[str, Any],
) -> PreparedRun:
    """Finds all bad input, before anything is paid for."""
    GateThresholds.read(workspace.settings, {})
    with reading(workspace) as results:
        terms = terms_for(*names, flags["agent"], results, workspace) if names else None
        resumed = None
        if resume is not None:
            resumed, selection, rows = to_resume(resume, workspace, selection, rows, terms.asked if terms else ())
        if resumed:
            terms = _resumed_terms(resumed, terms)
        if terms is None:
            raise InputError(f"{rows}: it holds no run to resume; give OLD and NEW to start one")
        terms = with_flags(terms, {name: flags[name] for name in _OF_THE_RULE}, begun=resumed is not None)
        for_plan = {name: value for name, value in flags.items() if name not in _OF_THE_RULE}
        for_plan |= {"models": terms.asked, "agent": None, "repeat": terms.repeat}  # The names say which agent.
        plan = make_plan(workspace, selection, for_plan, resumed)
        cases = planned_cases(plan, workspace, resumed is not None, say)
        if not cases:
            raise InputError("none of the run's cases is left; `scar decide --from RUN` reads its rows as they are")
        question = question_on(cases, terms, results, workspace, say)
    return PreparedRun(question, [case for case in cases if case.name in question.families], plan, rows, resumed)


def _resumed_terms(resumed: ResumableRun, typed: Terms | None) -> Terms:
    if source := resumed.plan.get("rescored_from"):
        fix = f"`scar decide --from {resumed.run}` reads it, and `scar decide --resume {source}` goes on"
        raise InputError(f"{resumed.run}: a rescored run is not resumed; {fix}")
    terms = Terms.from_json(resumed.plan.get("decide", {}), resumed.run)
    if typed and (typed.baseline, typed.asked, typed.stored_run) != (terms.baseline, terms.asked, terms.stored_run):
        sides = f"{terms.candidate} against {terms.baseline}"
        raise InputError(f"{resumed.run}: this run decides on {sides}; leave --resume out to start another")
    return terms


def print_estimate(prepared: PreparedRun, workspace: Workspace, output: Output) -> None:
    question, options = prepared.question, prepared.plan.options
    check_prompts(prepared.cases, workspace, options, prepared.plan.models)
    with reading(workspace) as results:
        it = estimate(question, prepared.cases, context_of(workspace, results, {}), options, workspace)
    if output.format == "json":
        text = dumped(**estimate_json(question, it))
    else:
        text = (for_markdown if output.format == "markdown" else for_terminal)(estimate_blocks(question, it))
    Output(output.format, None).write(text)
    say("dry run: nothing was sent")


def by_running(prepared: PreparedRun, workspace: Workspace, output: Output, diffs: bool) -> Exit:
    question, plan = prepared.question, prepared.plan
    with progress() as watcher:
        ending = run_rounds(question, prepared.cases, plan, workspace, prepared.rows, prepared.resumed, watcher)
    if ending.stopped_by and ending.missing:
        say(f"stopped: {one_line(ending.stopped_by, 1000)}")
    say(f"Rows: {shown(ending.run.path)}\n")
    if ending.interrupted:
        say(f"interrupted; to go on: {_resume_command(ending.run, workspace)}")
        return Exit.INTERRUPTED
    # The rows are read back for their texts. Options that were stored with the run count as given.
    given = {name: plan.stored["options"].get(name) for name in (*_OF_THE_GATE, "fail_under")}
    with reading(workspace) as results:
        in_file = results.find(str(ending.run.path)) if ending.run.rows else []
        run = next((run for run in in_file if run.id == ending.run.id), ending.run)
        return _print_ruling(question, run, results, workspace, given, output, diffs)


def from_rows(name: str, workspace: Workspace, flags: Mapping[str, Any], output: Output, diffs: bool) -> Exit:
    with reading(workspace) as results:
        found = results.find(name)[-1]
        run = next(run for run in results.find(str(found.path)) if run.id == found.id)
        terms = Terms.from_json(run.decide, run.id)
        terms = with_flags(terms, {name: flags[name] for name in _OF_THE_RULE}, begun=True)
        stored = plan_of(run, workspace)[1].get("options", {})
        given = {
            name: stored.get(name) if flags[name] is None else flags[name] for name in (*_OF_THE_GATE, "fail_under")
        }
        return _print_ruling(question_of(run, terms, results, workspace), run, results, workspace, given, output, diffs)


def _print_ruling(
    question: Question,
    run: Run,
    results: Results,
    workspace: Workspace,
    flags: Mapping[str, Any],
    output: Output,
    diffs: bool,
) -> Exit:
    go_on = f"to go on from the stored replies: {_resume_command(_original(run, results), workspace)}"
    if silent := [model for model in question.terms.asked if model not in run.models]:
        why = f"there is no verdict of {' or '.join(silent)} yet"
        if output.format == "json":
            output.write(dumped(decision="undecided", gate=[{"rule": "complete", "status": "open", "message": why}]))
        say(f"UNDECIDED: {why}; {go_on}")
        return Exit.INCOMPLETE
    cases = cases_by_name(workspace)
    context = context_of(workspace, results, cases, (question.baseline(run), run))
    ruling = rule_on(question, run, context, suite_of(cases), _limits(workspace, flags))
    output.write(written(ruling, output.format, diffs=diffs))
    if output.file:
        say(f"{verdict(ruling.decision)}; wrote {output.file}")
    if ruling.decision.word == "undecided":
        say(go_on)
    return _STATUSES[ruling.decision.word]


def _limits(workspace: Workspace, flags: Mapping[str, Any]) -> Limits:
    gate = GateThresholds.read(workspace.settings, {name: flags[name] for name in _OF_THE_GATE})
    limits_flips = flags["max_flips"] is not None or "max_flips" in workspace.settings.table("gate").values
    return Limits(gate, gate.max_flips if limits_flips else None, as_share(flags["fail_under"]))


def _original(run: Run, results: Results) -> Run:
    """The run that asked the models. Resuming it judges its replies by today's verifiers too."""
    known = results.known()
    source = originals(known).get(run.id)
    return next((each for each in known if each.id == source), run)


def _resume_command(run: Run, workspace: Workspace) -> str:
    at_home = run.path.resolve().parent == workspace.results.resolve()
    return hint("decide", options=("--resume", run.id, *(() if at_home else ("--out", shown(run.path)))))
