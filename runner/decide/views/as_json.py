"""A decision as JSON. docs/reference/deciding.md names the fields."""

from dataclasses import asdict

from runner.decide.findings import Findings
from runner.decide.forecast import power
from runner.decide.gate import Decision
from runner.decide.suspects import Suspect, grounds
from runner.reports.comparison import Change, Comparison, Pair, Relapse, Shift
from runner.reports.views.as_json import Json, dumped, of_cell, of_part, of_score
from runner.text import shown


def written(decision: Decision, *, diffs: bool) -> str:
    it = decision.findings
    comparison, standing = it.comparison, it.standing
    worse, better = comparison.split
    return dumped(
        decision=decision.word,
        settle=decision.settle,
        gate=[{"rule": rule, "status": line.status, "message": line.message} for rule, line in decision.lines.items()],
        whole=_whole(it),
        terms=it.terms.to_json(),
        thresholds=asdict(it.thresholds),
        notices=[asdict(notice) for notice in comparison.notices],
        baseline=of_part(comparison.baseline),
        candidate=of_part(comparison.candidate),
        shared=_shift(comparison.overall),
        test={"name": "exact sign test", "worse": worse, "better": better, "p_value": comparison.p_value},
        rounds=standing.rounds,
        evidence=standing.evidence,
        threshold=standing.rule.threshold,
        grounds=[asdict(bet) for bet in grounds(standing)],
        suspects=[_suspect(suspect, diffs) for suspect in it.suspects],
        accepted=it.terms.accept,
        **{each.name.lower(): [_pair(pair, comparison, diffs) for pair in comparison.having(each)] for each in Change},
        back=[_relapse(relapse) for relapse in comparison.relapses],
        families=[{"family": name} | _shift(shift) for name, shift in comparison.families.items()],
        slices=[{"slice": name} | _shift(shift) for name, shift in comparison.slices.items()],
        not_compared=[
            {"case": case, "why": why.name.lower().replace("_", "-")} for case, why in it.not_compared.items()
        ],
        differences=[{"what": d.what, "baseline": d.before, "candidate": d.after} for d in comparison.differences],
        errors=[asdict(group) for group in comparison.errors],
        **_of_the_run(it),
    )


def _whole(it: Findings) -> Json:
    old, new = it.per_attempt
    return {
        "change": round(it.change, 2),
        "interval": [round(end, 2) for end in it.interval],
        "pairs": it.standing.whole.pairs,
        "cost": {"baseline": old.cost, "candidate": new.cost, "ratio": _ratio(old.cost, new.cost)},
        "time_ms": {"baseline": old.ms, "candidate": new.ms, "ratio": _ratio(old.ms, new.ms)},
    }


def _ratio(old: float | None, new: float | None) -> float | None:
    return round(new / old, 4) if old and new is not None else None


def _of_the_run(it: Findings) -> Json:
    if it.run is None:
        return {}
    about = {"run": it.run.id, "file": shown(it.run.path), "attempts": len(it.run.rows)}
    return about | {"power": None if it.standing.rule.goal else power(it.standing.rule)}


def _suspect(suspect: Suspect, diffs: bool) -> Json:
    pair, row = suspect.tries, suspect.tries.after.telling
    fields = {"case": pair.case, "family": pair.family, "status": suspect.status, "evidence": suspect.evidence}
    sides = {
        side: {"passed": cell.passed, "judged": cell.judged, "tries": [one.outcome for one in cell.rows]}
        for side, cell in (("baseline", pair.before), ("candidate", pair.after))
    }
    texts = {"patch": row.patch, "reply": row.reply, "log_tail": row.log_tail} if diffs else {}
    return {**fields, **sides, "attempt": row.attempt, **texts}


def _relapse(relapse: Relapse) -> Json:
    return {
        "case": relapse.case,
        "source": relapse.source,
        "failed_in": {"run": relapse.failed.run, "model": relapse.failed.model},
        "fixed_in": {"run": relapse.fixed.run, "model": relapse.fixed.model},
    }


def _shift(shift: Shift) -> Json:
    return {"baseline": of_score(shift.before), "candidate": of_score(shift.after), "points": shift.points}


def _pair(pair: Pair, comparison: Comparison, diffs: bool) -> Json:
    row, cells = pair.after.telling, {"baseline": of_cell(pair.before), "candidate": of_cell(pair.after)}
    texts = {"patch": row.patch, "reply": row.reply, "log_tail": row.log_tail}
    about = {
        "case": pair.case,
        "family": pair.family,
        "slice": pair.slice,
        "source": comparison.context.case(pair.case).source,
    }
    return about | cells | (texts if diffs and pair.change is Change.REGRESSED else {})
