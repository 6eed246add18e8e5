"""A model's nights under `scar watch`, as a part of a report and as a document of their own."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields

from runner.display.document import Block, Drawn, Heading, Paragraph, Table, cut_table
from runner.display.phrases import percent, some
from runner.hints import hint
from runner.reports.alarm import THRESHOLD
from runner.reports.context import ReportContext
from runner.reports.grid import Grid
from runner.reports.nights import Fall, Night, Watch
from runner.reports.views import as_csv, as_json, as_junit, figures
from runner.text import counted

_MOST_NIGHTS = 10
_MOST_CASES = 30


def blocks(watch: Watch) -> Iterator[Block]:
    yield Heading(f"Nights: {figures.short(watch.model)}")
    rows = [
        [night.time[:10], night.run, f"{night.passed}/{night.judged}", night.errors, _figure(night.evidence)]
        for night in watch.nights[-_MOST_NIGHTS:]
    ]
    yield Drawn("nights", [watch], [Table(["night", "run", "passed", "errors", "evidence"], rows, left=2)])
    yield Paragraph(_in_words(watch))
    if watch.changed:
        yield Paragraph(f"Changed, and so held only against nights from this one on: {some(watch.changed)}.")
    if fall := watch.fall:
        yield from _of_the_fall(fall)
        yield Paragraph("To take this as the new level:", hint("watch", watch.model, options=("--accept",)))


def _figure(evidence: float) -> str:
    return "over 10,000" if evidence > 10_000 else f"{evidence:,.1f}"


def _in_words(watch: Watch) -> str:
    if fall := watch.fall:
        rates = f"from {percent(fall.rate_before)} to {percent(fall.rate)}"
        return f"Worse since {fall.since.time[:10]} (run {fall.since.run}): the pass rate went {rates}."
    if len(watch.nights) == 1:
        return "This is the first night that counts, so there is nothing to hold it against yet."
    evidence = f"the evidence is {_figure(watch.nights[-1].evidence)}, and an alarm takes {THRESHOLD}"
    return f"Not shown to be worse in {counted(len(watch.nights), 'night')}: {evidence}."


def _of_the_fall(fall: Fall) -> Iterator[Block]:
    rows = [[it.case, f"{it.passed_before}/{it.judged_before}", f"{it.passed}/{it.judged}"] for it in fall.cases]
    yield from cut_table(_MOST_CASES, Table(["case", "before", "since"], rows), "case")
    if fall.moved:
        yield Table(["what else moved", "before", "since"], [astuple(each) for each in fall.moved], left=3)
    else:
        yield Paragraph("Nothing else moved: not the served model, the agent, the settings, the tokens or the steps.")


@dataclass(frozen=True)
class WatchDocument:
    watch: Watch
    grid: Grid
    """Of the latest night."""
    context: ReportContext
    complete: bool

    @property
    def word(self) -> str:
        return "WORSE" if self.watch.fall else "OK" if self.complete else "INCOMPLETE"

    @property
    def title(self) -> str:
        since = f", since {self.watch.fall.since.time[:10]}" if self.watch.fall else ""
        return f"{self.word} {figures.short(self.watch.model)}{since}"

    def blocks(self, *, top_first: bool) -> Iterator[Block]:
        answer = Heading(self.title, level=1, tone={"WORSE": "hold", "OK": "ok", "INCOMPLETE": "open"}[self.word])
        body = [*blocks(self.watch), Drawn("cases_card", [], alone=True)]
        yield from [answer, *body] if top_first else [*body, answer]

    def json(self) -> str:
        return as_json.dumped(**as_json.of_watch(self.watch), complete=self.complete)

    def csv(self) -> str:
        return as_csv.written([each.name for each in fields(Night)], map(astuple, self.watch.nights))

    def junit(self) -> str:
        tag = {"WORSE": "failure", "INCOMPLETE": "error"}.get(self.word)
        result = as_junit.element(tag, _in_words(self.watch), message=self.title) if tag else None
        test = as_junit.testcase(self.watch.model, "no worse than on earlier nights", result)
        return as_junit.document("scar watch", [as_junit.testsuite(self.watch.model, [test])])
