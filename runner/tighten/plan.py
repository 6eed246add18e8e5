"""What one `scar tighten` is to do, and the journal by which it is resumed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec

from runner.cases.case import Case, CodingCase
from runner.cases.find import Selection, find_cases
from runner.cases.index import with_files
from runner.errors import CaseFault, InputError
from runner.models.resolve import ModelOptions
from runner.results.journal import SUFFIX, latest_plan
from runner.results.row import new_run_id
from runner.runs.options import RunOptions
from runner.runs.plan import make_plan
from runner.runs.sendable import check_prompts
from runner.solvers.agent_model import split_name
from runner.solvers.agent_settings import SHELL
from runner.text import shown
from runner.tighten import asking
from runner.tighten.attack import solved_tree
from runner.workspace import Workspace

TRIES = 3


@dataclass(frozen=True)
class StoredTerms:
    """What the journal keeps of the plan."""

    model: str = ""
    cases: tuple[str, ...] = ()
    tries: int = TRIES
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class TightenPlan:
    run: str
    journal: Path
    terms: StoredTerms
    cases: tuple[CodingCase, ...]
    options: RunOptions
    model_options: ModelOptions


def plan_for(
    workspace: Workspace, selection: Selection, resume: str | None, flags: Mapping[str, Any], say: Callable[[str], None]
) -> TightenPlan:
    """`flags` has `model`, `tries`, and those of RunOptions and ModelOptions. Raises InputError before any call."""
    folder = workspace.results / "tighten"
    if resume and not (folder / f"{resume}{SUFFIX}").is_file() and not resume[:8].isdecimal():
        selection, resume = replace(selection, targets=(resume, *selection.targets)), ""  # A case after the flag.
    journal = folder / f"{new_run_id()}{SUFFIX}" if resume is None else _journal_of(resume, folder)
    before = StoredTerms() if resume is None else _terms_in(journal)
    model = _model(flags["model"], before, workspace)
    given = {name: value for name, value in flags.items() if value is not None and name not in ("model", "tries")}
    run = make_plan(workspace, Selection(), {**before.options, **given, "models": (model,)}, None)
    chosen = find_cases(workspace, Selection(before.cases) if selection == Selection() else selection)
    names = tuple(dict.fromkeys([*before.cases, *(case.name for case in chosen)]))
    terms = StoredTerms(model, names, flags["tries"] or before.tries, dict(run.stored.options))
    cases = _left_to_do(chosen, journal.stem, say)
    for case in map(with_files, cases):
        sent = [case, asking.for_tests(case, solved_tree(case), {}).case]
        check_prompts(sent, workspace, run.options, [f"{model}+{SHELL}"])
    return TightenPlan(journal.stem, journal, terms, cases, run.options, run.model_options)


def _model(named: str | None, before: StoredTerms, workspace: Workspace) -> str:
    model, agent = split_name(named or before.model, workspace)
    if not model:
        raise InputError("no model given; pass --with MODEL")
    if agent not in (None, SHELL) or model == "reference":
        raise InputError(f"--with {named}: name a model alone, which then works as the `shell` agent does")
    if before.model and model != before.model:
        raise InputError(f"that run was made with {before.model}; leave out --with, or --resume")
    return model


def _left_to_do(chosen: Sequence[Case], run: str, say: Callable[[str], None]) -> tuple[CodingCase, ...]:
    """Those that have a solution, and that this run has not written to."""
    solved = []
    for case in (case for case in chosen if isinstance(case, CodingCase)):
        try:
            solved_tree(case)
        except CaseFault as fault:
            say(f"{case.name}: left out, as {fault}")
        else:
            solved.append(case)
    if not solved:
        raise InputError("none of these cases can be tightened: that takes a coding case with a solution.patch")
    return tuple(case for case in solved if not (case.attack and case.attack.run == run))


def _journal_of(run: str, folder: Path) -> Path:
    journals = [path for path in sorted(folder.glob(f"*{SUFFIX}")) if path.name.startswith(run)]
    if not journals:
        raise InputError(f"{shown(folder)}: there is no such run to resume; start one with `scar tighten --with MODEL`")
    return journals[-1]


def _terms_in(journal: Path) -> StoredTerms:
    try:
        return msgspec.convert(latest_plan(journal), StoredTerms)
    except msgspec.ValidationError:
        raise InputError(f"{shown(journal)}: it holds no plan; start again without --resume") from None
