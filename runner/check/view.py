"""What `scar check` prints."""

import contextlib
import os
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import click

from runner.cases.case import AttackState
from runner.check import CaseReport, Finding, Level, Progress
from runner.check.mutants import MOST_MUTANTS
from runner.check.probe import Role, Trial
from runner.display.terminal import styled, table
from runner.hints import hint
from runner.text import counted, one_line, printable, shown

_COLOURS = {None: "green", Level.UNSOUND: "red", Level.ERROR: "cyan", Level.WARNING: "yellow", Level.NOTE: None}
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
_LOG_LINES = 8
_DIFF_LINES = 40
_LINE_CHARS = 200


def as_text(reports: Sequence[CaseReport], *, strict: bool = False, most_mutants: int = MOST_MUTANTS) -> str:
    """Each case's findings, then a line a case if any was tried, then the totals."""
    parts = [_findings(report, most_mutants) for report in reports if report.findings]
    tried = any(report.trials for report in reports)
    return "\n\n".join([*parts, *([_overview(reports)] if tried else []), _totals(reports, strict, tried)])


def as_json(reports: Sequence[CaseReport]) -> list[dict[str, object]]:
    return [
        {
            "case": report.name,
            "path": shown(report.path),
            "status": _status(report),
            "attacked": report.attacked,
            "findings": [asdict(finding) for finding in report.findings],
            "trials": [_trial_as_json(trial) for trial in report.trials],
        }
        for report in reports
    ]


def _trial_as_json(trial: Trial) -> dict[str, object]:
    verdict = trial.verdict
    return {
        "role": trial.probe.role,
        "name": trial.probe.name,
        "passed": verdict and verdict.passed,
        "failure_mode": verdict and verdict.mode,
        "reason": verdict and verdict.reason,
        "error": trial.fault and str(trial.fault),
        "verify_ms": trial.ms,
    }


def _status(report: CaseReport) -> str:
    return report.level or "sound"


def _findings(report: CaseReport, most_mutants: int) -> str:
    # The same flags must give the same mutants, or the id would not be found.
    flags = () if most_mutants == MOST_MUTANTS else ("--mutants", str(most_mutants))
    findings = sorted(report.findings, key=lambda finding: list(Level).index(finding.level))
    lines = (line for finding in findings for line in _finding(finding, shown(report.path), flags))
    return "\n".join([styled(one_line(shown(report.path), 1000), bold=True), *lines])


def _finding(finding: Finding, path: str, flags: tuple[str, ...]) -> Iterator[str]:
    level = styled(f"{finding.level}:", _COLOURS[finding.level], bold=True)
    yield f"  {level} {one_line(finding.message, 2000)} {styled(f'[{finding.rule}]', dim=True)}"
    for line in _lines(finding.log.strip())[-_LOG_LINES:]:
        yield styled(f"      | {line}".rstrip(), dim=True)
    diff = [line for line in _lines(finding.diff) if not line.startswith("diff --git ")]
    for line in diff[:_DIFF_LINES]:
        yield f"      {styled(line, _DIFF_COLOURS.get(line[:1]))}"
    if len(diff) > _DIFF_LINES:
        yield f"      ({counted(len(diff) - _DIFF_LINES, 'more line')}; --json has them all)"
    if finding.mend:
        yield f"    fix: {printable(finding.mend)}"
    if finding.mutant:
        accept = hint("check", path, options=(*flags, "--accept", finding.mutant))
        yield f"    or, if this is a right fix too: {accept}"


def _lines(text: str) -> list[str]:
    lines = printable(text).removesuffix("\n").split("\n") if text else []
    return [line if len(line) <= _LINE_CHARS else line[: _LINE_CHARS - 1] + "…" for line in lines]


def _overview(reports: Sequence[CaseReport]) -> str:
    headers = ("case", "status", "starter", "good passed", "bad failed", "mutants caught", "attacked")
    return table(
        headers,
        ([report.name, _status(report), *_counts(report.trials), report.attacked] for report in reports),
        left=3,
    )


def _counts(trials: Sequence[Trial]) -> list[str | None]:
    def share(roles: Sequence[Role], passing: bool) -> str | None:
        judged = [
            trial for trial in trials if trial.probe.role in roles and trial.verdict and not trial.unparsed_mutant
        ]
        probes = {trial.probe for trial in judged}
        otherwise = {trial.probe for trial in judged if trial.passed != passing}
        return f"{len(probes - otherwise)}/{len(probes)}" if probes else None

    starter = next((trial.outcome.split()[0] for trial in trials if trial.probe.role is Role.STARTER), None)
    return [
        starter,
        share((Role.SOLUTION, Role.KNOWN_GOOD), True),
        share((Role.KNOWN_BAD,), False),
        share([role for role in Role if role.mutant], False),
    ]


def _totals(reports: Sequence[CaseReport], strict: bool, tried: bool) -> str:
    levels = Counter(report.level for report in reports)
    words = {None: "sound", Level.WARNING: "with warnings", Level.UNSOUND: "unsound", Level.ERROR: "not tried"}
    if not tried:
        words[None] = "with nothing found"
    parts = [styled(f"{levels[level]} {word}", _COLOURS[level]) for level, word in words.items() if levels[level]]
    sentences = [f"{counted(len(reports), 'case')}: {', '.join(parts)}."]
    if not tried:
        sentences.append("No verifier was run.")
    elif unproven := sum(
        report.level is None and report.attacked not in (None, AttackState.HELD) for report in reports
    ):
        sentences.append(f"Not yet held against `scar tighten`: {unproven} of the sound ones.")
    if levels[Level.WARNING]:
        sentences.append("Warnings fail under --strict." if strict else "Warnings fail only under --strict.")
    return " ".join(sentences)


class _Lines(Progress):
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0

    def checked(self, report: CaseReport) -> None:
        self._done += 1
        status = styled(f"{_status(report):<8}", _COLOURS[report.level])
        self._write(f"[{self._done:>{len(str(self._total))}}/{self._total}] {status} {one_line(report.name)}\n")

    def _write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            click.echo(text, err=True, nl=False)


class _Live(_Lines):
    """Keeps a count of the trials below the last line, so that a slow case is seen to move."""

    _showing = ""

    def tried(self, trials: int) -> None:
        self._showing = f"{counted(trials, 'trial')} made"
        self._write(f"\r{self._showing}")

    def checked(self, report: CaseReport) -> None:
        self.clear()
        super().checked(report)

    def clear(self) -> None:
        self._write(f"\r{' ' * len(self._showing)}\r")


@contextlib.contextmanager
def progress(cases: int) -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _Lines(cases)
        return
    live = _Live(cases)
    try:
        yield live
    finally:
        live.clear()
