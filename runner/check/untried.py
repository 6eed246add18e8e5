"""Says so where a verifier could not be put to a kind of mutant, since it then looks sounder than is known."""

from collections.abc import Iterator, Sequence

from runner.check.finding import Finding, Level
from runner.check.probe import Role, Trial


def untried_findings(trials: Sequence[Trial], findings: Sequence[Finding]) -> Iterator[Finding]:
    """Says which kinds of wrong fix were not tried.

    Nothing for a case that is unsound or was not tried: mutants come after that is fixed.
    """
    if any(finding.level in (Level.UNSOUND, Level.ERROR) for finding in findings):
        return
    tried = {trial.probe.role for trial in trials if not trial.unparsed_mutant}
    if not any(role.mutant or role is Role.KNOWN_BAD for role in tried):
        message = "no wrong fix was tried: no mutant could be made, or none of them compiled"
        yield Finding(Level.WARNING, "nothing-wrong-tried", message, "put a wrong fix in known-bad/")
    elif Role.EARLY_EXIT not in tried:
        message = "no early exit was tried: none could be put into the starter's files, or none of them compiled"
        yield Finding(Level.NOTE, "no-early-exit-tried", message, "put a patch that exits 0 at once in known-bad/")
