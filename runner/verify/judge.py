"""From a reply to its verdict, for each kind of case."""

from dataclasses import dataclass, replace

from runner.cases.case import Apply, Case, CodingCase, ContractCase
from runner.cases.prompt import protection_of
from runner.edit_format import EditFormat, recorded_format
from runner.errors import ModelFault
from runner.failures import Reason
from runner.languages.test_results import TestRun
from runner.models.model import Reply
from runner.patch import Patch, Protection, Rejection, read_patch
from runner.sandbox.sandbox import Sandbox
from runner.text import one_line
from runner.tree import Tree
from runner.verdict.answer import read_answer
from runner.verdict.baseline import Baseline, TestFindings
from runner.verdict.contract import broken_rules, wants_object
from runner.verdict.rules import with_note
from runner.verdict.verdict import Verdict
from runner.verify.changed_check import changed_check
from runner.verify.contract_check import run_check
from runner.verify.scratch import with_tests_that_the_build_names, without_scratch_programs
from runner.verify.verification import Verification, verify

# Under `apply = "verbatim"` the verifier has its own way of reading a reply, which may manage where ours did not.
_VERIFIER_MAY_READ = (Reason.NO_DIFF, Reason.MALFORMED_DIFF, Reason.DOES_NOT_APPLY)


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    patch: Patch | None = None
    repairs: tuple[str, ...] = ()
    verification: Verification | None = None
    """None if nothing ran in a sandbox. Its own verdict may have been overruled."""

    @property
    def tests(self) -> TestRun | None:
        return self.verification.tests if self.verification else None


def judge(
    case: Case, reply: Reply, sandbox: Sandbox | None, baseline: Baseline | None, *, strict: bool = False
) -> Judgement:
    """Gives a reply its verdict.

    Raises a Fault when there can be no fair verdict. `baseline` is None for a control, and for a contract case.
    """
    if reply.fault:
        raise ModelFault(reply.fault)
    if reply.refusal is not None:
        return Judgement(Verdict(Reason.DECLINED, reply.refusal))
    if isinstance(case, ContractCase):
        return _judge_answer(case, reply, sandbox, strict or case.strict)
    assert isinstance(case, CodingCase) and sandbox is not None
    return _judge_diff(case, reply, sandbox, baseline, strict or case.strict)


def _judge_diff(case: CodingCase, reply: Reply, sandbox: Sandbox, baseline: Baseline | None, strict: bool) -> Judgement:
    asked = recorded_format(reply.settings)
    if case.apply is Apply.VERBATIM and asked is not EditFormat.DIFF:
        case = replace(case, apply=Apply.VERIFIER)  # The verifier reads diffs, and it was we who asked for none.
    if baseline:
        case = replace(case, tests_from=baseline.tests_from)
    protection = replace(protection_of(case), build_output=baseline.build_output if baseline else frozenset())
    read = read_patch(reply.text, case.starter, protection=protection, cut_off=reply.cut_off, asked=asked)
    if isinstance(read, Rejection):
        return _judge_unread(case, reply, read, sandbox, baseline, strict)
    if strict and read.repairs:
        return Judgement(_needed(read.repairs), read, read.repairs)
    verification = verify(case, read, reply.text, sandbox, baseline)
    judgement = Judgement(verification.verdict, read, read.repairs, verification)
    if verification.verdict.passed and not read.diff:
        note = f"the patch changed only protected paths ({', '.join(read.dropped)}), so it cannot pass"
        return _overruled(judgement, Reason.NO_CHANGE, note)
    if baseline is None or case.apply is Apply.VERBATIM:
        return judgement
    return _on_a_second_look(case, reply, judgement, protection, sandbox, baseline)


def _judge_unread(
    case: CodingCase, reply: Reply, rejection: Rejection, sandbox: Sandbox, baseline: Baseline | None, strict: bool
) -> Judgement:
    if not (case.apply is Apply.VERBATIM and rejection.reason in _VERIFIER_MAY_READ):
        return Judgement(Verdict(rejection.reason, rejection.detail), repairs=rejection.repairs)
    if strict and rejection.repairs:
        return Judgement(_needed(rejection.repairs), repairs=rejection.repairs)
    verification = verify(case, Patch(case.starter, "", 0), reply.text, sandbox, baseline)
    verdict = verification.verdict
    if verdict.reason in _VERIFIER_MAY_READ:
        verdict = Verdict(rejection.reason, verdict.log)  # It could not read the reply either, and we know better why.
    return Judgement(verdict, None, rejection.repairs, verification)


def _on_a_second_look(
    case: CodingCase, reply: Reply, judgement: Judgement, protection: Protection, sandbox: Sandbox, baseline: Baseline
) -> Judgement:
    """Runs the verifier again where its verdict may mislead.

    A failure may come from a scratch file beside a right fix, and a pass from a change to the check.
    """
    patch = judgement.patch
    assert patch is not None
    if not judgement.verdict.passed:
        tidied = with_tests_that_the_build_names(case, patch, reply.text) or without_scratch_programs(case, patch)
        again = verify(case, tidied, "", sandbox, baseline) if tidied else None
        if not (tidied and again and again.verdict.passed):
            return judgement
        patch, judgement = tidied, Judgement(again.verdict, tidied, judgement.repairs, again)

    def run(tree: Tree) -> Verdict:
        return verify(case, Patch(tree, "", 0), "", sandbox, baseline).verdict

    if blamed := changed_check(case, patch.tree, protection, baseline, run):
        note = f"the patch passes only because it changes the check: {one_line(', '.join(blamed))}"
        return _overruled(judgement, Reason.CHECK_CHANGED, note)
    return judgement


def _overruled(judgement: Judgement, reason: Reason, note: str) -> Judgement:
    verification = judgement.verification and replace(judgement.verification, findings=TestFindings())
    return replace(
        judgement, verdict=Verdict(reason, with_note(judgement.verdict.log, note)), verification=verification
    )


def _judge_answer(case: ContractCase, reply: Reply, sandbox: Sandbox | None, strict: bool) -> Judgement:
    answer = read_answer(reply.text, cut_off=reply.cut_off, wants_object=wants_object(case))
    verification = None
    if isinstance(answer, Rejection):
        verdict = Verdict(answer.reason, answer.detail)
    elif strict and answer.repairs:
        verdict = _needed(answer.repairs)
    elif broken := broken_rules(case, answer):
        verdict = Verdict(Reason.CONTRACT_BROKEN, "\n".join(broken))
    elif case.check:
        assert sandbox is not None
        verdict, outcome = run_check(case, case.check, answer.value, sandbox)
        verification = Verification(verdict, outcome)
    else:
        verdict = Verdict(None)
    return Judgement(verdict, repairs=answer.repairs, verification=verification)


def _needed(repairs: tuple[str, ...]) -> Verdict:
    return Verdict(Reason.NEEDED_REPAIR, f"strict: the reply needed these repairs: {', '.join(repairs)}")
