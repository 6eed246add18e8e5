"""The Python API: load cases, run them, and read results."""

import contextlib
import os
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from runner.cases.case import Case
from runner.cases.find import Selection, find_cases
from runner.errors import InputError
from runner.models.model import Model, Reply, Request
from runner.models.resolve import ModelOptions
from runner.models.usage import count, money
from runner.results.destination import require_fit_for_rows
from runner.results.read import Run, find_runs, history, read_runs
from runner.runs.driver import Watcher, drive
from runner.runs.options import RunOptions, options_for
from runner.runs.resumable import latest_run
from runner.runs.start import attempts_of, models_named, new_work, resume_run
from runner.runs.stored_plan import StoredPlan
from runner.solvers.agent_model import in_agent, with_agent
from runner.workspace import Workspace

PathLike = str | os.PathLike[str]


def load_cases(*paths: PathLike, workspace: PathLike | None = None) -> list[Case]:
    """The cases at these paths or with these names, as `scar run` takes them; by default, the whole workspace.

    Raises InputError for a case that does not load.
    """
    return find_cases(_workspace(workspace), Selection(tuple(os.fspath(path) for path in paths)))


def run_cases(
    cases: Iterable[Case],
    *models: Model | str,
    options: RunOptions | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    workspace: PathLike | None = None,
) -> Run:
    """Runs every case against every model, appends the rows to `out` or results/, and returns them.

    A model is any object that fits the Model protocol, or a name as `scar run -m` takes it. `options` defaults to
    scar.toml's. An attempt that could not be judged is a row with an `error`; see also `Run.missing`. With `resume`,
    the latest run of these models is finished, from its stored replies.
    """
    home, chosen, results = _workspace(workspace), list(cases), Path(out) if out else None
    if results:
        require_fit_for_rows(results, home)
    options = options or options_for(home, {"sandbox": os.environ.get("SCAR_SANDBOX") or None})
    with _opened(models, chosen, options.agent, home) as all_models:
        _require_distinct("case", [case.name for case in chosen])
        _require_distinct("model", names := [model.name for model in all_models])
        attempts = attempts_of(chosen, all_models, home, options, Watcher())
        plan = StoredPlan(python=True, models=tuple(names))
        if resume and (resumed := latest_run(home, results, names)):
            kept = resumed.plan if resumed.plan.selections else plan
            ending = resume_run(resumed, attempts, home, kept, options, Watcher())
        else:
            ending = drive(new_work(attempts, home, results, plan), options, Watcher())
    if ending.interrupted:
        raise KeyboardInterrupt
    if ending.stopped_by and ending.missing:
        _warn(f"run {ending.run.id} stopped early: {ending.stopped_by}")
    return next((run for run in read_runs([ending.run.path], _warn) if run.id == ending.run.id), ending.run)


@contextlib.contextmanager
def _opened(
    models: Sequence[Model | str], cases: Sequence[Case], agent: str | None, home: Workspace
) -> Iterator[list[Model]]:
    """Opens the models that are given by name, and puts every model in its agent."""
    own = [in_agent(_Timed(model), agent, home) for model in models if not isinstance(model, str)]
    names = [with_agent(model, agent, home) for model in models if isinstance(model, str)]
    if not names:
        yield own
        return
    with models_named(names, ModelOptions(), home, cases) as named:
        yield [*named, *own]


def read_results(run: PathLike | None = None, *, workspace: PathLike | None = None) -> list[Run]:
    """The runs that `run` names (a file, an id or a model, as `scar report` takes it), or all of them, oldest first."""
    home = _workspace(workspace)
    return history(home, _warn) if run is None else find_runs(os.fspath(run), home, _warn)


@dataclass(frozen=True)
class _Timed:
    """The caller's own model, which need not time itself."""

    model: Model

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def concurrency(self) -> int | None:
        return getattr(self.model, "concurrency", None)

    def ask(self, request: Request) -> Reply:
        began = time.monotonic()
        given: Reply | str = self.model.ask(request)
        # Bare text is an easy slip, and it has been paid for.
        reply = given if isinstance(given, Reply) else Reply(given)
        if not isinstance(reply.text, str):
            raise TypeError(f"{self.name}: ask() must return a Reply that holds text, not {reply.text!r:.80}")
        took = count(reply.model_ms)
        # An amount that cannot be true would make the whole row unreadable.
        return replace(
            reply,
            model_ms=round(1000 * (time.monotonic() - began)) if took is None else took,
            tokens_in=count(reply.tokens_in),
            tokens_out=count(reply.tokens_out),
            tokens_cached=count(reply.tokens_cached),
            cache_saving=money(str(reply.cache_saving)),
            cost=money(str(reply.cost)),
        )


def _workspace(folder: PathLike | None) -> Workspace:
    return Workspace.find() if folder is None else Workspace.at(Path(folder))


def _require_distinct(what: str, names: list[str]) -> None:
    if not names:
        raise InputError(f"no {what} given; pass at least one")
    if len(set(names)) < len(names):
        raise InputError(f'two {what}s are named "{max(names, key=names.count)}"; rows could not tell them apart')


def _warn(message: str) -> None:
    warnings.warn(message, RuntimeWarning, stacklevel=2)
