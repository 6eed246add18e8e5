"""A decision as CSV and as JUnit XML: a line or a test for each line of the gate, and for each case."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from runner.decide.gate import Decision
from runner.decide.lines import Answer, GateStatus
from runner.decide.suspects import SuspectStatus
from runner.decide.views.blocks import failure
from runner.reports.comparison import Change, Comparison, Pair
from runner.reports.views import as_csv
from runner.reports.views.as_junit import document, element, testcase, testsuite, with_tests
from runner.reports.views.attempts import head

_COUNTS = ("baseline_passed", "baseline_judged", "candidate_passed", "candidate_judged")
HEADERS = ("kind", "name", "status", "detail", "family", "slice", *_COUNTS)
_GATE_TAGS = {GateStatus.HOLD: "failure", GateStatus.OPEN: "error", GateStatus.SKIP: "skipped"}


class _CaseLine(NamedTuple):
    pair: Pair
    status: str
    fails: bool


def _case_lines(decision: Decision) -> Iterator[_CaseLine]:
    """A line for each case, suspects first. Only a case that a hold rests on fails."""
    it, suspects = decision.findings, {each.tries.case: each for each in decision.findings.suspects}
    is_held = decision.lines["evidence"].status is GateStatus.HOLD
    for case, suspect in suspects.items():
        status = suspect.status if it.run or case in it.terms.accept else Change.REGRESSED
        yield _CaseLine(suspect.tries, status, is_held and suspect.status is SuspectStatus.WORSE)
    for pair in it.comparison.pairs:
        if pair.case not in suspects:
            yield _CaseLine(pair, "no suspect" if it.run else pair.change, False)


def _words(line: Answer) -> str:
    return f"{line.message}. To settle it: {line.command}" if line.command else line.message


def csv(decision: Decision) -> str:
    it = decision.findings
    lines: list[list[object]] = [["decision", it.terms.candidate, decision.word]]
    lines += (["gate", rule, line.status, _words(line)] for rule, line in decision.lines.items())
    for pair, status, _ in _case_lines(decision):
        how = failure(pair, it.comparison) if pair.after.failed else None
        tallies = (pair.before.passed, pair.before.judged, pair.after.passed, pair.after.judged)
        lines.append(["case", pair.case, status, how, pair.family, pair.slice, *tallies])
    lines += (["case", case, "not compared", why] for case, why in it.not_compared.items())
    return as_csv.written(HEADERS, ([*line, *[None] * (len(HEADERS) - len(line))] for line in lines))


def junit(decision: Decision) -> str:
    it = decision.findings
    gate = [testcase("gate", rule, _of_gate(line)) for rule, line in decision.lines.items()]
    cases = [testcase("cases", line.pair.case, _of_case(line, it.comparison)) for line in _case_lines(decision)]
    cases += [testcase("cases", case, element("skipped", message=why)) for case, why in it.not_compared.items()]
    name = f"scar {'decide' if it.run else 'compare'}: {decision.word}"
    return document(name, [testsuite("gate", gate), testsuite("cases", cases)])


def _of_gate(line: Answer) -> Element:
    if tag := _GATE_TAGS.get(line.status):
        return element(tag, message=_words(line))
    return element("system-out", f"{line.status}: {line.message}")


def _of_case(line: _CaseLine, comparison: Comparison) -> Element:
    pair, row = line.pair, line.pair.after.telling
    words = f"{line.status}: {pair.before.passed}/{pair.before.judged} to {pair.after.passed}/{pair.after.judged}"
    if not line.fails:
        return element("system-out", words)
    evidence = "\n".join(filter(None, (head(row.patch or row.reply or ""), row.log_tail)))
    return element("failure", evidence, message=with_tests(f"{words}, {failure(pair, comparison)}", row))
