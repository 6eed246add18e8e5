"""Remembers which coding cases were found sound, so that `scar check --changed` can leave them out."""

from dataclasses import replace
from pathlib import Path

from runner.bundled import code_digest
from runner.cache import Cache
from runner.cases.case import Case, CodingCase
from runner.cases.find import Broken
from runner.cases.hashing import hash_of
from runner.cases.secrets import SecretPolicy
from runner.check.finding import CaseReport
from runner.errors import SandboxFault
from runner.sandbox.sandbox import Sandbox
from runner.verify.job import spec_of
from runner.workspace import Workspace


class SoundBefore:
    """The cases that were found sound.

    A finding stands while all of the case, its image, the rules on secrets, the mutants' number and scar do.
    """

    def __init__(self, workspace: Workspace, sandbox: Sandbox, most_mutants: int) -> None:
        self._cache = Cache(workspace.root, "sound")
        self._sandbox = sandbox
        secrets = SecretPolicy.of(workspace).terms
        self._rules = hash_of(most_mutants, secrets, code_digest())

    def holds(self, entry: Case | Broken) -> bool:
        key = self._key(entry)
        return bool(key and self._cache.get(key, bool))

    def note(self, entry: Case | Broken, report: CaseReport) -> None:
        if key := self._key(entry):
            self._cache.put(key, report.level is None)

    def _key(self, case: Case | Broken) -> str | None:
        if not isinstance(case, CodingCase):
            return None
        try:
            image = self._sandbox.fingerprint(spec_of(case))
        except SandboxFault:  # The check itself will say what is wrong with the image.
            return None
        unhashed = replace(case, path=Path(), starter={}, hidden={}, helpers={}, build_context=None)
        return hash_of(case.hash, repr(unhashed), image, self._rules)
