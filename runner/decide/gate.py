"""The one gate of `decide` and `compare`: promote, hold or undecided, and a line for each reason."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from runner.decide import wording
from runner.decide.findings import Findings, is_scripted
from runner.decide.limits import LIMITS
from runner.decide.lines import Answer, GateStatus
from runner.decide.set_up import set_up
from runner.decide.settling import decide_command, more_tries
from runner.decide.suspects import SuspectStatus
from runner.display.phrases import some
from runner.failures import FailureMode
from runner.reports.comparison import Shift
from runner.reports.notices import resume_command, shortfall
from runner.results.read import Run
from runner.results.sides import outages
from runner.text import counted


@dataclass(frozen=True)
class Decision:
    findings: Findings
    lines: Mapping[str, Answer]

    def having(self, status: GateStatus) -> list[str]:
        return [rule for rule, line in self.lines.items() if line.status is status]

    @property
    def word(self) -> str:
        """`hold`, `undecided` or `promote`.

        A hold needs no evidence on other cases. But it waits for missing attempts, and for a set-up that was not tried.
        """
        still_open = self.having(GateStatus.OPEN)
        if self.having(GateStatus.HOLD) and not {"complete", "set-up"}.intersection(still_open):
            return "hold"
        return "undecided" if still_open else "promote"

    @property
    def settle(self) -> str | None:
        """The first thing to do about an undecided."""
        commands = (self.lines[rule].command for rule in self.having(GateStatus.OPEN))
        return next(filter(None, commands), None) if self.word == "undecided" else None


def decide(findings: Findings) -> Decision:
    return Decision(findings, {name: answer for name, rule in RULES.items() if (answer := rule(findings))})


def _complete(it: Findings) -> Answer:
    context = it.comparison.context
    runs = {"run": it.run} if it.run else {side: column.run for side, column in it.sides.items()}
    if short := {side: run for side, run in runs.items() if not run.complete}:
        return _incomplete(it, short)
    if it.standing.lacks_verdicts:
        words = f"the rule needs {counted(len(it.standing.wanted), 'attempt')} that the run does not have"
        return Answer(GateStatus.OPEN, words, it.resume or decide_command(it))
    if damaged := sum(context.damaged.get(path, 0) for path in {run.path for run in runs.values()}):
        words = f"no attempt is known to be missing, but {counted(damaged, 'line')} could not be read"
        return Answer(GateStatus.WARN, words)
    if it.run:
        return Answer(GateStatus.OK, wording.attempts_made(it.run, it.standing))
    if context.passed_over:
        words = f"both runs are complete, but {context.passed_over[-1].id} is newer, and unfinished"
        return Answer(GateStatus.WARN, words)
    return Answer(GateStatus.OK, "both runs are complete")


def _incomplete(it: Findings, short: Mapping[str, Run]) -> Answer:
    """The line for runs that have errors or lack attempts, by their sides."""
    lacks = "; ".join(f"the {side} is incomplete: {shortfall(run)}" for side, run in short.items())
    is_promoted_early = it.standing.meets_goal and any(run.missing for run in short.values())
    if it.standing.is_settled and not is_promoted_early:
        return Answer(GateStatus.WARN, f"{lacks}, but no verdict in their place could undo the answer")
    command = it.resume
    for run in short.values():
        command = command or resume_command(run, it.comparison.context)
    return Answer(GateStatus.OPEN, lacks, command or decide_command(it))


def _coverage(it: Findings) -> Answer:
    comparison, suite = it.comparison, it.comparison.context.suite
    compared = f"{counted(len(comparison.pairs), 'case')} compared"
    if not (it.left_out or comparison.pairs):
        return Answer(GateStatus.OPEN, "no case can be compared", it.resume or decide_command(it))
    if it.left_out:
        words = f"{compared}, but not {len(it.left_out):,} of those selected: {some(it.left_out)}"
        if it.run and not it.terms.stored_run:
            return Answer(GateStatus.OPEN, f"{words}; put those back, or retire them", it.resume)
        return Answer(GateStatus.OPEN, words, decide_command(it))
    if not comparison.candidate.paid:
        return Answer(GateStatus.WARN, f"{compared}, but both sides are the same replies")
    covered = {pair.case for pair in comparison.pairs if pair.after.hashes <= {suite.get(pair.case), None}}
    if lacking := sorted(suite.keys() - covered):
        share = f"{len(suite) - len(lacking):,} of {counted(len(suite), 'live case')}"
        return Answer(GateStatus.WARN, f"{share} compared at today's hash; not {some(lacking)}")
    return Answer(GateStatus.OK, compared)


def _baseline(it: Findings) -> Answer | None:
    pairs, old = it.comparison.pairs, it.sides["baseline"].run
    if not (it.standing.rounds and pairs):
        return None
    if not it.standing.baseline_passes:
        has_tried = any(row.failure_mode is FailureMode.WRONG_OUTPUT and row.patch for row in old.rows)
        if it.terms.better and it.standing.whole.better and has_tried:
            return Answer(GateStatus.WARN, "the baseline passes nothing, though its patches run: any pass is a gain")
        words, row = "the baseline passes nothing, so no loss could show", pairs[0].before.telling
    elif it.run and not it.terms.stored_run and (notices := outages(it.run.regular)):
        words, row = f"in round {notices[0].repeat} every case failed on one reply, as in an outage", notices[0]
    else:
        return None
    words += f"; see what it answered with `{it.comparison.context.show(row, old)}`, and mend that"
    return Answer(GateStatus.OPEN, words, decide_command(replace(it, terms=replace(it.terms, fresh=True))))


def _evidence(it: Findings) -> Answer:
    standing, bar = it.standing, wording.against_threshold(it.standing)
    if standing.is_worse:
        return Answer(GateStatus.WARN if standing.rule.goal else GateStatus.HOLD, wording.where_worse(standing))
    if it.is_face_value and it.regressed and not (it.has_own_limits or standing.rule.goal):
        where = some(map(wording.counts_of, it.regressed))
        if all(pair.after.judged < it.enough_tries for pair in it.regressed) and not is_scripted(it.terms.candidate):
            doubt = f"on so few tries that may be chance, which `{decide_command(it)}` would rule out"
            return Answer(GateStatus.HOLD, f"worse on {where}, and better on no case; {doubt}")
        return Answer(GateStatus.HOLD, f"worse on {where}, and no verdict flips on either side")
    if standing.lacks_verdicts or not it.run or it.terms.stored_run:
        return Answer(GateStatus.OK, f"not shown to be worse on any case, family or the whole: {bar}")
    return Answer(GateStatus.OK, f"not worse on any case, family or the whole beyond chance: {bar}")


def _suspects(it: Findings) -> Answer | None:
    standing = it.standing
    unsettled = {each.tries.case: each.tries for each in it.suspects if each.status is SuspectStatus.UNSETTLED}
    is_moot = standing.holds or standing.rule.goal or standing.lacks_verdicts or it.is_face_value or it.has_own_limits
    if not is_moot and (drops := standing.unsettled_drops):
        why = "the stored baseline has too few tries" if it.terms.stored_run else "there are too few tries"
        names = some(wording.tries_of(case, standing) for case in drops)
        return Answer(GateStatus.OPEN, f"a drop shows on {names}, and {why} to tell it from chance", more_tries(it))
    if unsettled:
        names = some(map(wording.counts_of, unsettled.values()))
        return Answer(GateStatus.WARN, f"looking worse, within chance: {names}")
    return Answer(GateStatus.OK, "no other case looks worse" if it.suspects else "no case looks worse")


def _accepted(it: Findings) -> Answer | None:
    if not it.terms.accept:
        return None
    counts = {pair.case: wording.counts_of(pair) for pair in it.comparison.pairs}
    names = some((counts.get(case, case) for case in it.terms.accept), 30)
    counts_still = ", but counts in the whole as any case does" if it.standing.rule.goal else ""
    return Answer(GateStatus.WARN, f"a loss is accepted on {names}{counts_still}")


def _whole(it: Findings) -> Answer | None:
    standing = it.standing
    if not it.comparison.pairs:
        return None
    if standing.rule.goal:
        status = {True: GateStatus.OK, False: GateStatus.HOLD, None: GateStatus.OPEN}[standing.meets_goal]
        return Answer(status, wording.goal_on_the_whole(it), more_tries(it) if status is GateStatus.OPEN else None)
    has_fallen = Shift.of([pair for pair in it.comparison.pairs if pair.case not in it.terms.accept]).points < 0
    if has_fallen and not (it.run or standing.holds or it.is_face_value or it.has_own_limits):
        return Answer(GateStatus.OPEN, f"{wording.change_of(it)}: the drop may be noise", decide_command(it))
    return Answer(GateStatus.OK, wording.change_of(it))


def _power(it: Findings) -> Answer | None:
    """What a promote could have missed."""
    if not it.run or it.standing.rule.goal or not it.standing.promotes:
        return None
    return Answer(GateStatus.WARN if it.terms.stored_run else GateStatus.OK, wording.what_it_can_see(it.standing.rule))


RULES: dict[str, Callable[[Findings], Answer | None]] = {
    "complete": _complete,
    "coverage": _coverage,
    "baseline": _baseline,
    "set-up": set_up,
    "evidence": _evidence,
    "suspects": _suspects,
    "accepted": _accepted,
    "whole": _whole,
    "power": _power,
    **LIMITS,
}
"""None leaves the line out."""
