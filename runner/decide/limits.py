"""The gate's lines in which chance has no part: the user's own limits, and what the rows show as they stand."""

from collections import Counter
from collections.abc import Sequence

from runner.decide.findings import Findings, is_scripted
from runner.decide.lines import Answer, GateStatus
from runner.decide.settling import decide_command
from runner.display.phrases import duration, percent, some
from runner.reports.comparison import Pair
from runner.text import counted


def _pass_rate(it: Findings) -> Answer | None:
    if (most := it.thresholds.max_drop) is None or not it.comparison.pairs:
        return None
    shift = it.comparison.overall
    rates = f"{percent(shift.before.rate)} to {percent(shift.after.rate)}"
    if shift.points >= 0:
        return Answer(GateStatus.OK, f"did not fall: {rates}")
    status = GateStatus.HOLD if -shift.points > most else GateStatus.OK
    return Answer(status, f"fell by {-shift.points:.3g} points, from {rates} ({most:g} allowed)")


def _regressions(it: Findings) -> Answer | None:
    if (most := it.thresholds.max_regressed) is None:
        return None
    if not (cases := [pair.case for pair in it.regressed]):
        return Answer(GateStatus.OK, "no case regressed")
    status = GateStatus.HOLD if len(cases) > most else GateStatus.WARN
    return Answer(status, f"{counted(len(cases), 'case')} regressed ({most} allowed): {some(cases)}")


def _flips(it: Findings) -> Answer:
    cells, most = it.sides["candidate"].cells, it.thresholds.max_flips
    flips = [f"{case} ({it.comparison.flips.blame(cell)})" for case, cell in cells.items() if cell.flips]
    if not any(cell.judged > 1 for cell in cells.values()):
        return Answer(GateStatus.SKIP, "no case was judged twice")
    if not flips:
        return Answer(GateStatus.OK, "no verdict flips")
    allowed = "" if most is None else f" ({most} allowed)"
    status = GateStatus.HOLD if most is not None and len(flips) > most else GateStatus.WARN
    return Answer(status, f"the verdict flips in {counted(len(flips), 'case')}{allowed}: {some(flips)}")


def _repeats(it: Findings) -> Answer | None:
    """The gate's line on whether each case has enough repeats. `scar decide` gets it only if a minimum is set."""
    is_set, pairs = it.thresholds.min_repeats is not None, it.comparison.pairs
    if not pairs or (not is_set and (it.run or is_scripted(it.terms.candidate))):
        return None
    if not (short := [pair.case for pair in pairs if pair.after.judged < it.enough_tries]):
        return Answer(GateStatus.OK, f"each case has at least {counted(it.enough_tries, 'repeat')}")
    where = "every case" if len(short) == len(pairs) else some(short)
    words = f"fewer than {counted(it.enough_tries, 'judged repeat')} in {where}"
    return Answer(GateStatus.HOLD, words) if is_set else Answer(GateStatus.OPEN, words, decide_command(it))


def _wrong_passes(it: Findings) -> Answer:
    wrong = [row for row in it.sides["candidate"].run.rows if it.comparison.context.labels.wrong_pass(row)]
    if not wrong:
        return Answer(GateStatus.OK, "no pass is labelled model-wrong")
    attempts = {row.case: row.attempt for row in wrong}
    where = some(f"{case} (attempt {attempt})" for case, attempt in sorted(attempts.items()))
    return Answer(GateStatus.HOLD, f"a pass is labelled model-wrong in {where}; fix the verifier, and rescore")


def _latency(it: Findings) -> Answer:
    limits, p95 = it.thresholds, it.comparison.candidate.summary.latency.p95_with_retries_ms
    limit = limits.latency_limit_ms
    if limit is None or limits.latency_budget is None:
        return Answer(GateStatus.SKIP, "no latency budget was given")
    whole = duration(1000 * limits.latency_budget)
    budget = f"{duration(limit)}, {limits.latency_share * 100:g}% of the {whole} budget"
    if p95 is None:
        words = f"the candidate's rows record no latency, so it cannot be shown to be within {budget}"
        return Answer(GateStatus.HOLD, words)
    status, word = (GateStatus.HOLD, "over") if p95 > limit else (GateStatus.OK, "within")
    took = f"{p95:,.0f} ms" if duration(p95) == duration(limit) else duration(p95)
    return Answer(status, f"p95 with retries is {took}: {word} {budget}")


def _origins(it: Findings) -> Answer:
    scars = {name: case for name, case in it.comparison.context.cases.items() if case.scar and not case.retired}
    if not scars:
        return Answer(GateStatus.SKIP, "no scars here to check")
    if untraced := sorted(name for name, case in scars.items() if case.untraced):
        return Answer(GateStatus.HOLD, f"no origin.md and no source: {some(untraced)}")
    return Answer(GateStatus.OK, "every scar has an origin.md or a source")


def _repairs(it: Findings) -> Answer | None:
    pairs = it.comparison.pairs
    if not pairs or any(side.run.legacy for side in it.sides.values()):
        return None
    new = _new_repairs(pairs)
    if not new:
        return Answer(GateStatus.OK, "its replies need no new repairs")
    counts = Counter(repair for repairs in new.values() for repair in sorted(repairs))
    kinds = [kind for kind, _ in counts.most_common()]
    return Answer(GateStatus.WARN, f"its replies newly need repairs ({some(kinds)}) in {some(new, 3)}")


def _new_repairs(pairs: Sequence[Pair]) -> dict[str, set[str]]:
    """The candidate's repairs, by case: the kinds that the baseline never needed, or any where it needed none."""
    usual = {repair for pair in pairs for row in pair.before.rows for repair in row.repairs}
    new = {}
    for pair in pairs:
        needed = {repair for row in pair.after.rows for repair in row.repairs}
        if any(row.repairs for row in pair.before.rows):
            needed -= usual
        if needed:
            new[pair.case] = needed
    return new


def _fail_under(it: Findings) -> Answer | None:
    if not it.fail_under:
        return None
    rate, least = it.comparison.candidate.summary.score.rate or 0, f"{it.fail_under * 100:.4g}%"
    if rate < it.fail_under - 1e-9:
        return Answer(GateStatus.HOLD, f"the pass rate is {percent(rate)}, which is under {least}")
    return Answer(GateStatus.OK, f"the pass rate is {percent(rate)}, which reaches {least}")


LIMITS = {
    "pass-rate": _pass_rate,
    "regressions": _regressions,
    "flips": _flips,
    "wrong-passes": _wrong_passes,
    "repeats": _repeats,
    "latency": _latency,
    "origins": _origins,
    "repairs": _repairs,
    "fail-under": _fail_under,
}
