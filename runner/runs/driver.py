"""Drives a run: gets the sandbox ready, stores each reply, appends each row, and stops cleanly."""

import contextlib
import math
import threading
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runner.cases.case import CodingCase
from runner.errors import Fault, InputError, StorageError
from runner.results.appender import Appender
from runner.results.journal import Journal, journal_path
from runner.results.read import Run, read_rows
from runner.results.row import Key, Row, now
from runner.runs import preflight
from runner.runs.attempt import Attempt, RunContext, as_error, as_judged, run_attempt
from runner.runs.baselines import Baselines
from runner.runs.buyer import Buyer
from runner.runs.cost_cap import Budget, how_far_over
from runner.runs.options import RunOptions
from runner.runs.schedule import Schedule
from runner.runs.stored_plan import StoredPlan
from runner.sandbox.sandbox import Sandbox
from runner.solvers.choose import uses_agent
from runner.workspace import Workspace


class Watcher:
    """Is told how a run goes, from any thread. This one says nothing."""

    def say(self, line: str) -> None:
        """Is told a line of progress or a warning."""

    def started(self, run: str, attempts: int) -> None:
        """All is ready, and the first attempt is about to begin."""

    def extended(self, attempts: int) -> None:
        """A further round adds this many attempts."""

    def asking(self, calls: int) -> None:
        """The number of model calls under way has changed."""

    def ended(self, row: Row) -> None:
        """An attempt's row has been written."""


@dataclass(frozen=True)
class NextRound:
    keys: Sequence[Key] = ()
    news: str | None = None
    """A line of progress on the round that has ended."""


@dataclass(frozen=True)
class Work:
    """What one command, new or resuming, has to do."""

    run: str
    workspace: Workspace
    results: Path
    attempts: Sequence[Attempt]
    standing: Sequence[Row] = ()
    """Rows that the run already has, and that need no redoing."""
    plan: StoredPlan = field(default_factory=StoredPlan)
    """For the journal: what `--resume` needs to know."""
    rescored_from: str | None = None
    unasked: Mapping[str, int] = field(default_factory=dict)
    """By model: attempts that count as planned, but that this command cannot make."""
    decide: Mapping[str, Any] = field(default_factory=dict)
    """The terms of a run of `scar decide`."""
    regular_repeats: float = math.inf
    """Those past it are extra."""
    reserve: Sequence[Attempt] = ()
    """Attempts that are made only if `next_round` asks for them."""
    next_round: Callable[[Sequence[Row]], NextRound] = lambda rows: NextRound()
    """Is given the run's rows whenever every attempt so far has one."""
    held_for: Callable[[Sequence[Row]], Collection[str]] = lambda rows: ()
    """Is given the rows at the end, and names the cases whose failures make a hold. Their controls are run again."""


@dataclass(frozen=True)
class RunResult:
    run: Run
    """Its rows lack their long texts, which are in the file."""
    missing: int
    """Attempts that have no row."""
    stopped_by: str | None = None
    interrupted: bool = False
    max_cost: float | None = None

    @property
    def same_cap(self) -> tuple[str, ...]:
        """The run's --max-cost flag, for a suggested resume, which would otherwise have none."""
        return () if self.max_cost is None else ("--max-cost", f"{self.max_cost:g}")

    @property
    def complete(self) -> bool:
        return not self.missing and not self.run.errors


def drive(work: Work, options: RunOptions, watcher: Watcher, journal: Journal | None = None) -> RunResult:
    """Makes the attempts and writes their rows.

    Raises InputError or SandboxFault if it cannot begin. A resumed run passes the journal that it has claimed.
    """
    to_judge = [attempt for attempt in (*work.attempts, *work.reserve) if not attempt.settled]
    cases = list({attempt.case.name: attempt.case for attempt in to_judge}.values())
    preflight.require_network_consent(cases, options)
    if options.max_cost is not None and any(uses_agent(one.model, one.case) for one in to_judge):
        watcher.say(how_far_over(options))
    with contextlib.ExitStack() as stack:
        sandbox = stack.enter_context(preflight.sandbox_for(cases, options, work.run, watcher.say))
        problems = preflight.unready(cases, sandbox)
        preflight.install_agents((*work.attempts, *work.reserve), problems, sandbox)
        try:
            rows = stack.enter_context(contextlib.closing(Appender(work.results)))
            beside = journal_path(work.results, work.run)
            journal = journal or stack.enter_context(contextlib.closing(Journal(beside, work.run)))
            journal.write_plan(replace(work.plan, results=work.results.name).to_json())
        except StorageError as error:
            raise InputError(f"{error}; make room there, or name another file with --out") from None
        rows.mend()
        work = replace(work, attempts=_marked(work.attempts, problems), reserve=_marked(work.reserve, problems))
        return _Driver(work, options, watcher, sandbox, journal, rows).run()


