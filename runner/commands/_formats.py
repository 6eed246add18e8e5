"""--format, --json, --out and the gate's flags, which the reporting commands share."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from runner import files
from runner.commands._flags import flags
from runner.commands._options import json_option
from runner.decide.terms import Terms
from runner.errors import InputError
from runner.reports.thresholds import GateThresholds
from runner.results.destination import holds_rows

_BY_SUFFIX = {".json": "json", ".md": "markdown", ".csv": "csv", ".xml": "junit", ".html": "html", ".htm": "html"}
_RESULT_SUFFIXES = (".jsonl", ".journal")


def gate_options(function: Callable[..., None]) -> Callable[..., None]:
    """The flags of the one gate. Each is None or empty unless it is given."""
    options = (
        flags(Terms, "margin", "better"),
        click.option("--accept", multiple=True, metavar="CASE", help="Do not hold for this case's regression."),
        click.option("--diff", "diffs", is_flag=True, help="Show the patch and log of each case that looks worse."),
        flags(GateThresholds),
    )
    for option in reversed(options):
        function = option(function)
    return function


@dataclass(frozen=True)
class Output:
    format: str
    file: str | None

    def write(self, text: str) -> None:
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
    """As `output_options`, for a command that also makes rows. An --out that ends in .jsonl is handed on as `rows`."""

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
    named = any(name.lower().endswith(_RESULT_SUFFIXES) for name in (file, os.path.realpath(file)))
    if named or holds_rows(Path(file)):
        raise InputError(
            f"{file}: --out would put a report where results belong; name another file, such as report.html"
        )
