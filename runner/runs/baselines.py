"""Runs each case's controls once, before its first model call, and remembers those that went well.

A case can break with no change to it, as when a test's certificate runs out. So what is remembered is good for a day,
and only until an attempt fails.
"""

import threading
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from runner.bundled import code_digest
from runner.cache import Cache
from runner.cases.case import CodingCase
from runner.cases.hashing import hash_of, judging_hash
from runner.errors import CaseFault
from runner.sandbox.sandbox import Sandbox, Spec
from runner.verdict.baseline import Baseline
from runner.verify.controls import has_solution, run_controls, still_holds
from runner.verify.job import spec_of

_GOOD_FOR_SECONDS = 24 * 3600


@dataclass(frozen=True)
class _Remembered:
    baseline: Baseline
    time: float


class Baselines:
    def __init__(self, sandbox: Sandbox, workspace_root: Path) -> None:
        self._sandbox = sandbox
        self._cache = Cache(workspace_root, "controls")
        self._known: dict[str, Baseline | CaseFault] = {}
        self._recalled: set[str] = set()
        self._fingerprints: dict[Spec, str] = {}
        self._fingerprinting = threading.Lock()
        self._code = code_digest()  # Here, or each thread of a run would work it out at once.
        self._lock = threading.Lock()
        self._case_locks: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def of(self, case: CodingCase, *, from_this_run: bool = False, from_now: bool = False) -> Baseline:
        """The case's baseline. Raises CaseFault if it fails its controls; after any other fault, the next call retries.

        The flags say how new the controls must be. While they show nothing new, the baseline is the same object.
        """
        with self._lock:
            case_lock = self._case_locks[case.name]
        with case_lock:
            known = self._known.get(case.name)
            is_too_old = from_now or (from_this_run and case.name in self._recalled)
            try:
                if known is None:
                    known = self._recall(case) or self._run(case)
                elif is_too_old and isinstance(known, Baseline):
                    known = known if still_holds(case, known, self._sandbox) else self._run(case)
                    self._recalled.discard(case.name)
            except CaseFault as fault:
                known = fault.without_frames()
            self._known[case.name] = known
        if isinstance(known, CaseFault):
            raise CaseFault(str(known), log=known.log)
        return known

    def under_way(self, case: str) -> bool:
        """Whether `of` would have to wait for another thread."""
        lock = self._case_locks.get(case)
        return lock is not None and lock.locked()

    def _recall(self, case: CodingCase) -> Baseline | None:
        remembered = self._cache.get(self._key(case), _Remembered)
        if remembered is None or not 0 <= time.time() - remembered.time < _GOOD_FOR_SECONDS:
            return None
        self._recalled.add(case.name)
        return remembered.baseline

    def _run(self, case: CodingCase) -> Baseline:
        key = self._key(case)
        self._cache.forget(key)
        if has_solution(case):
            self._sandbox.expect(spec_of(case))  # For the solution, while the starter runs.
        baseline = run_controls(case, self._sandbox)
        self._cache.put(key, _Remembered(baseline, time.time()))
        return baseline

    def _key(self, case: CodingCase) -> str:
        spec = spec_of(case)
        with self._fingerprinting:
            if spec not in self._fingerprints:
                self._fingerprints[spec] = self._sandbox.fingerprint(spec)
        return hash_of(judging_hash(case), self._fingerprints[spec], self._code)
