"""Puts every case's probes to its verifier, as many at once as the sandbox takes."""

import queue
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from runner.cases.case import CULPRIT, CodingCase
from runner.cases.index import with_files
from runner.check.mutants import mutants_of, not_accepted
from runner.check.patches import usable_probes
from runner.check.probe import Probe, Role, Trial
from runner.errors import CaseFault, Fault
from runner.models.model import Reply
from runner.sandbox.sandbox import Sandbox
from runner.verdict.baseline import Baseline, mistake_in
from runner.verify.controls import (
    baseline_of,
    has_solution,
    lack_shown_by,
    try_solution,
    try_starter,
    with_tests_chosen,
)
from runner.verify.judge import Judgement, judge
from runner.verify.verification import no_test_found

_STARTER = Probe(Role.STARTER, "the starter")
_LEAST_MUTANT_SECONDS = 3.0
_SLOWDOWN = 5
"""A mutant counts as hanging after this many times the solution's time, or _LEAST_MUTANT_SECONDS if that is more."""

_KEPT_LOG = 16_000
"""The end of each log. Thousands of trials may be held at once."""


@dataclass
class _Trials:
    """One case's trials, in the order of its probes however they finish."""

    case: CodingCase
    futures: list[Future[Trial]] = field(default_factory=list)
    waiting: int = 0
    past_controls: bool = False
    mutated: bool = False

    @property
    def results(self) -> list[Trial]:
        return [future.result() for future in self.futures]

    def finish(self) -> list[Trial]:
        """Gives the trials, less their controls, which would keep the case's files in memory until the check ends."""
        results, self.futures = self.results, []
        return [replace(trial, control=None) for trial in results]


def try_cases(
    cases: Sequence[CodingCase], sandbox: Sandbox, most_mutants: int, tried: Callable[[int], None]
) -> Generator[tuple[CodingCase, list[Trial]], None, None]:
    """Gives each case as it ends. `tried` hears the count so far. After Ctrl-C, closing the sandbox ends the rest."""
    ended: queue.SimpleQueue[_Trials] = queue.SimpleQueue()
    pool = ThreadPoolExecutor(sandbox.capacity, thread_name_prefix="scar-check")
    runner = _ProbeRunner(sandbox)

    def start(trials: _Trials, case: CodingCase, probes: Sequence[Probe]) -> None:
        baseline = _baseline(case, trials.results) if trials.past_controls else Baseline()
        for probe in probes:
            trials.waiting += 1
            trials.futures.append(pool.submit(runner.run, case, probe, baseline))
            trials.futures[-1].add_done_callback(lambda _: ended.put(trials))

    try:
        # A few cases at a time keep the sandbox busy, and let results come in from the start.
        ahead, under_way, count = list(reversed(cases)), 0, 0
        while ahead or under_way:
            while ahead and under_way < sandbox.capacity + 1:
                case, under_way = with_tests_chosen(with_files(ahead.pop()), sandbox), under_way + 1
                start(_Trials(case), case, _controls(case))
            trials = ended.get()
            trials.waiting, count = trials.waiting - 1, count + 1
            tried(count)
            if not trials.waiting and not trials.past_controls:
                trials.past_controls = True
                start(trials, trials.case, _known_patches(trials.case))
            if not trials.waiting and not trials.mutated and _can_tell(trials.case, trials.results):
                trials.mutated = True
                mutants = not_accepted(trials.case, mutants_of(trials.case, most_mutants))
                start(trials, _with_mutant_timeout(trials.case, trials.results), mutants)
            if not trials.waiting:
                under_way -= 1
                yield trials.case, trials.finish()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _controls(case: CodingCase) -> list[Probe]:
    """The starter and the solution, each twice, to see that a repeat agrees."""
    return 2 * [_STARTER, *(probe for probe in usable_probes(case) if probe.role is Role.SOLUTION)]


def _known_patches(case: CodingCase) -> list[Probe]:
    return [probe for probe in usable_probes(case) if probe.role is not Role.SOLUTION]


def _baseline(case: CodingCase, trials: Sequence[Trial]) -> Baseline:
    controls = {trial.probe.role: trial.control for trial in trials if trial.control}
    if Role.STARTER not in controls:
        return Baseline()
    return baseline_of(case, controls[Role.STARTER], controls.get(Role.SOLUTION))


def _can_tell(case: CodingCase, trials: Sequence[Trial]) -> bool:
    """Whether the verifier tells the solution from the starter. Mutants say nothing of one that does not."""
    starter = {trial.passed for trial in trials if trial.probe.role is Role.STARTER}
    solution = {trial.passed for trial in trials if trial.probe.role is Role.SOLUTION}
    judged = all(trial.verdict for trial in trials)
    return judged and starter == {case.starter_passes} and (case.solution is None or solution == {True})


def _with_mutant_timeout(case: CodingCase, trials: Sequence[Trial]) -> CodingCase:
    times = [trial.ms / 1000 for trial in trials if trial.probe.role is Role.SOLUTION]
    if not times:
        return case
    seconds = max(_LEAST_MUTANT_SECONDS, _SLOWDOWN * max(times))
    return replace(case, timeout=min(case.timeout, seconds))


@dataclass
class _ProbeRunner:
    sandbox: Sandbox
    fatal: Fault | None = None
    """Once the sandbox is gone, later probes are not made to wait for it."""

    def run(self, case: CodingCase, probe: Probe, baseline: Baseline) -> Trial:
        if self.fatal:
            return Trial(probe, None, fault=self.fatal)
        try:
            result = self._judged(case, probe, baseline)
        except Fault as fault:
            self.fatal = fault if fault.fatal else self.fatal
            return Trial(probe, None, fault=fault.without_frames())
        verdict = replace(result.verdict, log=result.verdict.log[-_KEPT_LOG:])
        control = result if probe.role in (Role.STARTER, Role.SOLUTION) else None
        ms = result.verification.outcome.ms if result.verification else 0
        shows_mistake = probe.name == CULPRIT and mistake_in(result.tests, baseline) is not None
        return Trial(probe, verdict, ms, control=control, shows_mistake=shows_mistake)

    def _judged(self, case: CodingCase, probe: Probe, baseline: Baseline) -> Judgement:
        if probe.role is Role.SOLUTION:
            control = try_solution(case, self.sandbox)
        elif probe.role is Role.STARTER:
            control = try_starter(case, self.sandbox)
            if has_solution(case):
                return control
            tests = control.verification and control.verification.tests
            if tests and tests.found_none:
                raise CaseFault(no_test_found(case))
        else:
            return judge(case, Reply(probe.patch), self.sandbox, baseline)
        if lack := lack_shown_by(case, control, self.sandbox):
            raise CaseFault(lack)
        return control
