"""Makes a draft, and runs its tests where there is a sandbox."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from runner.authoring.draft import Draft
from runner.authoring.drafts import CutOptions, first_draft
from runner.authoring.environment import Environments
from runner.authoring.fix import Fix
from runner.authoring.git import Commit
from runner.authoring.rehearsal import Rehearsal, rehearse
from runner.authoring.stage import Stage
from runner.authoring.suites import suites
from runner.authoring.toolchains import toolchain_of
from runner.cases.secrets import SecretPolicy
from runner.cases.secrets.scrub import Scrubber
from runner.errors import Fault, InputError


@dataclass(frozen=True)
class Cutting:
    """How one case is to be cut."""

    options: CutOptions
    path: Path
    environments: Environments
    policy: SecretPolicy
    say: Callable[[str], None]

    def stage_for(self, fix: Fix) -> Stage | None:
        sandbox = self.environments.sandbox
        return Stage(self.path, sandbox, toolchain_of(fix), self.options.other_tests, self.say) if sandbox else None


@dataclass(frozen=True)
class Original:
    """What an original task has beyond any other cut case."""

    commit: Commit | None
    """The culprit. None for work that was never committed."""
    patch: str
    typed: str | None = None
    """What was taken from a transcript."""
    mistake: tuple[str, ...] = ()
    """The tests that the culprit fails, and the solution passes."""
    doubts: tuple[str, ...] = ()
    """Why the case may be unfair, or may not tell a repeated mistake from other failures."""


@dataclass(frozen=True)
class TriedDraft:
    """A draft, and what came of running its tests."""

    fix: Fix
    draft: Draft
    scrubber: Scrubber
    rehearsal: Rehearsal | None = None
    obstacle: str | None = None
    """Why its tests were not run."""
    prompt: str = ""
    original: Original | None = None


def try_draft(fix: Fix, cutting: Cutting) -> TriedDraft:
    """Gives it no prompt yet."""
    scrubber = Scrubber(cutting.policy)
    draft = first_draft(fix, cutting.options, cutting.environments, cutting.policy, scrubber)
    has_solution = draft.starter != draft.solved
    if not has_solution and not fix.culprit:
        raise InputError(f"commit {fix.commit.short} only changes tests, or secrets or links that a case cannot hold")
    rehearsal, obstacle = (
        None,
        None if has_solution else "the fix takes all of the culprit back, and no commit redid it",
    )
    if has_solution and (stage := cutting.stage_for(fix)):
        try:
            draft, rehearsal = _rehearsed(draft, fix, stage)
        except Fault as fault:
            if fault.fatal:
                raise
            obstacle = str(fault)
    if draft.command is None:
        obstacle = "there is no command to run them with; give one with --test"
    if not (rehearsal and rehearsal.works):  # There is nothing to go by but the command.
        draft = replace(draft, pytest=draft.pytest and re.search(r"\bpy\.?test\b", draft.command or "") is not None)
    return TriedDraft(fix, draft, scrubber, rehearsal, obstacle)


def _rehearsed(draft: Draft, fix: Fix, stage: Stage) -> tuple[Draft, Rehearsal | None]:
    """The first suite that shows the bug. If none does, the first of all."""
    stage.prepare(draft)
    tried: list[tuple[Draft, Rehearsal | None]] = []
    for suite, results in suites(draft, fix, stage):
        settled, rehearsal = rehearse(suite, results, stage)
        if rehearsal.shows_fault:
            return settled, rehearsal
        tried.append((settled, rehearsal))
    return tried[0] if tried else (draft, None)