def _marked(attempts: Sequence[Attempt], problems: Mapping[str, str]) -> list[Attempt]:
    return [replace(one, problem=problems[one.case.name]) if one.case.name in problems else one for one in attempts]


class _Driver:
    def __init__(
        self,
        work: Work,
        options: RunOptions,
        watcher: Watcher,
        sandbox: Sandbox | None,
        journal: Journal,
        rows: Appender,
    ) -> None:
        self._work, self._options, self._watcher = work, options, watcher
        self._sandbox, self._journal, self._file = sandbox, journal, rows
        self._baselines = Baselines(sandbox, work.workspace.root) if sandbox and not options.no_controls else None
        self._schedule = Schedule(work.attempts, options.jobs, self._would_wait)
        self._buyer = Buyer(
            work.results.parent,
            options,
            sandbox,
            journal,
            self._schedule,
            Budget(options, work.standing, self._schedule),
            watcher.asking,
            reuses_prompts=options.repeat > 1 or options.feedback > 0 or bool(work.reserve),
        )
        self._context = RunContext(work.run, options, sandbox, self._buyer.solve, self._schedule.halt, self._baselines)
        self._planned = Counter(work.unasked)
        self._planned.update([row.model for row in work.standing] + [attempt.model.name for attempt in work.attempts])
        self._rows = [row.slim() for row in work.standing]
        self._reserve = {attempt.key: attempt for attempt in work.reserve}
        self._lock = threading.Lock()

    def run(self) -> RunResult:
        interrupted = False
        try:
            self._watcher.started(self._work.run, len(self._work.attempts))
            self._schedule.run(self._attempt, lambda: self._sandbox.capacity if self._sandbox else 1)
            self._confirm(self._work.held_for(self._rows))
        except KeyboardInterrupt:
            interrupted = True
            self._schedule.wind_down(self._sandbox, self._watcher.say)
        self._restate_plans()
        run = Run(self._work.run, self._work.results, tuple(self._rows))
        missing = self._planned.total() - len(run.rows)
        return RunResult(run, missing, self._schedule.stopped_by, interrupted, self._options.max_cost)

    def _confirm(self, names: Collection[str]) -> None:
        """Runs these cases' controls again. If one has broken since the run began, its failures become errors."""
        cases = {attempt.case.name: attempt.case for attempt in (*self._work.attempts, *self._work.reserve)}
        for name in sorted(cases.keys() & names):
            try:
                case = as_judged(cases[name], self._options)
                if self._baselines and isinstance(case, CodingCase):
                    self._baselines.of(case, from_now=True)
            except Fault as fault:
                self._void_failures(name, fault)

    def _void_failures(self, case: str, fault: Fault) -> None:
        whole = self._written(lambda row: row.case == case)
        for at, row in enumerate(self._rows):
            if row.case == case and row.passed is False:
                error = replace(as_error(whole[row.key], fault), time=now(), planned=self._planned[row.model])
                self._file.append(error.to_json())
                self._rows[at] = error.slim()

    def _would_wait(self, attempt: Attempt) -> bool:
        return self._baselines is not None and self._baselines.under_way(attempt.case.name)

    def _attempt(self, attempt: Attempt) -> None:
        row = run_attempt(attempt, self._context).having_paid(attempt.paid + self._buyer.paid[attempt.key])
        terms = self._work.decide
        extra = row.repeat > self._work.regular_repeats
        row = replace(
            row, rescored_from=self._work.rescored_from, decide=terms, extra=extra, watch=self._work.plan.watch
        )
        with self._lock:
            # The next round is planned before this one's last row is written, so that no kill leaves it looking whole.
            ends_round = len(self._rows) + 1 == self._planned.total()
            next_round = self._work.next_round([*self._rows, row]) if ends_round else NextRound()
            further = [self._reserve[key] for key in next_round.keys]
            self._planned.update(one.model.name for one in further)
            row = replace(row, time=now(), planned=self._planned[row.model])
            self._file.append(row.to_json())
            self._rows.append(row.slim())
            self._watcher.ended(row)
            if next_round.news:
                self._watcher.say(next_round.news)
            if further:
                self._watcher.extended(len(further))
                self._schedule.add(further)

    def _restate_plans(self) -> None:
        """Appends a model's last row again if its plan has changed since, so readers can tell if the run is whole."""
        with self._lock, contextlib.suppress(StorageError):
            latest = {row.model: row for row in sorted(self._rows, key=lambda row: row.time)}
            keys = {row.key for model, row in latest.items() if row.planned not in (None, self._planned[model])}
            for row in self._written(lambda row: row.key in keys).values() if keys else ():
                self._file.append(replace(row, time=now(), planned=self._planned[row.model]).to_json())

    def _written(self, wanted: Callable[[Row], bool]) -> dict[Key, Row]:
        """Reads this run's wanted rows back from the file, with their texts."""
        rows = read_rows(self._work.results, lambda _: None)
        return {row.key: row for row in rows if row.run == self._work.run and wanted(row)}
