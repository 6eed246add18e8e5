"""Gathers what the commands that read results need from the workspace."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from runner.cases.case import Apply, Case, CodingCase
from runner.cases.placeholders import says_something
from runner.commands._options import say
from runner.models.settings import named_models, prices_in
from runner.models.usage import Prices
from runner.reports.context import CaseFacts, ReportContext
from runner.results.labels import read_labels
from runner.results.read import Results, Run
from runner.results.step_files import step_folders
from runner.text import shown
from runner.workspace import Workspace

_MOST_WARNINGS = 50


@contextlib.contextmanager
def reading(workspace: Workspace) -> Iterator[Results]:
    """Yields the workspace's results. Damaged lines are named on stderr, but only so many, lest they flood it."""
    warnings = 0

    def warn(message: str) -> None:
        nonlocal warnings
        warnings += 1
        if warnings <= _MOST_WARNINGS:
            say(message)

    try:
        yield Results(workspace, warn)
    finally:
        if warnings > _MOST_WARNINGS:
            say(f"and {warnings - _MOST_WARNINGS:,} more damaged lines")


def context_of(
    workspace: Workspace, results: Results, cases: Mapping[str, Case], runs: Sequence[Run] = ()
) -> ReportContext:
    """Gathers what a report needs of the workspace. `runs` will be shown, and may lie outside the history."""
    known = results.known()
    home = {run.path.resolve() for run in results.history}
    return ReportContext(
        cases={name: _facts(case) for name, case in cases.items()},
        history=known,
        labels=read_labels(workspace, say),
        prices=_with_agents(dict(_prices(workspace)), (*known, *runs)),
        passed_over=results.passed_over,
        damaged=results.damaged,
        outside={path: shown(path) for path in {run.path for run in (*known, *runs)} if path.resolve() not in home},
        step_folders=step_folders((*known, *runs), workspace),
    )


def _facts(case: Case) -> CaseFacts:
    origin = case.path / "origin.md"
    traced = says_something(case.origin or "") or (case.source or "").strip()
    return CaseFacts(
        hash=case.hash,
        input_hash=case.input_hash,
        source=case.source,
        origin_file=shown(origin) if case.origin and origin.is_file() else None,
        untraced=case.scar and not traced,
        scar=case.scar,
        retired=case.retired,
        verbatim=isinstance(case, CodingCase) and case.apply is Apply.VERBATIM,
        lacks_solution=isinstance(case, CodingCase) and case.solution is None,
        reference_size=case.solution_size if isinstance(case, CodingCase) else None,
    )


def _prices(workspace: Workspace) -> Iterable[tuple[str, Prices]]:
    for name, table in named_models(workspace.settings).items():
        if prices := prices_in(table):
            yield name, prices


def _with_agents(prices: Mapping[str, Prices], runs: Sequence[Run]) -> dict[str, Prices]:
    """The prices, with each model's also under `MODEL+AGENT`, as rows call it in an agent."""
    in_agents = {row.model: row.model.removesuffix(f"+{row.agent}") for run in runs for row in run.rows if row.agent}
    return {**{name: prices[model] for name, model in in_agents.items() if model in prices}, **prices}
