"""What can be said of a case without running anything. To add a check, write its function and give it a row."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from runner.cases.case import Case, CodingCase, ContractCase
from runner.cases.folder import is_litter
from runner.cases.prompt import check_size, shown_files
from runner.cases.warnings import warnings_about
from runner.check import fairness, patches
from runner.check.finding import Finding, Level
from runner.check.sharing import fit_to_share
from runner.errors import InputError, did_you_mean
from runner.text import bytes_of, lossy_bytes, one_line
from runner.verify.syntax import verifier_problem

VERIFIER_SYNTAX = "verifier-syntax"

_ADDS_A_FLUSH = re.compile(r"(?m)^\+.*(\bprint\(.*flush=True|sys\.stdout\.flush\(|line_buffering=True)")
_PRIVATE_PARTS = ("solution.patch", "known-good", "known-bad", "hidden", "origin.md", "case.toml", "Dockerfile")


def static_findings(case: Case) -> list[Finding]:
    return [finding for kind, check in STATIC_CHECKS if isinstance(case, kind) for finding in check(case)]


def _prompt_fits(case: Case) -> Iterator[Finding]:
    try:
        check_size(case)
    except InputError as error:
        yield Finding(Level.UNSOUND, "prompt-too-large", str(error))


def _provenance(case: Case) -> Iterator[Finding]:
    if case.scar and not case.origin and not case.source:
        mend = "say in origin.md what broke and what the fix taught, or set `source` to the ticket or commit"
        yield Finding(Level.WARNING, "no-provenance", "nothing says which incident this scar comes from", mend)


def _verifier_parses(case: CodingCase) -> Iterator[Finding]:
    if (problem := verifier_problem(case, None)) is None:
        return
    if case.image or case.build_context:
        mend = "the case's own image may be newer than this machine; check without --static to ask it"
        yield Finding(Level.WARNING, VERIFIER_SYNTAX, problem, mend)
    else:
        yield Finding(Level.UNSOUND, VERIFIER_SYNTAX, problem)


def _one_verifier(case: CodingCase) -> Iterator[Finding]:
    if "check.py" in case.helpers and not re.search(r"\bcheck\b", case.verifier.text):
        message = "check.py never runs: verify.sh comes first, and does not call it"
        yield Finding(Level.WARNING, "unused-verifier", message, "call it from verify.sh, or delete one of the two")


def _names_are_right(case: CodingCase) -> Iterator[Finding]:
    """Warns of a file whose name is nearly that of a part of a case.

    A part with a wrong name counts as one of the verifier's helpers, so it is ignored in silence.
    """
    callers = [bytes_of(case.verifier.text), *(file.data for file in case.helpers.values())]
    for name in sorted({path.split("/")[0] for path in case.helpers}):
        spelling = re.sub(r"\.diff$", ".patch", name.lower())
        parts = [part for part in _PRIVATE_PARTS if not (case.path / part).exists() or part.lower() == spelling]
        hint = did_you_mean(spelling, (part for part in parts if _could_be(part, spelling)))
        if hint and not any(os.fsencode(name) in caller for caller in callers):
            message = f"{name} is no part of a case, and the verifier does not name it{hint}"
            yield Finding(Level.WARNING, "misnamed", message, "rename it, or it is only copied into the sandbox")


def _could_be(part: str, name: str) -> bool:
    """Whether a name may be a typo for a part's, and not another kind of file.

    `cases.json` is close to `case.toml` only in its letters.
    """
    return abs(len(part) - len(name)) <= 2 and set(os.path.splitext(name)[1]) <= set(part + "-_")


def _known_patches_are_found(case: CodingCase) -> Iterator[Finding]:
    for folder in ("known-good", "known-bad"):
        for path in sorted((case.path / folder).rglob("*")):
            name = path.relative_to(case.path).as_posix()
            harmless = is_litter(path.name) or path.name.startswith((".", "README"))
            if path.is_file() and not harmless and name not in case.known_good and name not in case.known_bad:
                yield Finding(Level.WARNING, "misnamed", f"{name} is never tried", "end its name with .patch")


def _settings_have_effect(case: CodingCase) -> Iterator[Finding]:
    if case.expect_log and re.search(case.expect_log, ""):
        message = f"case.toml: expect_log ({one_line(case.expect_log)}) matches an empty log, so it proves nothing"
        yield Finding(Level.WARNING, "idle-setting", message, "match what the verifier prints after its last check")
    messages = list(warnings_about(case))
    if case.show and case.starter and not shown_files(case):
        messages.append("case.toml: `show` leaves no text file of the starter, so the model sees no code")
    for message in messages:
        yield Finding(Level.WARNING, "idle-setting", message, "write the globs as in a .gitignore file in starter/")


def _flushing_shows(case: CodingCase) -> Iterator[Finding]:
    if not _ADDS_A_FLUSH.search(case.solution or ""):
        return
    trees = (case.helpers, case.hidden, case.starter)
    texts = [lossy_bytes(case.verifier.text), *(file.data for tree in trees for file in tree.values())]
    if not any(b"PYTHONUNBUFFERED" in text for text in texts):
        message = "the solution flushes Python's output, which the sandbox never buffers, so a fix without may pass"
        mend = "if that matters, start the code under test without the variable PYTHONUNBUFFERED"
        yield Finding(Level.WARNING, "unbuffered-output", message, mend)


def _has_solution(case: CodingCase) -> Iterator[Finding]:
    if case.solution is None and not case.known_good:
        mend = "save a right fix as solution.patch, with `git diff` or `diff -ruN`"
        yield Finding(Level.WARNING, "no-solution", "nothing shows that the verifier can be passed", mend)
    elif case.solution is None:
        message = "without solution.patch the verifier is not tested with mutants, and `-m reference` has no reply"
        yield Finding(Level.WARNING, "no-solution", message, "move one of known-good/ there")


def _has_rules(case: ContractCase) -> Iterator[Finding]:
    if not (case.requires or case.types or case.values or case.schema or case.must_not or case.check):
        mend = "add `requires`, `types`, `values`, `expect`, `must_not` or `check`"
        yield Finding(Level.WARNING, "no-rules", "it has no rules, so any JSON passes", mend)


def _rules_can_hold(case: ContractCase) -> Iterator[Finding]:
    for key in case.requires:
        names, allowed = case.types.get(key), case.values.get(key)
        if names and allowed and not any(type(value).__name__ in names for value in allowed):
            message = f'no answer can pass: none of the `values` of "{key}" has one of its `types`'
            yield Finding(Level.UNSOUND, "rules-conflict", message, "fix one of the two")


STATIC_CHECKS: tuple[tuple[type[Case], Callable[[Any], Iterator[Finding]]], ...] = (
    (Case, _prompt_fits),
    (Case, _provenance),
    (Case, fit_to_share),
    (ContractCase, _has_rules),
    (ContractCase, _rules_can_hold),
    (CodingCase, _verifier_parses),
    (CodingCase, _one_verifier),
    (CodingCase, _names_are_right),
    (CodingCase, _known_patches_are_found),
    (CodingCase, _settings_have_effect),
    (CodingCase, _flushing_shows),
    (CodingCase, _has_solution),
    (CodingCase, patches.patches_reach_the_verifier),
    (CodingCase, patches.patches_are_taken_whole),
    (CodingCase, patches.no_patch_is_good_and_bad),
    (CodingCase, patches.solution_is_within_reach),
    (CodingCase, patches.prompt_withholds_the_fix),
    (CodingCase, fairness.prompt_tells_what_tests_demand),
    (CodingCase, fairness.prompt_withholds_the_mistake),
    (CodingCase, fairness.prompt_has_a_symptom),
)
"""Each check, and the kind of case that it is for. What stops a case from loading is found before these."""
