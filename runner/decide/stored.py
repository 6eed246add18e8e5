"""Baselines that are stored runs, and decisions that are had again from stored rows."""

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from runner.cases.case import Case
from runner.cases.find import full_name
from runner.cases.hashing import judging_hash
from runner.decide.terms import Question, Terms
from runner.display.phrases import some
from runner.errors import InputError, did_you_mean
from runner.results.read import Results, Run, merged_runs, originals
from runner.results.row import Row
from runner.results.sides import of_latest_side, stored_tries
from runner.solvers.agent_model import with_agent
from runner.text import counted
from runner.workspace import Workspace

Hashes = tuple[str | None, str | None]
"""A case's hash, and its judging hash."""
_FIXED = ("repeat", "margin", "better", "fresh")
_FLAGS = (*_FIXED, "max_repeats", "false_holds")
_RUN_ID = re.compile(r"[0-9]{8}-[0-9]")


def terms_for(old: str, new: str, agent: str | None, results: Results, workspace: Workspace) -> Terms:
    new = with_agent(new, agent, workspace)
    if not _names_a_run(old, results):
        old = with_agent(old, agent, workspace)
        if old == new:
            fix = f"give it a second name in scar.toml, or make OLD a stored run of it, as in 'RUN#{old}'"
            raise InputError(f'OLD and NEW are both "{old}", so their rows could not be told apart; {fix}')
        return Terms(baseline=old, candidate=new)
    run = results.find_one(old)
    file = os.path.relpath(run.path, workspace.root)
    model = run.models[0]
    earlier = tuple(each.id for each in of_latest_side(results.find(old), model) if each.id != run.id)
    return Terms(baseline=model, candidate=new, stored_run=run.id, stored_file=file, earlier_runs=earlier)


def _names_a_run(name: str, results: Results) -> bool:
    """Whether the name looks like a run's, even of none that is there: a slip must not be sent out as a model."""
    if name.startswith(("replay:", "cmd:")):
        return False
    run = name.partition("#")[0]
    if run.endswith(".jsonl") or _RUN_ID.match(run) or os.path.isfile(run) or os.path.isfile(name):
        return True
    return any(run == known.id and name not in known.models for known in results.history)


def question_on(
    cases: Sequence[Case], terms: Terms, results: Results, workspace: Workspace, warn: Callable[[str], None]
) -> Question:
    """The question on these cases, less those of which a stored baseline says nothing: they could teach nothing."""
    families = {case.name: case.family for case in cases}
    hashes = {case.name: (case.hash, judging_hash(case)) for case in cases}
    question = _question(terms, families, hashes, results, workspace)
    if left_out := sorted(families.keys() - question.families.keys()):
        why = f"run {terms.stored_run} has no verdict on {counted(len(left_out), 'case')} at today's hash"
        fix = f"`scar rescore {terms.stored_run}` judges its replies by today's verifiers"
        warn(f"warning: {why}, so this can end in a hold, but in no promote: {some(left_out)}; {fix}")
    return replace(question, terms=replace(terms, left_out=(*terms.left_out, *left_out)))


def question_of(run: Run, terms: Terms, results: Results, workspace: Workspace) -> Question:
    """The question that a run asked, by its rows alone, whatever has become of the cases."""
    families = {row.case: row.family for row in run.rows if row.case not in terms.left_out}
    hashes = {row.case: (row.case_hash, row.judging_hash) for row in run.rows}
    return _question(terms, families, hashes, results, workspace)


def _question(
    terms: Terms,
    families: Mapping[str, str | None],
    hashes: Mapping[str, Hashes],
    results: Results,
    workspace: Workspace,
) -> Question:
    if terms.stored_run is None:
        return Question(terms, families)
    named, runs = _with_rescorings(terms, results, workspace)

    def fits(row: Row) -> bool:
        return not row.extra and row.case in families and row.was_judged_by(*hashes[row.case])

    by_case = stored_tries(runs, terms.baseline, fits).values()
    rows = (replace(row, repeat=repeat, planned=None) for tries in by_case for repeat, row in enumerate(tries, 1))
    stored = replace(named, rows=tuple(rows))
    if not stored.rows:
        fix = f"`scar rescore {terms.stored_run}` judges its replies by today's verifiers"
        raise InputError(f"{terms.stored_run}: it has no verdict of {terms.baseline} on these cases as they are; {fix}")
    judged = {row.case for row in stored.rows}
    return Question(terms, {case: family for case, family in families.items() if case in judged}, stored)


def _with_rescorings(terms: Terms, results: Results, workspace: Workspace) -> tuple[Run, list[Run]]:
    """The run that was named, and every judging of the baseline's replies. That run's own comes last, and so stands."""
    file = workspace.root / (terms.stored_file or "")
    in_file = results.find(str(file)) if file.is_file() else []
    runs = [run for run in merged_runs([*results.history, *in_file]) if terms.baseline in run.models]
    named = next((run for run in runs if run.id == terms.stored_run), None)
    if named is None:
        raise InputError(f"{terms.stored_file}: the baseline, run {terms.stored_run}, is no longer there; put it back")
    original = originals(runs)
    wanted = {original.get(run) for run in (named.id, *terms.earlier_runs)}
    return named, [*(run for run in runs if run is not named and original[run.id] in wanted), named]


def with_flags(terms: Terms, flags: Mapping[str, Any], *, begun: bool) -> Terms:
    """The terms, with the flags that were given laid over them. `accept` needs the cases, so `accepting` sets it."""
    given = {name: flags[name] for name in _FLAGS if flags.get(name)}
    changed = [name for name in _FIXED if name in given and given[name] != getattr(terms, name)]
    if begun and changed:
        raise InputError(f"--{changed[0]} cannot change once a run has begun, though --max-repeats can; start another")
    if begun and given.get("max_repeats", terms.max_repeats) < terms.max_repeats:
        raise InputError(f"--max-repeats was {terms.max_repeats} in this run, and can only rise: no try is set aside")
    return replace(terms, **given)


def accepting(terms: Terms, names: Sequence[str], cases: Collection[str]) -> Terms:
    accepted = [full_name(name, cases) for name in names]
    for name in accepted:
        if name not in cases:
            raise InputError(f"--accept {name}: that is none of this decision's cases{did_you_mean(name, cases)}")
    return replace(terms, accept=tuple(sorted({*terms.accept, *accepted})))
