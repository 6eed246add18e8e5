"""Cuts a repository's best candidates side by side, and keeps those that are sound and fair."""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner.authoring.case_files import files_of
from runner.authoring.environment import Environments
from runner.authoring.fix import read_fix
from runner.authoring.from_commit import (
    CutRequest,
    Say,
    cut_from_commit,
    model_for,
    remember_recipe,
    sandbox_for,
    tell_of_recipe,
)
from runner.authoring.git import Repository
from runner.authoring.home import home_for, write_case
from runner.authoring.mine import Candidate
from runner.authoring.model_prompt import redraft
from runner.authoring.tried import Cutting, TriedDraft
from runner.cases.coding import load_coding_case
from runner.cases.secrets import SecretPolicy
from runner.check import Level, check_cases
from runner.errors import Fault, InputError
from runner.models.model import Model
from runner.sandbox.sandbox import Sandbox
from runner.text import last_lines, one_line, shown
from runner.workspace import Workspace

CANDIDATES_FOR_EACH = 4
"""How many are ranked for each case that is wanted."""
_NO_REASON_TO_DROP = ("secret-in-case", "nothing-wrong-tried")
"""A test's own sample tokens stay in hidden/. And of the mutants only early exits are tried, which may not compile."""
_LOG_LINES = 6
_CPUS = os.cpu_count() or 1


@dataclass(frozen=True)
class CutCandidate:
    candidate: Candidate
    path: Path | None = None
    dropped_because: str | None = None
    notes: tuple[str, ...] = ()
    log_end: str = ""


class _Dropped(Exception):
    def __init__(self, why: str, log: str = "") -> None:
        super().__init__(why)
        self.log = log


def cut_many(
    workspace: Workspace,
    request: CutRequest,
    candidates: Sequence[Candidate],
    wanted: int,
    jobs: int | None,
    say: Say,
    done: Callable[[CutCandidate], None],
) -> list[CutCandidate]:
    """Gives the cuts in the candidates' order. No more are under way than are still wanted, so none is cut in vain."""
    with contextlib.ExitStack() as stack:
        model = model_for(stack, request.draft_with, workspace)
        sandbox = stack.enter_context(sandbox_for(request, workspace, say))
        tell_of_recipe(workspace, request, say)
        environments = Environments(request.options.recipe, workspace.root, sandbox)
        cutter = _Cutter(workspace, request, environments, sandbox, model, say)
        waiting, results, running = list(candidates), list[CutCandidate](), 0
        while True:
            missing = wanted - sum(result.path is not None for result in results)
            while waiting and running < min(missing, jobs or _CPUS):
                # Ctrl-C closes the sandbox, and must not then wait for a thread that is building an image.
                threading.Thread(target=cutter.work, args=[waiting.pop(0)], daemon=True).start()
                running += 1
            if not running:
                break
            ended = cutter.ended.get()
            if isinstance(ended, BaseException):
                raise ended
            running -= 1
            results.append(ended)
            done(ended)
    if missing < wanted:
        remember_recipe(workspace, request, say)
    return sorted(results, key=lambda result: candidates.index(result.candidate))


@dataclass(frozen=True)
class _Cutter:
    workspace: Workspace
    request: CutRequest
    environments: Environments
    sandbox: Sandbox
    model: Model | None
    say: Say
    ended: "queue.SimpleQueue[CutCandidate | BaseException]" = field(default_factory=queue.SimpleQueue)

    def work(self, candidate: Candidate) -> None:
        try:
            self.ended.put(self._cut(candidate))
        except (_Dropped, InputError, Fault) as reason:
            log = last_lines(getattr(reason, "log", ""), _LOG_LINES).replace(" | ", "\n")
            dropped = CutCandidate(candidate, dropped_because=one_line(str(reason), 600), log_end=log)
            self.ended.put(reason if isinstance(reason, Fault) and reason.fatal else dropped)
        except BaseException as error:
            self.ended.put(error)

    def _cut(self, candidate: Candidate) -> CutCandidate:
        def say(line: str) -> None:
            self.say(f"{candidate.commit.short} {line}")

        say(f"Cutting: {one_line(candidate.subject, 70)}")
        path = home_for(self.workspace, candidate.name, candidate.commit.date, task=False)
        notes: list[str] = []
        with Repository.open(self.request.repository) as repository:
            fix = read_fix(repository, candidate.commit.id)
            options = replace(self.request.options, culprit=candidate.culprit.id if candidate.culprit else None)
            cut = cut_from_commit(fix, Cutting(options, path, self.environments, SecretPolicy.of(self.workspace), say))
            _require_a_bug(cut)
            say("Checking the case…")
            write_case(path, files_of(cut), lambda folder: notes.extend(self._checked(folder, cut)))
        if self.model:
            say(f"Asking {self.model.name} for a prompt…")
            notes.append(redraft(load_coding_case(path, self.workspace), self.model, self.workspace))
        return CutCandidate(candidate, path, notes=(*cut.draft.notes, *notes))

    def _checked(self, folder: Path, cut: TriedDraft) -> list[str]:
        """Gives the warnings that the case is kept with."""
        (report,) = check_cases([load_coding_case(folder, self.workspace)], self.sandbox, most_mutants=0)
        warnings = []
        for finding in sorted(report.findings, key=lambda finding: finding.level is not report.level):
            message = finding.message.replace(f"{shown(folder)}/", "")  # The folder is about to move, or go.
            if finding.rule in _NO_REASON_TO_DROP:
                warnings.append(f"{message} [{finding.rule}]")
            elif finding.level is not Level.NOTE:
                raise _Dropped(f"{message} [{finding.rule}]", cut.scrubber.text(finding.log or ""))
        return warnings


def _require_a_bug(cut: TriedDraft) -> None:
    rehearsal = cut.rehearsal
    if rehearsal is None:
        raise _Dropped(f"the tests were not run, as {cut.obstacle}")
    if not rehearsal.works:
        raise _Dropped("no test passes with the fix [solution-fails]", rehearsal.after.log)
    if cut.original and cut.original.doubts:
        raise _Dropped(cut.original.doubts[0])
    if rehearsal.after.failed and not rehearsal.shows_fault:
        raise _Dropped("no test that passes with the fix fails without it [starter-passes]", rehearsal.after.log)
    if not rehearsal.shows_fault:
        raise _Dropped("the tests pass without the fix too [starter-passes]", rehearsal.before.log)
