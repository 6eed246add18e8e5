"""One attempt: have the model solve the case, apply its patch, run the verifier, and say what happened."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace

from runner import limits
from runner.cases.case import Case, CodingCase, ContractCase
from runner.cases.hashing import judging_hash
from runner.cases.index import with_files
from runner.edit_format import EditFormat
from runner.errors import OUT_OF_MEMORY, Cancelled, CaseFault, Fault, StorageError, is_out_of_memory
from runner.models.model import Model, Reply
from runner.results.row import Key, Row, new_attempt_id, now
from runner.runs.baselines import Baselines
from runner.runs.options import RunOptions
from runner.sandbox.sandbox import Sandbox
from runner.solvers.solver import UnfinishedWork
from runner.text import one_line, without_colour
from runner.verdict.baseline import Baseline
from runner.verdict.rules import with_note
from runner.verify.agents_patch import with_agents_ending
from runner.verify.judge import Judgement, judge
from runner.verify.peeking import peek_in

JUDGING_FLAGS = ("timeout", "strict", "no_controls")
"""The options that can change a verdict."""
_NO_CONTROLS = Baseline()


@dataclass(frozen=True, slots=True)
class Attempt:
    model: Model
    case: Case
    repeat: int
    stored: tuple[Reply, ...] = ()
    """Replies that are already paid for, one a try."""
    problem: str | None = None
    """Why it cannot be judged, if that is known before the model is asked."""
    edit_format: EditFormat = EditFormat.DIFF
    """What to ask for. A reply is judged by the format that its own `settings` record."""
    settled: Row | None = None
    """An earlier run's row, whose verdict still holds and is taken over."""
    paid: float = 0
    """What earlier commands spent on it."""
    side_hash: str | None = None
    reused_from: str | None = None
    """Its reply is that of an earlier run's try."""

    @property
    def key(self) -> Key:
        return self.model.name, self.case.name, self.repeat


@dataclass(frozen=True)
class RunContext:
    """What the attempts of a run share."""

    run: str
    options: RunOptions
    sandbox: Sandbox | None
    """None if no case needs one."""
    solve: Callable[[Attempt, tuple[Row, ...]], Reply]
    """Gets the reply for the try after these failed ones, and has stored it by the time it returns."""
    halt: Callable[[str], None]
    """Starts no further attempt, for the reason given."""
    baselines: Baselines | None = None
    """None if no controls are run."""


def run_attempt(attempt: Attempt, context: RunContext) -> Row:
    """Makes one attempt and returns its row. The first try gives the verdict; further tries are kept beside it."""
    if attempt.settled:
        return _taken_over(attempt.settled, context.run)
    tries = [_try(attempt, (), context)]
    while tries[-1].passed is False and len(tries) <= max(context.options.feedback, len(attempt.stored) - 1):
        tries.append(_try(attempt, tuple(tries), context))
    return replace(tries[0], time=now(), feedback=tuple(tries[1:]))


def _taken_over(row: Row, run: str) -> Row:
    further = tuple(_taken_over(one, run) for one in row.feedback)
    return replace(row, run=run, attempt=new_attempt_id(), time=now(), feedback=further)


def _try(attempt: Attempt, failed: tuple[Row, ...], context: RunContext) -> Row:
    options, turn = context.options, len(failed)
    row = _blank_row(attempt, context.run)
    try:
        reply = attempt.stored[turn] if turn < len(attempt.stored) else None
        if reply is not None:
            row = _with_reply(row, reply, options)  # Whatever goes wrong next, the row keeps it.
        if attempt.problem:
            raise CaseFault(attempt.problem)
        case = as_judged(attempt.case, options)
        baseline = _baseline(case, context)
        if reply is None:
            reply = context.solve(replace(attempt, case=case), failed)
            row = _with_reply(row, reply, options)
        judgement = _judgement(case, reply, baseline, context)
        if baseline.mistake:
            row = replace(row, repeated_mistake=baseline.mistake.is_repeated_in(judgement.tests))
        return _judged(row, case, judgement)
    except StorageError:
        raise
    except Cancelled as why:
        if not (failed and why.args):
            raise
        return as_error(row, Fault(f"this further try was not made: {why}"))  # The earlier ones are not to be lost.
    except Fault as fault:
        if fault.fatal:
            context.halt(str(fault))
        if isinstance(fault, UnfinishedWork):
            row = _with_reply(row, fault.reply, options)
        return as_error(row, fault)
    except Exception as error:  # A bug, ours or in the user's own Model, must cost one attempt and not the run.
        if is_out_of_memory(error):
            return replace(row, error=OUT_OF_MEMORY)
        return replace(row, error=one_line(f"unexpected {error!r}"), log_tail=_tail(traceback.format_exc()))


