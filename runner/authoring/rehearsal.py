"""Runs a draft's tests in the sandbox, with the fix and without, and settles the verifier by what they did."""

import math
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path

from runner.authoring.draft import PYTEST_ENDING, Draft
from runner.authoring.fix import listed
from runner.authoring.logs import REHEARSAL_LINE, Results, guessed_ending, learned_ending, read_results
from runner.patch import Patch
from runner.sandbox.sandbox import Sandbox
from runner.text import counted
from runner.tree import Tree
from runner.verifier_job import job_for, run_in_image, spec_of

_PATIENCE = 600
"""Seconds for the solution's first run, which may be of a whole slow suite."""
_HEADROOM = 5
_TEST_SECONDS = 20
"""Above this, the slowest tests that have nothing to do with the fault are left out: every attempt pays for them."""
_SLOW = 0.25
_LACKS = r"ModuleNotFoundError|FileNotFoundError|NotFound\b|fixture '\w+' not found|async def functions are not"


@dataclass(frozen=True)
class Rehearsal:
    before: Results
    after: Results

    @property
    def turned(self) -> list[str]:
        """The tests that the fix turns green."""
        if self.before.ok:
            return []
        if self.before.runner and self.before.failed:  # The rest may only have been cut short.
            return [name for name in self.after.passed if name in self.before.failed]
        earlier = set(self.before.passed)
        return [name for name in self.after.passed if name not in earlier]

    @property
    def merit(self) -> tuple[bool, int]:
        return bool(self.turned) or (self.after.ok and not self.before.ok), len(self.after.passed)

    @property
    def lacks_something(self) -> bool:
        """Whether more files or packages might make more of the tests pass."""
        if self.after.outcome.timed_out:
            return False
        worked = self.after.ok or self.merit[0]
        return not worked or any(re.search(_LACKS, message) for message in self.after.failed.values())


def rehearse(draft: Draft, path: Path, sandbox: Sandbox) -> Rehearsal:
    """Raises Fault if the image cannot be had, or the tests cannot be started."""

    def run(tree: Tree, timeout: float) -> Results:
        case = draft.for_rehearsal(path, timeout)
        job = replace(job_for(case, Patch(tree, "", 0), "", ""), watch=(REHEARSAL_LINE,))
        return read_results(run_in_image(case, job, sandbox))

    sandbox.prepare(spec_of(draft.for_rehearsal(path, _PATIENCE)))
    after = run(draft.solved, _PATIENCE)
    if not after.ok and not after.passed:
        return Rehearsal(after, after)
    return Rehearsal(run(draft.starter, 20 + 3 * after.outcome.ms / 1000), after)


def unrehearsed(draft: Draft) -> Draft:
    """With nothing to go by but the command."""
    if draft.pytest and re.search(r"\bpy\.?test\b", draft.command or ""):
        return replace(draft, expect_log=PYTEST_ENDING)
    return replace(draft, pytest=False, expect_log=guessed_ending(draft.command or ""))


def settled(draft: Draft, rehearsal: Rehearsal) -> Draft:
    after = rehearsal.after
    if not after.ok and not after.passed:
        return unrehearsed(draft)
    if after.by_pytest:
        return _settled_by_pytest(draft, rehearsal)
    ending = learned_ending(rehearsal.before, after, rehearsal.turned)
    draft = replace(draft, pytest=False, expect_log=ending, timeout=_timeout(after.outcome.ms / 1000))
    narrowed = _narrowed(draft.command or "", after) if draft.inferred and after.failed and rehearsal.turned else None
    return _noting_failures(replace(draft, command=narrowed), rehearsal) if narrowed else draft


def _settled_by_pytest(draft: Draft, rehearsal: Rehearsal) -> Draft:
    before, after, turned = rehearsal.before, rehearsal.after, rehearsal.turned
    # If the starter hangs or dies, no test reports, and which of them show the fault is not known.
    must_pass = sorted({name.partition("[")[0] for name in turned}) if before.by_pytest else []
    draft = replace(draft, expect_log=PYTEST_ENDING, must_pass=tuple(must_pass))
    if not turned:
        return replace(draft, timeout=_timeout(after.outcome.ms / 1000))
    slow = _slow_bystanders(rehearsal) if draft.inferred else []
    seconds = after.outcome.ms / 1000 - sum(after.seconds[name] for name in (*slow, *after.failed))
    draft = replace(draft, left_out=tuple(sorted([*after.failed, *slow])), timeout=_timeout(seconds))
    if slow:
        note = f"Left out to keep the verifier quick: {counted(len(slow), 'slow test')} that the starter passes too."
        draft = replace(draft, notes=(*draft.notes, note))
    return _noting_failures(draft, rehearsal)


def _slow_bystanders(rehearsal: Rehearsal) -> list[str]:
    seconds, slow = rehearsal.after.seconds, []
    total = sum(seconds[name] for name in rehearsal.after.passed)
    bystanders = set(rehearsal.after.passed) & set(rehearsal.before.passed)
    for name in sorted(bystanders, key=lambda name: (-seconds[name], name)):
        if total <= _TEST_SECONDS or seconds[name] < _SLOW:
            break
        slow.append(name)
        total -= seconds[name]
    return slow


def _narrowed(command: str, after: Results) -> str | None:
    if "go test " in command:
        names = "|".join(sorted(set(after.passed) - set(after.failed)))
        return command.replace("go test ", f"go test -run {shlex.quote(f'^({names})$')} ", 1)
    if "cargo test " in command:
        return " ".join([command, "-- --exact", *(f"--skip {shlex.quote(name)}" for name in sorted(after.failed))])
    return None


def _noting_failures(draft: Draft, rehearsal: Rehearsal) -> Draft:
    failed = sorted(rehearsal.after.failed)
    broken = [name for name in failed if name in rehearsal.before.passed]
    always = [name for name in failed if name not in broken]
    remarks = (("fail with the fix and without", always), ("pass without the fix, and fail with it", broken))
    notes = [
        f"Left out, as they {how}: {counted(len(names), 'test')} ({listed(names, 3)})."
        for how, names in remarks
        if names
    ]
    return replace(draft, notes=(*draft.notes, *notes))


def _timeout(seconds: float) -> int:
    return 60 * max(1, math.ceil(seconds * _HEADROOM / 60))
