"""Attacks cases side by side. Replies are bought, stored and capped as those of a run are."""

import contextlib
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field

from runner.cases.case import CodingCase
from runner.cases.index import with_files
from runner.cases.secrets import FoundSecret, SecretPolicy, require_none, secrets_in
from runner.errors import CaseFault, Fault, InputError
from runner.hints import hint
from runner.models.model import Model, Reply
from runner.results.journal import Journal
from runner.results.labels import read_labels
from runner.results.read import history, independent
from runner.results.row import Row
from runner.runs import preflight
from runner.runs.attempt import Attempt
from runner.runs.baselines import Baselines
from runner.runs.buyer import Buyer
from runner.runs.cost_cap import Budget
from runner.runs.schedule import Schedule
from runner.runs.sendable import check_prompts
from runner.runs.start import models_named
from runner.sandbox.sandbox import Sandbox
from runner.solvers.agent_settings import SHELL
from runner.text import counted
from runner.tighten.asking import Question
from runner.tighten.attack import Attacker, Tightening, prover_for, require_room_for_a_test
from runner.tighten.plan import TightenPlan
from runner.workspace import Workspace

Say = Callable[[str], None]


@dataclass
class Attacks:
    """What came of one `scar tighten`, by case."""

    done: dict[str, Tightening] = field(default_factory=dict)
    unfit: dict[str, str] = field(default_factory=dict)
    """Why no call was made for it."""
    unfinished: dict[str, str] = field(default_factory=dict)
    calls: int = 0
    cost: float = 0
    """Both are of the whole run, however often it was resumed."""


def what_is_sent(plan: TightenPlan) -> str:
    cases = counted(len(plan.cases), "case")
    return f"This sends the solutions, hidden tests and verifiers of {cases} to the endpoint of {plan.terms.model}."


def attack_all(plan: TightenPlan, workspace: Workspace, say: Say) -> Attacks:
    """Writes nothing to any case. Raises InputError if none can take a new test."""
    preflight.require_network_consent(plan.cases, plan.options)
    attacks = Attacks()
    with contextlib.ExitStack() as stack:
        names = [f"{plan.terms.model}+{SHELL}"]
        (model,) = stack.enter_context(models_named(names, plan.model_options, workspace, plan.cases))
        sandbox = stack.enter_context(preflight.sandbox_for(plan.cases, plan.options, f"tighten-{plan.run}", say))
        if sandbox is None:
            return attacks
        baselines = Baselines(sandbox, workspace.root)
        attacks.unfit = dict(_unfit(plan, baselines, sandbox, say))
        if len(attacks.unfit) == len(plan.cases):
            raise InputError("; ".join(f"{name}: {why}" for name, why in attacks.unfit.items()))
        say(what_is_sent(plan))
        journal = stack.enter_context(contextlib.closing(Journal(plan.journal, plan.run)))
        _Driver(plan, workspace, model, sandbox, baselines, journal, attacks, say).run()
    return attacks


def _unfit(plan: TightenPlan, baselines: Baselines, sandbox: Sandbox, say: Say) -> Iterator[tuple[str, str]]:
    problems = preflight.unready(plan.cases, sandbox)
    for case in map(with_files, plan.cases):
        say(f"{case.name}: Seeing whether it can take a new test…")
        try:
            if case.name in problems:
                raise CaseFault(problems[case.name])
            require_room_for_a_test(case, baselines.of(case), sandbox)
        except CaseFault as fault:
            say(f"{case.name}: left out, as {fault}")
            yield case.name, str(fault)


class _Driver:
    def __init__(
        self,
        plan: TightenPlan,
        workspace: Workspace,
        model: Model,
        sandbox: Sandbox,
        baselines: Baselines,
        journal: Journal,
        attacks: Attacks,
        say: Say,
    ) -> None:
        self._plan, self._workspace, self._model, self._sandbox = plan, workspace, model, sandbox
        self._baselines, self._attacks, self._say = baselines, attacks, say
        self._bought = journal.read(say)
        attacks.calls = sum(each.reply.steps or 0 for each in self._bought.replies)
        journal.write_plan(asdict(plan.terms))
        self._cases = [case for case in plan.cases if case.name not in attacks.unfit]
        self._schedule = Schedule([Attempt(model, case, 1) for case in self._cases], plan.options.jobs)
        budget = Budget(plan.options, (), self._schedule)
        self._buyer = Buyer(
            plan.journal.parent, plan.options, sandbox, journal, self._schedule, budget, lambda _: None, False
        )
        self._passes, self._labels = _stored_passes(workspace, say), read_labels(workspace, say)
        self._lock = threading.Lock()

    def run(self) -> None:
        attacks = self._attacks
        try:
            self._schedule.run(self._attack, lambda: 0)
        except KeyboardInterrupt:
            self._schedule.wind_down(self._sandbox, self._say)
            self._say(f"To go on: {hint('tighten', options=('--resume', self._plan.run))}")
            raise
        attacks.cost = sum(self._bought.paid.values()) + sum(self._buyer.paid.values())
        for case in self._cases:
            if case.name not in attacks.done:
                attacks.unfinished.setdefault(case.name, self._schedule.stopped_by or "the run stopped")

    def _attack(self, attempt: Attempt) -> None:
        case = with_files(attempt.case)
        assert isinstance(case, CodingCase)

        def say(line: str) -> None:
            self._say(f"{case.name}: {line}")

        def ask(question: Question) -> Reply:
            return self._stored(question) or self._buy(question, say)

        try:
            baseline = self._baselines.of(case)
            prover = prover_for(case, baseline, self._sandbox)
            passes = self._passes.get(case.name, [])
            self._require_no_secret_in(passes)
            attacker = Attacker(prover, baseline, passes, self._labels, self._plan.terms.model, ask, say)
            self._attacks.done[case.name] = attacker.attack(self._plan.terms.tries)
        except (Fault, InputError) as fault:
            self._attacks.unfinished[case.name] = str(fault)
            if isinstance(fault, Fault) and fault.fatal:
                self._schedule.halt(str(fault))

    def _stored(self, question: Question) -> Reply | None:
        wanted = (self._model.name, question.case.name, question.number), question.case.input_hash
        return next((each.reply for each in self._bought.replies if (each.key, each.input_hash) == wanted), None)

    def _require_no_secret_in(self, passes: Sequence[Row]) -> None:
        """A wrong pass is sent as a suspect, with its label's note."""
        if self._plan.options.allow_secrets:
            return
        policy = SecretPolicy.of(self._workspace)
        for row in passes:
            if label := self._labels.wrong_pass(row):
                found = secrets_in(f"{row.patch}\n{label.note or ''}", policy)
                require_none([FoundSecret(f"attempt {row.attempt}, or its label", each) for each in found[:1]])

    def _buy(self, question: Question, say: Say) -> Reply:
        # It may quote patches, which have not been searched yet.
        check_prompts([question.case], self._workspace, self._plan.options, [self._model.name])
        key = self._model.name, question.case.name, question.number
        is_outdated = any(each.key == key for each in self._bought.replies)
        say(f"Asking for {question.purpose}{' again, as the case has changed' if is_outdated else ''}…")
        reply = self._buyer.solve(Attempt(self._model, question.case, question.number, paid=self._bought.paid[key]), ())
        with self._lock:
            self._attacks.calls += reply.steps or 0
        return reply


def _stored_passes(workspace: Workspace, say: Say) -> Mapping[str, list[Row]]:
    passes = defaultdict(list)
    for run in independent(history(workspace, say)):
        for row in run.rows:
            if row.passed and row.patch and row.model != "reference":
                passes[row.case].append(row)
    return passes
