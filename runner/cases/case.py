"""What a case is, once loaded."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, ClassVar

from runner.limits import MIB
from runner.tree import Tree

CULPRIT = "known-bad/culprit.patch"
"""A case that has this patch is an original task: it asks for the change in which that mistake was made."""
ATTACK_RECORD = "tightened.toml"
SUSPECTS = "known-suspects"
"""The folder of patches that pass, that are thought to be wrong, and that no test has stopped yet."""


class Kind(StrEnum):
    CODING = "coding"
    CONTRACT = "contract"


class Slice(StrEnum):
    FROZEN = "frozen"
    ROTATING = "rotating"


class Apply(StrEnum):
    """Who applies the patch."""

    RUNNER = "runner"
    VERIFIER = "verifier"
    """The starter is left unpatched, and `candidate.patch` in it holds the normalised diff."""
    VERBATIM = "verbatim"
    """The same, but `candidate.patch` holds the reply as it came."""


class TestsFrom(StrEnum):
    """Whose copy the verifier has of a test that the solution changes."""

    STARTER = "starter"
    SOLUTION = "solution"
    PATCH = "patch"
    """The task is to change that very file."""


class AttackState(StrEnum):
    NEVER = "never"
    HELD = "held"
    NOT_HELD = "not-held"
    OUTDATED = "outdated"
    """The case has changed since."""


@dataclass(frozen=True)
class Attack:
    """What came of the last time that `scar tighten` attacked a case."""

    model: str
    run: str
    date: datetime.date
    case_hash: str
    """With the tests that were added."""
    wrong_patches: int
    still_passing: tuple[str, ...]
    """The names of the suspects' files."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """What every kind of case has."""

    kind: ClassVar[Kind]

    name: str
    path: Path
    hash: str = ""
    """Of what is asked, and of the files and settings that judge it. `hashing.judging_hash` covers the rest."""
    input_hash: str = ""
    """Of what the model is asked. While this stands, a stored reply still answers the case."""
    family: str | None = None
    slice: Slice | None = None
    source: str | None = None
    date: datetime.date | None = None
    added: datetime.date | None = None
    """The day that it joined the suite, if it says."""
    origin: str | None = None
    strict: bool = False
    scar: bool = False
    """Cut from an incident, so it should say which: in `origin` or `source`."""
    retired: bool = False


@dataclass(frozen=True)
class Verifier:
    name: str
    """`verify.sh` or `check.py`."""
    text: str
    """Its source, with LF line ends and no BOM."""


@dataclass(frozen=True, kw_only=True)
class CodingCase(Case):
    kind: ClassVar[Kind] = Kind.CODING

    prompt: str
    starter: Tree
    verifier: Verifier
    hidden: Tree = field(default_factory=dict)
    helpers: Tree = field(default_factory=dict)
    """The verifier's helpers and data, by their paths in the case's folder. The verifier is not among them."""
    empty_folders: tuple[str, ...] = ()
    """By their paths in the sandbox's /case, such as `starter/out`."""
    solution: str | None = None
    """The text of solution.patch.

    Here and in the known patches, paths are relative to starter/, and bytes that are not UTF-8 are surrogate escapes.
    """
    solution_size: int | None = field(default=None, compare=False)
    """The lines that it changes, if it applies. The index counts them, so that a report need not read the starter."""
    known_good: Mapping[str, str] = field(default_factory=dict)
    """Patches by their paths in the case's folder, such as `known-good/loop.patch`."""
    known_bad: Mapping[str, str] = field(default_factory=dict)
    outside_starter: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By patch: the files outside starter/ whose changes were left out of it."""
    only_named: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By patch: the files that it names in an `Only in` line, and so does not add or delete."""

    timeout: int | float = 60
    """Both, so that 60 does not come back from the index as 60.0: it goes into prompts and into the keys of caches."""
    memory: int = 1024 * MIB
    image: str | None = None
    build_context: Tree | None = None
    """If the case has a Dockerfile: that, and the files it may copy. Never a patch, a note or a hidden file."""
    network: bool = False
    show: tuple[str, ...] | None = None
    protect: tuple[str, ...] | None = None
    """Added to the default protection. No globs is none at all."""
    unmatched_globs: tuple[tuple[str, str], ...] = ()
    """Those of `show` and `protect` that match no file, each behind its key and as it was written."""
    expect_log: str | None = None
    reads_json: bool = True
    """False under `verdict = "exit"`."""
    apply: Apply = Apply.RUNNER
    starter_passes: bool = False
    """A refactoring case, whose untouched starter is meant to pass."""
    tests_from: TestsFrom = TestsFrom.STARTER
    """No setting: the controls find it out."""
    attack: Attack | None = None

    @property
    def culprit(self) -> str | None:
        return self.known_bad.get(CULPRIT)


def attack_state(case: Case) -> AttackState | None:
    """None for a contract case, which has no patches to attack it with."""
    if not isinstance(case, CodingCase):
        return None
    if case.attack is None:
        return AttackState.NEVER
    if case.attack.case_hash != case.hash:
        return AttackState.OUTDATED
    all_are_right = all(f"known-good/{name}" in case.known_good for name in case.attack.still_passing)
    return AttackState.HELD if all_are_right else AttackState.NOT_HELD


def is_original_task(case: Case | None) -> bool:
    return isinstance(case, CodingCase) and case.culprit is not None


@dataclass(frozen=True)
class Schema:
    """A JSON Schema, with every file that it refers to."""

    name: str | None
    """None for one written into its fixture."""
    contents: Any
    references: Mapping[str, Any] = field(default_factory=dict)
    """By the URI that the references resolve to."""
    hash: str = ""


@dataclass(frozen=True, kw_only=True)
class ContractCase(Case):
    """One reply, checked as data. `path` is its ledger or its fixture."""

    kind: ClassVar[Kind] = Kind.CONTRACT

    messages: tuple[Mapping[str, Any], ...]
    line: int | None = None
    """In the ledger. None for a fixture."""
    requires: tuple[str, ...] = ()
    types: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    schema: Schema | None = None
    must_not: tuple[str, ...] = ()
    check: Verifier | None = None
    """Python that defines `check(answer)`, to be run in the sandbox."""
    timeout: float = 60
    solution: str | None = None
    """A right answer, as JSON text."""
