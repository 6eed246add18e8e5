"""Baselines that are stored runs, and decisions that are had again from stored rows."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from runner.cases.case import Case
from runner.cases.hashing import judging_hash
from runner.decide.terms import Hashes, Question, Terms, usable
from runner.display.phrases import some
from runner.errors import InputError
from runner.results.read import Results, Run, originals
from runner.solvers.agent_model import with_agent
from runner.text import counted
from runner.workspace import Workspace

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
    return Terms(baseline=run.models[0], candidate=new, stored_run=run.id, stored_file=file)


def _names_a_run(name: str, results: Results) -> bool:
    """What looks like a run is one even if it is not there: a slip must not be sent to the endpoint as a model."""
    if name.startswith(("replay:", "cmd:")):
        return False
    run = name.partition("#")[0]
    if run.endswith(".jsonl") or _RUN_ID.match(run) or os.path.isfile(run) or os.path.isfile(name):
        return True
    return any(run == known.id and name not in known.models for known in results.history)


def question_on(
    cases: Sequence[Case], terms: Terms, results: Results, workspace: Workspace, warn: Callable[[str], None]
) -> Question:
    """Cases of which a stored baseline says nothing are left out: nothing could be learnt by paying for them."""
    families = {case.name: case.family for case in cases}
    hashes = {case.name: (case.hash, judging_hash(case)) for case in cases}
    question = _question(terms, families, hashes, results, workspace)
    if left_out := sorted(families.keys() - question.families.keys()):
        why = f"run {terms.stored_run} has no verdict on {counted(len(left_out), 'case')} at today's hash"
        warn(f"warning: {why}, which the decision leaves out: {some(left_out)}")
    return question


def question_of(run: Run, terms: Terms, results: Results, workspace: Workspace) -> Question:
    """By the rows alone, whatever has become of the cases."""
    families = {row.case: row.family for row in run.rows}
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
    versions = [usable(run, hashes) for run in _with_rescorings(terms, results, workspace)]
    stored = max(versions, key=lambda run: len(run.rows))
    if not stored.rows:
        fix = f"`scar rescore {terms.stored_run}` judges its replies by today's verifiers"
        raise InputError(f"{terms.stored_run}: it has no verdict of {terms.baseline} on these cases as they are; {fix}")
    judged = {row.case for row in stored.rows}
    return Question(terms, {case: family for case, family in families.items() if case in judged}, stored)


def _with_rescorings(terms: Terms, results: Results, workspace: Workspace) -> list[Run]:
    """The stored baseline, and then the other judgings of its replies, the latest first."""
    file = workspace.root / (terms.stored_file or "")
    in_file = results.find(str(file)) if file.is_file() else []
    runs = [run for run in (*in_file, *reversed(results.history)) if terms.baseline in run.models]
    named = next((run for run in runs if run.id == terms.stored_run), None)
    if named is None:
        raise InputError(f"{terms.stored_file}: the baseline, run {terms.stored_run}, is no longer there; put it back")
    original = originals(runs)
    others = [run for run in runs if run is not named and original[run.id] == original[named.id]]
    return [run.of(terms.baseline) for run in (named, *others)]


def with_flags(terms: Terms, flags: Mapping[str, float | None], *, begun: bool) -> Terms:
    """`flags` has `repeat`, `max_repeats` and `false_holds`. None is not given."""
    if begun and flags["repeat"] not in (None, terms.repeat):
        raise InputError(f"--repeat was {terms.repeat} in this run, and cannot change; --max-repeats can")
    given = {name: value for name, value in flags.items() if value is not None}
    return replace(terms, **given)  # type: ignore[arg-type]
