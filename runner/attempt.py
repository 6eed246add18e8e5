"""One attempt: ask the model, apply its diff, run the verifier, and say what happened."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from runner import limits
from runner.cases.case import Apply, Case, CodingCase
from runner.errors import Cancelled, CaseFault, Fault, ModelFault, StorageError
from runner.failures import Reason
from runner.feedback import follow_up
from runner.models.model import Model, Reply
from runner.options import RunOptions
from runner.patch import Patch, Rejection, read_patch
from runner.prompt import Messages, messages_for, protection_of
from runner.results.row import Key, Row, new_attempt_id, now
from runner.sandbox.sandbox import Outcome, Sandbox
from runner.text import one_line, without_colour
from runner.verdict.verdict import Verdict
from runner.verification import verify


@dataclass(frozen=True, slots=True)
class Attempt:
    model: Model
    case: Case
    repeat: int
    stored: tuple[Reply, ...] = ()
    """Replies that are already paid for, one a try."""
    problem: str | None = None
    """Why it cannot be judged, if that is known before the model is asked."""

    @property
    def key(self) -> Key:
        return self.model.name, self.case.name, self.repeat


@dataclass(frozen=True)
class Context:
    """What the attempts of a run share."""

    run: str
    options: RunOptions
    sandbox: Sandbox | None
    """None if no case needs one."""
    ask: Callable[[Attempt, Messages, int], Reply]
    """Gets the reply for a try, and has stored it by the time it returns."""
    halt: Callable[[str], None]
    """Starts no further attempt, for the reason given."""


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    patch: Patch | None = None
    repairs: tuple[str, ...] = ()
    outcome: Outcome | None = None
    """None if the verifier never ran."""


def run_attempt(attempt: Attempt, context: Context) -> Row:
    """The first try gives the verdict. With feedback a failure is followed by further tries, kept beside it."""
    messages = messages_for(attempt.case)
    tries = [_try(attempt, messages, 0, context)]
    while tries[-1].passed is False and len(tries) <= max(context.options.feedback, len(attempt.stored) - 1):
        messages += follow_up(attempt.case, tries[-1])
        tries.append(_try(attempt, messages, len(tries), context))
    return replace(tries[0], time=now(), feedback=tuple(tries[1:]))


def _try(attempt: Attempt, messages: Messages, turn: int, context: Context) -> Row:
    case, options = attempt.case, context.options
    row = _blank_row(attempt, context.run)
    try:
        reply = attempt.stored[turn] if turn < len(attempt.stored) else None
        if reply is None and not attempt.problem:
            reply = context.ask(attempt, messages, turn)
        if reply is not None:
            row = row.with_reply(replace(reply, settings=_settings(reply, options)))
        if reply is None or attempt.problem:
            raise CaseFault(attempt.problem or "")
        if options.timeout is not None and isinstance(case, CodingCase):
            case = replace(case, timeout=options.timeout)
        return _judged(row, judge(case, reply, context.sandbox, strict=options.strict))
    except (Cancelled, StorageError):
        raise
    except Fault as fault:
        if fault.fatal:
            context.halt(str(fault))
        return replace(row, error=one_line(str(fault), 1000), log_tail=_tail(str(fault)))
    except Exception as error:  # A bug, ours or in the user's own Model, must cost one attempt and not the run.
        import traceback

        return replace(row, error=one_line(f"unexpected {error!r}"), log_tail=_tail(traceback.format_exc()))


def judge(case: Case, reply: Reply, sandbox: Sandbox | None, *, strict: bool = False) -> Judgement:
    """From a reply to its verdict. Raises a Fault when there can be no fair one."""
    if reply.fault:
        raise ModelFault(reply.fault)
    if reply.refusal is not None:
        return Judgement(Verdict(Reason.DECLINED, reply.refusal))
    assert isinstance(case, CodingCase) and sandbox is not None
    return _judge_diff(case, reply, sandbox, strict or case.strict)


def _judge_diff(case: CodingCase, reply: Reply, sandbox: Sandbox, strict: bool) -> Judgement:
    read = read_patch(reply.text, case.starter, protection=protection_of(case), cut_off=reply.cut_off)
    if isinstance(read, Rejection) and not (case.apply is Apply.VERBATIM and read.reason in _VERIFIER_MAY_READ):
        return Judgement(Verdict(read.reason, read.detail), repairs=read.repairs)
    patch = read if isinstance(read, Patch) else None
    if strict and read.repairs:
        detail = f"strict: the reply is not a clean diff; it needed these repairs: {', '.join(read.repairs)}"
        return Judgement(Verdict(Reason.NEEDED_REPAIR, detail), patch, read.repairs)
    verification = verify(case, patch or Patch(case.starter, "", 0), reply.text, sandbox)
    verdict = verification.verdict
    if verdict.passed and patch and not patch.diff:
        note = f"scar: the patch changed only protected paths ({', '.join(patch.dropped)}), so it cannot pass"
        verdict = Verdict(Reason.NO_CHANGE, f"{verdict.log.rstrip()}\n{note}".lstrip())
    return Judgement(verdict, patch, read.repairs, verification.outcome)


# Under `apply = "verbatim"` the verifier has its own way of reading a reply, which may manage where ours did not.
_VERIFIER_MAY_READ = (Reason.NO_DIFF, Reason.MALFORMED_DIFF, Reason.DOES_NOT_APPLY)


def judging_settings(options: RunOptions) -> dict[str, object]:
    """The flags that can change a verdict, as a row's `settings` records them."""
    flags = {"timeout": options.timeout, "strict": options.strict}
    return {name: value for name, value in flags.items() if value}


def _settings(reply: Reply, options: RunOptions) -> dict[str, object]:
    sampling = {name: value for name, value in reply.settings.items() if name not in ("timeout", "strict")}
    return sampling | judging_settings(options)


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
    )


def _judged(row: Row, judgement: Judgement) -> Row:
    verdict, patch, outcome = judgement.verdict, judgement.patch, judgement.outcome
    row = replace(
        row,
        passed=verdict.passed,
        failure_mode=verdict.mode,
        reason=verdict.reason,
        repairs=judgement.repairs,
        log_tail=_tail(verdict.log),
    )
    if patch:
        row = replace(row, diff_size=patch.size, dropped=patch.dropped, patch=patch.diff)
    if outcome:
        row = replace(row, verify_ms=outcome.ms, sandbox=outcome.sandbox, image=outcome.image)
    return row


def _tail(log: str) -> str:
    return without_colour(log[-4 * limits.LOG_TAIL_CHARS :])[-limits.LOG_TAIL_CHARS :]
