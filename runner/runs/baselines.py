"""Runs each case's controls once, before its first model call, and remembers those that went well."""

import threading
from collections import defaultdict
from pathlib import Path

from runner.bundled import code_digest
from runner.cache import Cache
from runner.cases.case import CodingCase
from runner.cases.hashing import hash_of, judging_hash
from runner.errors import CaseFault
from runner.sandbox.sandbox import Sandbox, Spec
from runner.verdict.baseline import Baseline
from runner.verify.controls import has_solution, run_controls
from runner.verify.job import spec_of

_RULES = tuple(f"{folder}/**/*.py" for folder in ("languages", "patch", "sandbox", "verdict", "verify"))
"""With the scripts in inside/, the code that could change a control's result."""


class Baselines:
    def __init__(self, sandbox: Sandbox, workspace_root: Path) -> None:
        self._sandbox = sandbox
        self._cache = Cache(workspace_root, "controls")
        self._rules = code_digest(*_RULES, "inside/*.*")
        self._known: dict[str, Baseline | CaseFault] = {}
        self._fingerprints: dict[Spec, str] = {}
        self._fingerprinting = threading.Lock()
        self._lock = threading.Lock()
        self._case_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, case: CodingCase) -> Baseline:
        """Raises CaseFault if the case fails its controls. After any other fault, the next call tries them again."""
        with self._lock:
            case_lock = self._case_locks[case.name]
        with case_lock:
            if case.name not in self._known:
                try:
                    self._known[case.name] = self._recall_or_run(case)
                except CaseFault as fault:
                    self._known[case.name] = fault.without_frames()
        known = self._known[case.name]
        if isinstance(known, CaseFault):
            raise CaseFault(str(known), log=known.log)
        return known

    def under_way(self, case: str) -> bool:
        """Whether `of` would have to wait for another thread."""
        lock = self._case_locks.get(case)
        return lock is not None and lock.locked()

    def _recall_or_run(self, case: CodingCase) -> Baseline:
        key = self._key(case)
        if remembered := self._cache.get(key, Baseline):
            return remembered
        if has_solution(case):
            self._sandbox.expect(spec_of(case))  # For the solution, while the starter runs.
        baseline = run_controls(case, self._sandbox)
        self._cache.put(key, baseline)
        return baseline

    def _key(self, case: CodingCase) -> str:
        spec = spec_of(case)
        with self._fingerprinting:
            if spec not in self._fingerprints:
                self._fingerprints[spec] = self._sandbox.fingerprint(spec)
        return hash_of(judging_hash(case), self._fingerprints[spec], self._rules)
