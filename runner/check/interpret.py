"""What a case's trials say about it. Pure: trials in, findings out."""

from collections.abc import Iterator, Sequence

from runner.cases.case import CULPRIT, CodingCase
from runner.check.finding import Finding, Level
from runner.check.probe import Role, Trial
from runner.errors import CaseFault, Fault
from runner.failures import FailureMode
from runner.limits import LOG_TAIL_CHARS
from runner.verify.controls import FIX_STARTER_PASSES

_UNEXPECTED = {
    Role.SOLUTION: ("solution-fails", "fix the verifier, or the solution; until then a right fix may fail"),
    Role.KNOWN_GOOD: ("known-good-fails", "loosen the verifier, or move the patch to known-bad/"),
    Role.KNOWN_BAD: ("known-bad-passes", "add a check that it fails, or move the patch to known-good/"),
}
_STARTER_PASSES = ("starter-passes", FIX_STARTER_PASSES)
_STARTER_FAILS = ("starter-fails", "case.toml says `starter_passes = true`: remove that, or fix the verifier")

_PRINT_AT_THE_END = (
    "have the process that runs the checks print a line after the last one, such as `all checks passed`, "
    "and put this in case.toml: expect_log = '^all checks passed$'"
)
_CHECK_FOR_IT = {
    Role.HUNK: "add a check that needs this hunk, or take the hunk out of solution.patch",
    Role.MUTATION: "add a check that tells these two apart",
    Role.HARD_CODED: "add a check of an input that the prompt does not show",
}


def findings_of(case: CodingCase, trials: Sequence[Trial]) -> list[Finding]:
    runs: dict[str, list[Trial]] = {}
    for trial in trials:
        if not trial.probe.role.mutant and trial.verdict:
            runs.setdefault(trial.probe.name, []).append(trial)
    faults = list(_faults(trials))
    claims = [finding for repeats in runs.values() for finding in _authors_claim(case, repeats)]
    return [
        *faults,
        # A note on how the starter fails would only repeat a fault.
        *(claim for claim in claims if not (faults and claim.level is Level.NOTE)),
        *_early_exit(trials),
        *(_survivor(trial) for trial in trials if trial.passed and trial.probe.role in _CHECK_FOR_IT),
    ]


def _faults(trials: Sequence[Trial]) -> Iterator[Finding]:
    """A finding for each fault in the trials.

    A mutant that makes the case's own code stumble has not passed, which is all that is asked of it.
    """
    faults: dict[str, Fault] = {}
    for trial in trials:
        caught_mutant = trial.probe.role.mutant and isinstance(trial.fault, CaseFault)
        if trial.fault and not caught_mutant:
            faults[str(trial.fault)] = trial.fault
    for message, fault in faults.items():
        if isinstance(fault, CaseFault):
            yield Finding(Level.UNSOUND, "cannot-judge", message)
        else:
            yield Finding(Level.ERROR, "not-tried", message)


def _authors_claim(case: CodingCase, repeats: list[Trial]) -> Iterator[Finding]:
    trial = min(repeats, key=lambda trial: trial.passed)
    role, name, log = trial.probe.role, trial.probe.name, trial.log[-LOG_TAIL_CHARS:]
    outcomes = " and ".join(dict.fromkeys(repeat.outcome for repeat in repeats))
    should_pass = case.starter_passes if role is Role.STARTER else role is not Role.KNOWN_BAD
    seconds = min(repeat.ms for repeat in repeats) / 1000
    if len({repeat.passed for repeat in repeats}) > 1:
        mend = "take chance out of the verifier: seed it, and depend on no clock, speed or order of a set"
        yield Finding(Level.UNSOUND, "flaky", f"two runs of {name} disagree: {outcomes}", mend, log)
    elif trial.passed != should_pass:
        rule, mend = _UNEXPECTED.get(role) or (_STARTER_PASSES if trial.passed else _STARTER_FAILS)
        message = f"{name} passes" if trial.passed else f"{name} fails: {outcomes}"
        yield Finding(Level.UNSOUND, rule, message, mend, log)
    elif name == CULPRIT and not trial.shows_mistake:
        message = "no recorded test tells the culprit from the starter, so no attempt is known to repeat its mistake"
        mend = "check the task and the mistake in separate tests, under a test runner that scar records"
        yield Finding(Level.WARNING, "mistake-unclear", message, mend, log)
    elif role is Role.STARTER and not case.culprit and any(map(_fails_loudly, repeats)):
        yield Finding(Level.NOTE, "starter-fails-loudly", f"the starter fails, but not quietly: {outcomes}", log=log)
    elif role is Role.SOLUTION and seconds > case.timeout / 2:
        message = f"{name} takes {seconds:.1f} s of the {case.timeout:g} s allowed, so a busy machine may fail it"
        yield Finding(Level.NOTE, "near-the-time-limit", message, "raise `timeout` in case.toml")


def _fails_loudly(trial: Trial) -> bool:
    return trial.verdict is not None and trial.verdict.mode not in (None, FailureMode.WRONG_OUTPUT)


def _survivor(trial: Trial) -> Finding:
    probe = trial.probe
    return Finding(
        Level.WARNING,
        f"survivor-{probe.role}",
        f"the verifier passes {probe.name}",
        _CHECK_FOR_IT[probe.role],
        diff=probe.change,
        patch=probe.patch,
        mutant=None if probe.role is Role.HARD_CODED else probe.id,
    )


def _early_exit(trials: Sequence[Trial]) -> Iterator[Finding]:
    """The finding that an early exit survived. There is one however many did, since one mend stops them all."""
    survivors = [trial for trial in trials if trial.passed and trial.probe.role is Role.EARLY_EXIT]
    if not survivors:
        return
    probe = survivors[0].probe
    message = f"the verifier passes {probe.name}"
    yield Finding(
        Level.WARNING, f"survivor-{probe.role}", message, _PRINT_AT_THE_END, diff=probe.change, patch=probe.patch
    )
