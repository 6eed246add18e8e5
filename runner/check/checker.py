"""Checks cases: first by reading them, then, given a sandbox, by trying their verifiers."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from runner.cases.case import Case, CodingCase, ContractCase, attack_state
from runner.cases.find import Broken
from runner.check.finding import CaseReport, Finding, Level
from runner.check.interpret import findings_of
from runner.check.mutants import MOST_MUTANTS
from runner.check.static import VERIFIER_SYNTAX, static_findings
from runner.check.trials import try_cases
from runner.check.untried import untried_findings
from runner.errors import CaseFault, InputError, SandboxFault
from runner.models.model import Reply
from runner.runs.options import RunOptions
from runner.runs.preflight import require_network_consent
from runner.sandbox.sandbox import Sandbox
from runner.text import one_line
from runner.verify.job import spec_of
from runner.verify.judge import judge
from runner.verify.syntax import verifier_problem


class Progress:
    """Hears how a check is going, always on the caller's thread. This one says nothing."""

    def tried(self, trials: int) -> None:
        """Hears how many trials have ended so far."""

    def checked(self, report: CaseReport) -> None:
        """Hears that a case is done with."""


def check_case(case: Case, sandbox: Sandbox | None, *, allow_network: bool = False) -> CaseReport:
    """Checks one case. Without a sandbox, only the static checks are made."""
    return check_cases([case], sandbox, allow_network=allow_network)[0]


def check_cases(
    entries: Sequence[Case | Broken],
    sandbox: Sandbox | None,
    *,
    most_mutants: int = MOST_MUTANTS,
    allow_network: bool = False,
    progress: Progress | None = None,
) -> list[CaseReport]:
    """A report for each entry, in their order. Raises SandboxFault if the default image cannot be had."""
    progress = progress or Progress()
    reports = [_read(entry) for entry in entries]
    ready: list[CodingCase] = []
    places: dict[str, int] = {}
    for at, entry in enumerate(entries):
        if sandbox and isinstance(entry, CodingCase):
            # The image has the last word on whether the verifier parses.
            kept = [finding for finding in reports[at].findings if finding.rule != VERIFIER_SYNTAX]
            obstacle = _obstacle(entry, sandbox, allow_network)
            reports[at] = replace(reports[at], findings=(*kept, *filter(None, [obstacle])))
            if obstacle is None:
                ready.append(entry)
                places[entry.name] = at
                continue
        if isinstance(entry, ContractCase):
            reports[at] = replace(reports[at], findings=(*reports[at].findings, *_contract_findings(entry, sandbox)))
        progress.checked(reports[at])
    if sandbox:
        with contextlib.closing(try_cases(ready, sandbox, most_mutants, progress.tried)) as ending:
            for case, trials in ending:
                at = places[case.name]
                findings = (*reports[at].findings, *findings_of(case, trials))
                findings = (*findings, *untried_findings(trials, findings))
                reports[at] = replace(reports[at], findings=findings, trials=tuple(trials))
                progress.checked(reports[at])
    return reports


def _read(entry: Case | Broken) -> CaseReport:
    if isinstance(entry, Broken):
        return CaseReport(entry.name, entry.path, (Finding(Level.UNSOUND, "does-not-load", entry.problem),))
    return CaseReport(entry.name, entry.path, tuple(static_findings(entry)), attacked=attack_state(entry))


def _contract_findings(case: ContractCase, sandbox: Sandbox | None) -> Iterator[Finding]:
    """Checks that a contract case's own solution passes. Without a sandbox, its Python check is left out."""
    if case.solution is None:
        return
    try:
        verdict = judge(case if sandbox else replace(case, check=None), Reply(case.solution), sandbox, None).verdict
    except CaseFault as fault:
        yield Finding(Level.UNSOUND, "check-broken", str(fault))
        return
    if not verdict.passed:
        message = f"its `solution` breaks the contract: {one_line(verdict.log[-300:])}"
        yield Finding(Level.UNSOUND, "solution-fails", message, "fix the solution, or the rule")


def _obstacle(case: CodingCase, sandbox: Sandbox, allow_network: bool) -> Finding | None:
    """Builds the case's image, and gives the reason why its verifier cannot be tried, if there is one."""
    spec = spec_of(case)
    try:
        require_network_consent([case], RunOptions(allow_network=allow_network))
        sandbox.prepare(spec)
        problem = verifier_problem(case, sandbox)
    except InputError as error:
        return Finding(Level.ERROR, "not-tried", str(error))
    except SandboxFault as fault:
        if fault.fatal or spec.image is None:
            raise
        return Finding(Level.ERROR, "not-tried", str(fault))
    return Finding(Level.UNSOUND, VERIFIER_SYNTAX, problem) if problem else None
