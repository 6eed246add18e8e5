"""A report as JSON. docs/reference/reports.md names the fields."""

import json
from dataclasses import asdict
from typing import Any

from runner.reports.alarm import THRESHOLD
from runner.reports.grid import Cell
from runner.reports.nights import Watch
from runner.reports.report import Part, Report
from runner.reports.summary import Score, Share
from runner.results.named_tests import fields_on_tests
from runner.text import shown

Json = dict[str, Any]


def report(report: Report) -> str:
    titles = [column.title for column in report.grid.columns]
    return dumped(
        complete=report.complete,
        notices=[asdict(notice) for notice in report.notices],
        models=[of_part(part) for part in report.parts],
        signals=[asdict(signal) for signal in report.signals],
        errors=[asdict(group) for group in report.errors],
        cases=[
            {"case": line.case, "family": line.family}
            | {"models": {title: of_cell(cell) for title, cell in zip(titles, line.cells, strict=True) if cell.rows}}
            for line in report.grid.lines
        ],
        value=[asdict(each) for each in report.value],
        nights=[of_watch(watch) for watch in report.watches],
        trend=[
            {"model": point.model, "run": point.run, "time": point.time or None, "complete": point.complete}
            | of_score(point.score)
            for point in report.trend
        ],
    )


def dumped(**fields: object) -> str:
    return json.dumps(fields, indent=2, allow_nan=False) + "\n"


def of_part(part: Part) -> Json:
    run = part.column.run
    summary = part.summary
    return {
        "model": part.column.model,
        "title": part.column.title,
        "run": run.id,
        "file": shown(run.path),
        "time": run.time or None,
        "rescored_from": run.rescored_from,
        "complete": run.complete,
        "missing": run.missing,
        "errors": run.errors,
        **of_score(summary.score),
        "with_feedback": _share(summary.with_feedback),
        "modes": {mode: None if run.legacy and not count else count for mode, count in summary.modes.items()},
        "labels": summary.labels,
        "median_diff": summary.median_diff,
        "diff_to_reference": summary.diff_to_reference,
        "clean_diffs": _share(summary.clean_diffs),
        "clean_json": _share(summary.clean_json),
        "repairs": None if run.legacy else summary.repairs,
        **asdict(summary.latency),
        **asdict(summary.spending),
        "agent": summary.agent,
        "agent_files": [asdict(file) for file in summary.agent_files],
        "per_attempt": asdict(summary.per_attempt),
        "false_claims": _share(summary.false_claims),
        "repeated_mistakes": _share(summary.repeated_mistakes),
        "failed_otherwise": _share(summary.failed_otherwise),
        "wrong_passes": summary.wrong_passes,
        "families": [{"family": name} | of_score(score) for name, score in summary.families.items()],
        "slices": [{"slice": name} | of_score(score) for name, score in summary.slices.items()],
    }


def of_watch(watch: Watch) -> Json:
    return asdict(watch) | {"worse": watch.fall is not None, "threshold": THRESHOLD}


def of_score(score: Score) -> Json:
    names = ("rate", "interval", "cases", "every_time", "at_least_once", "passed", "judged")
    return {name: getattr(score, name) for name in names}


def _share(share: Share | None) -> Json | None:
    return {"rate": share.rate, "count": share.count, "of": share.of} if share and share.of else None


def of_cell(cell: Cell) -> Json:
    outcomes = {outcome: len(rows) for outcome, rows in cell.outcomes.items()}
    counts = {"passed": cell.passed, "judged": cell.judged, "flips": cell.flips}
    return counts | {"outcomes": outcomes, "attempt": cell.telling.attempt} | fields_on_tests(cell.telling)
