"""Puts findings to the gate and prints the decision: those of a run of `scar decide`, or of two stored runs."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from runner.cases.find import Selection, case_places, cases_by_name, survey
from runner.commands._formats import Output
from runner.commands._options import say
from runner.commands._reading import context_of, reading
from runner.decide.findings import Findings, of_comparison, of_run
from runner.decide.gate import decide
from runner.decide.stored import accepting, with_flags
from runner.decide.terms import Question, Terms
from runner.decide.views.document import DecisionDocument
from runner.decide.views.unanswered import Unanswered
from runner.errors import Exit, InputError
from runner.hints import hint
from runner.reports.comparison import compare
from runner.reports.thresholds import GateThresholds
from runner.reports.views.formats import written
from runner.results.latest import find_side
from runner.results.read import Results, Run, originals
from runner.runs.plan import as_share
from runner.runs.resumable import plan_of
from runner.text import shown
from runner.workspace import Workspace

_STATUSES = {"promote": Exit.DONE, "hold": Exit.FAILED, "undecided": Exit.INCOMPLETE}


def compared(
    names: tuple[str, str], selection: Selection, workspace: Workspace, flags: Mapping[str, Any], output: Output
) -> Exit:
    thresholds = GateThresholds.read(workspace.settings, flags)
    with reading(workspace) as results:
        cases = cases_by_name(workspace)
        suite = {name: case.hash for name, case in cases.items() if not case.retired}
        (old, old_met), (new, new_met) = (find_side(name, results, suite) for name in names)
        selected = old_met | new_met
        live = (place for place in case_places(workspace) if not place.path.is_relative_to(workspace.retired))
        broken = {place.name for place in live} - cases.keys()
        if selection != Selection():
            selected = {case.name for case in survey(workspace, selection)}
            broken &= selected
            old, new = (_narrowed(run, selected) for run in (old, new))
        comparison = compare(old, new, context_of(workspace, results, cases, (old, new)), by_name=flags["by_name"])
        terms = with_flags(Terms(baseline=old.models[0], candidate=new.models[0]), flags, begun=False)
        terms = accepting(terms, flags["accept"], selected)
        findings = of_comparison(comparison, terms, thresholds, selected, broken)
        return _print(replace(findings, selections=[selection], options=flags), output, flags["diffs"])


def _narrowed(run: Run, cases: set[str]) -> Run:
    if not (rows := tuple(replace(row, planned=None) for row in run.rows if row.case in cases)):
        raise InputError(f"{run.id}: {run.models[0]} has no verdict on the selected cases")
    return replace(run, rows=rows)


def ruled(
    question: Question, run: Run, results: Results, workspace: Workspace, flags: Mapping[str, Any], output: Output
) -> Exit:
    original = original_of(run, results)
    resume = resume_command(original, workspace, flags.get("max_cost"))
    if silent := [model for model in question.terms.asked if model not in run.models]:
        unanswered = Unanswered(silent, resume, context_of(workspace, results, {}))
        output.write(written(unanswered, output.format))
        if output.file or output.format != "table":
            say(f"{unanswered.title}; to settle it: {resume}")
        return Exit.INCOMPLETE
    context = context_of(workspace, results, cases_by_name(workspace), (question.baseline(run), run))
    thresholds = GateThresholds.read(workspace.settings, flags)
    findings = of_run(question, run, context, thresholds, as_share(flags.get("fail_under")))
    selections = plan_of(original, workspace)[1].selections_in(workspace)
    return _print(replace(findings, resume=resume, selections=selections, options=flags), output, flags["diffs"])


def _print(findings: Findings, output: Output, diffs: bool) -> Exit:
    decision = decide(findings)
    document = DecisionDocument(decision, diffs)
    output.write(written(document, output.format))
    if output.file:
        say(f"{document.title}; wrote {output.file}")
    if decision.settle and (output.file or output.format != "table"):
        say(f"to settle it: {decision.settle}")
    return _STATUSES[decision.word]


def original_of(run: Run, results: Results) -> Run:
    """The run that asked the models. Resuming it judges its replies by today's verifiers too."""
    known = results.known()
    source = originals(known).get(run.id)
    return next((each for each in known if each.id == source), run)


def resume_command(run: Run, workspace: Workspace, max_cost: float | None) -> str:
    at_home = run.path.resolve().parent == workspace.results.resolve()
    cap = () if max_cost is None else ("--max-cost", f"{max_cost:g}")
    return hint("decide", options=("--resume", run.id, *(() if at_home else ("--out", shown(run.path))), *cap))
