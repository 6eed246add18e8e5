import click

from runner.cases.find import cases_by_name
from runner.commands import _completion, _flags
from runner.commands import _formats as formats
from runner.commands import _options as shared
from runner.commands._reading import context_of, reading
from runner.reports.report import report_of
from runner.reports.thresholds import GateThresholds
from runner.reports.views.formats import written
from runner.reports.views.report import ReportDocument
from runner.workspace import Workspace


@click.command()
@click.argument("names", nargs=-1, metavar="[RUN]...", shell_complete=_completion.runs)
@formats.output_options
@_flags.flags(GateThresholds, "latency_budget")
def command(names: tuple[str, ...], output: formats.Output, latency_budget: float | None) -> None:
    """Report each model's pass rate, failures, diffs, latency and cost, with what stands out and the next move.

    RUN is a run's id, a results file, or a model's name for its latest finished run. RUN#MODEL is one model of a run
    or a file. With no RUN, each model's latest finished run is reported.

    \b
    Examples:
      scar report
      scar report old-model new-model --out report.html
      scar report results/*.jsonl --format csv
    """
    workspace = Workspace.find()
    limits = GateThresholds.read(workspace.settings, {"latency_budget": latency_budget})
    with reading(workspace) as results:
        runs = results.find_all(names)
        context = context_of(workspace, results, cases_by_name(workspace), runs)
        report = report_of(runs, context, limits.latency_limit_ms)
        output.write(written(ReportDocument(report), output.format))
    if output.file or output.format == "csv":
        for notice in report.notices:
            if notice.grave:
                shared.say(notice.message)
    if output.file:
        shared.say(f"wrote {output.file}")
