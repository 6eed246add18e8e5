"""Rows and runs written in a few characters."""

from dataclasses import replace
from pathlib import Path

from runner.decide.findings import of_comparison
from runner.decide.gate import decide
from runner.decide.terms import Terms
from runner.failures import Reason
from runner.jsonl import as_line
from runner.reports.comparison import compare
from runner.reports.context import ReportContext
from runner.reports.thresholds import GateThresholds
from runner.results.read import Run
from runner.results.row import Row
from tests.support.workspace import returning

REASONS = {"w": Reason.CHECK_FAILED, "c": Reason.EXCEPTION, "t": Reason.TIME_LIMIT, "r": Reason.NO_DIFF}


def row_of(letter, **fields):
    """P is a pass and E an error; w, c, t and r are the failure modes. Each letter has a patch of its own."""
    reason = REASONS.get(letter)
    verdict = {"passed": letter == "P", "failure_mode": reason and reason.mode, "reason": reason}
    patch = None if letter == "r" else returning(42 if letter == "P" else ord(letter))
    made = {"patch": patch, "diff_size": patch and 2, "reply": patch or "No.", "model_ms": 1000}
    given = {"error": "the endpoint is down"} if letter == "E" else verdict | made | {"log_tail": f"log of {letter}"}
    return Row(**{"run": "r1", "model": "m", "case": "a", **given, **fields})


def run_of(cases, run="r1", model="m", **fields):
    """`cases` maps `name` or `family/name` to a letter for each repeat. The digit that ends `run` is its month."""
    rows = []
    for key, letters in cases.items():
        family, _, case = key.rpartition("/")
        for repeat, letter in enumerate(letters, 1):
            about = {"attempt": f"{run}-{model}-{case}-{repeat}", "time": f"2026-0{run[-1]}-01T00:00:00Z"}
            about |= {"case": case, "repeat": repeat, "family": family or None, "case_hash": f"hash-{case}"}
            rows.append(row_of(letter, run=run, model=model, **about | fields))
    return Run(run, Path(f"{run}.jsonl"), tuple(rows))


def changed(run, case, repeat=None, **fields):
    """The run with these fields set in a case's rows, or in one repeat of it."""
    rows = (replace(row, **fields) if row.case == case and repeat in (None, row.repeat) else row for row in run.rows)
    return replace(run, rows=tuple(rows))


def save(space, *runs, path=None):
    lines = b"".join(as_line(row.to_json()) for run in runs for row in run.rows)
    return space.write(path or f"results/{runs[0].id}.jsonl", lines)


def decision_on(baseline, candidate, context=None, terms=None, **limits):
    """As `scar compare` makes it."""
    terms = Terms(baseline=baseline.models[0], candidate=candidate.models[0], **terms or {})
    comparison = compare(baseline, candidate, context or ReportContext())
    return decide(of_comparison(comparison, terms, GateThresholds(**limits)))