def _judgement(case: Case, reply: Reply, baseline: Baseline | None, context: RunContext) -> Judgement:
    """Judges the reply. After a failure the controls may be run again, and the reply then judged by the new ones."""
    strict = context.options.strict
    judgement = judge(case, reply, context.sandbox, baseline, strict=strict)
    if judgement.verification and not judgement.verdict.passed:
        renewed = _baseline(case, context, after_a_failure=True)
        if renewed is not baseline:
            judgement = judge(case, reply, context.sandbox, renewed, strict=strict)
    return with_agents_ending(judgement, reply)


def as_error(row: Row, fault: Fault) -> Row:
    """The row with no verdict, which the fault keeps it from having."""
    log = with_note(fault.log, str(fault)) if fault.log else str(fault)
    row = replace(row, passed=None, failure_mode=None, reason=None, repeated_mistake=None)
    return replace(row, error=one_line(str(fault), 1000), log_tail=_tail(log))


def as_judged(case: Case, options: RunOptions) -> Case:
    """The case as it is judged: with its files in memory, and the run's time limit."""
    case = with_files(case)
    if options.timeout is not None and isinstance(case, CodingCase | ContractCase):
        return replace(case, timeout=options.timeout)
    return case


def _baseline(case: Case, context: RunContext, *, after_a_failure: bool = False) -> Baseline:
    if context.baselines and isinstance(case, CodingCase):
        return context.baselines.of(case, from_this_run=after_a_failure)
    return _NO_CONTROLS


def judging_settings(options: RunOptions) -> dict[str, object]:
    """The judging flags that are set, as a row's `settings` records them."""
    return {name: value for name in JUDGING_FLAGS if (value := getattr(options, name))}


def _with_reply(row: Row, reply: Reply, options: RunOptions) -> Row:
    sampling = {name: value for name, value in reply.settings.items() if name not in JUDGING_FLAGS}
    return row.with_reply(replace(reply, settings=sampling | judging_settings(options)))


def _blank_row(attempt: Attempt, run: str) -> Row:
    case = attempt.case
    return Row(
        run=run,
        attempt=new_attempt_id(),
        time=now(),
        model=attempt.model.name,
        case=case.name,
        repeat=attempt.repeat,
        kind=case.kind,
        family=case.family,
        slice=case.slice,
        case_hash=case.hash,
        input_hash=case.input_hash,
        judging_hash=judging_hash(case),
        side_hash=attempt.side_hash,
        reused_from=attempt.reused_from,
        schema_hash=case.schema.hash if isinstance(case, ContractCase) and case.schema else None,
    )


def _judged(row: Row, case: Case, judgement: Judgement) -> Row:
    verdict, patch, verification = judgement.verdict, judgement.patch, judgement.verification
    row = replace(
        row,
        passed=verdict.passed,
        failure_mode=verdict.mode,
        reason=verdict.reason,
        repairs=judgement.repairs,
        dropped=row.left_out,
        log_tail=_tail(verdict.log),
    )
    if patch:
        dropped = tuple(sorted({*patch.dropped, *row.left_out}))
        peek = peek_in(patch.diff, case) if verdict.passed and isinstance(case, CodingCase) else None
        row = replace(row, diff_size=patch.size, dropped=dropped, patch=patch.diff, peek=peek)
    if verification:
        outcome, tests = verification.outcome, verification.findings
        row = replace(
            row,
            verify_ms=outcome.ms,
            sandbox=outcome.sandbox,
            image=outcome.image,
            failed_tests=_first_names(tests.failed),
            broken_tests=_first_names(tests.broken),
            skipped_tests=_first_names(tests.skipped),
            bug_fixed=tests.bug_fixed,
        )
    return row


def _first_names(tests: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(one_line(name, 200) for name in tests[: limits.NAMED_TESTS])


def _tail(log: str) -> str:
    return without_colour(log[-4 * limits.LOG_TAIL_CHARS :])[-limits.LOG_TAIL_CHARS :]
