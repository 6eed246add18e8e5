"""--format, --json, --out and the latency flags, which the reporting commands share. Imports nothing heavy."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from runner.commands._options import Number, json_option

_BY_SUFFIX = {".json": "json", ".md": "markdown", ".csv": "csv", ".xml": "junit", ".html": "html", ".htm": "html"}
_RESULT_SUFFIXES = (".jsonl", ".journal")


def _seconds(value: str) -> float:
    from runner.reports.thresholds import DURATION, seconds_in

    if (seconds := seconds_in(value)) is None:
        raise click.BadParameter(f"{value!r} is not {DURATION}.")
    return seconds


latency_budget_option = click.option(
    "--latency-budget", type=_seconds, metavar="TIME", help="How long a reply may take: 30, 2.5s or 800ms."
)


def gate_options(function: Callable[..., None]) -> Callable[..., None]:
    """The flags of the one gate. Each is None or empty unless it is given."""
    count, points = click.IntRange(min=0), Number(0, 100, min_open=True, max_open=True)
    options = (
        click.option("--margin", type=points, metavar="POINTS", help="Promote once any overall loss is less."),
        click.option("--better", is_flag=True, help="Promote once it is shown to be better on the whole."),
        click.option("--accept", multiple=True, metavar="CASE", help="Do not hold for this case's regression."),
        click.option("--diff", "diffs", is_flag=True, help="Show the patch and log of each case that looks worse."),
        latency_budget_option,
        click.option("--latency-share", type=Number(0.01, 1), metavar="SHARE", help="Of it, for p95 (default 0.8)."),
        click.option("--max-drop", type=Number(0, 100), metavar="POINTS", help="Hold if the pass rate falls further."),
        click.option("--max-regressed", type=count, metavar="N", help="Hold if more cases than this regress."),
        click.option("--max-flips", type=count, metavar="N", help="Hold if the verdict flips in more cases."),
        click.option("--min-repeats", type=click.IntRange(min=1), metavar="N", help="Hold if a case has fewer tries."),
    )
    for option in reversed(options):
        function = option(function)
    return function


@dataclass(frozen=True)
class Output:
    format: str
    file: str | None

    def write(self, text: str) -> None:
        from pathlib import Path

        from runner import files
        from runner.errors import InputError

        if self.file is None:
            # Files say that they are UTF-8, or are taken to be, whatever the locale. Only a table is for this terminal.
            click.echo(text if self.format == "table" else text.encode(), nl=False)
            return
        if self.format == "table":
            text = click.unstyle(text)
        try:
            files.write_output(Path(self.file), text.encode())
        except OSError as error:
            raise InputError(f"{self.file}: cannot write it: {error.strerror}; give --out another path") from None


_format_option = click.option(
    "-f",
    "--format",
    "chosen",
    type=click.Choice(["table", "json", "markdown", "csv", "junit", "html"]),
    help="The default is table, or what the suffix of --out suggests.",
)


def output_options(function: Callable[..., None]) -> Callable[..., None]:
    """Adds --format, --json and --out, and hands them on as one `output`."""

    @_format_option
    @json_option
    @click.option("-o", "--out", type=click.Path(dir_okay=False), metavar="FILE", help="Write here, not to stdout.")
    @functools.wraps(function)
    def with_output(chosen: str | None, as_json: bool, out: str | None, **given: Any) -> None:
        function(output=_output(chosen, as_json, out), **given)

    return with_output


def output_or_rows_options(function: Callable[..., None]) -> Callable[..., None]:
    """The same for a command that also makes rows. An --out that ends in .jsonl is handed on as `rows`."""

    @_format_option
    @json_option
    @click.option(
        "-o",
        "--out",
        "outs",
        multiple=True,
        type=click.Path(dir_okay=False),
        metavar="FILE",
        help="Write the decision here, not to stdout. A FILE.jsonl takes the rows instead. Give it twice for both.",
    )
    @functools.wraps(function)
    def with_output(chosen: str | None, as_json: bool, outs: tuple[str, ...], **given: Any) -> None:
        rows = [out for out in outs if out.lower().endswith(".jsonl")]
        reports = [out for out in outs if out not in rows]
        if rows[1:] or reports[1:]:
            raise click.UsageError("--out takes one file for the rows, and one for the decision; --from writes more.")
        function(output=_output(chosen, as_json, next(iter(reports), None)), rows=next(iter(rows), None), **given)

    return with_output


def _output(chosen: str | None, as_json: bool, out: str | None) -> Output:
    if as_json and chosen not in (None, "json"):
        raise click.UsageError(f"--json and --format {chosen} disagree; give one of them.")
    file = None if out == "-" else out
    if file is not None:
        _spare_results(file)
    suggested = _BY_SUFFIX.get(os.path.splitext(file or "")[1].lower(), "table")
    return Output("json" if as_json else chosen or suggested, file)


def _spare_results(file: str) -> None:
    from pathlib import Path

    from runner.errors import InputError
    from runner.results.destination import holds_rows

    named = any(name.lower().endswith(_RESULT_SUFFIXES) for name in (file, os.path.realpath(file)))
    if named or holds_rows(Path(file)):
        raise InputError(
            f"{file}: --out would put a report where results belong; name another file, such as report.html"
        )
