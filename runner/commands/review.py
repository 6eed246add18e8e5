import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from runner.commands import _completion
from runner.commands import _options as shared
from runner.errors import Exit
from runner.failures import FailureMode
from runner.results.labels import read_labels
from runner.review.labeller import Labeller, author_of
from runner.review.loading import ReviewData, disputes, open_queue, why_empty
from runner.review.queue import QueueFilter, QueueItem
from runner.review.session import ReviewSession
from runner.review.views import listing
from runner.text import counted
from runner.workspace import Workspace

_MODES = ("wrong-output", "crash", "timeout", "refused")


@click.command()
@click.argument("names", nargs=-1, metavar="[RUN]...", shell_complete=_completion.runs)
@click.option("--run", "runs", multiple=True, metavar="RUN", help="Only this run: an id, a file or a model's name.")
@click.option("-m", "--model", "models", multiple=True, metavar="GLOB", help="Only what this model gave.")
@click.option("-k", "--case", "cases", multiple=True, metavar="GLOB", help="Only cases with a matching name.")
@click.option("--family", "families", multiple=True, metavar="GLOB", help="Only cases of this family.")
@click.option(
    "--mode", "modes", multiple=True, type=click.Choice([*_MODES, "all"]), help="This failure mode, not wrong-output."
)
@click.option(
    "--passes", is_flag=True, help="Passing patches that differ from the known right ones, least alike first."
)
@click.option("--labelled", is_flag=True, help="Only the items that have a label, disagreements first.")
@click.option("--all", "everything", is_flag=True, help="The labelled items too, after the others.")
@click.option("--retired", is_flag=True, help="Retired cases too.")
@click.option("--author", metavar="NAME", help="Who labels (default: git's user.name, or else the login name).")
@click.option("--list", "as_list", is_flag=True, help="Print the queue as a table.")
@shared.json_option
@click.option("--web", is_flag=True, help="Serve the queue as a page on 127.0.0.1, until Ctrl-C.")
@click.option("--port", type=click.IntRange(0, 65535), metavar="PORT", help="For --web (default: a free one).")
@click.option("--no-open", is_flag=True, help="For --web: print the address, and start no browser.")
def command(names: tuple[str, ...], runs: tuple[str, ...], modes: tuple[str, ...], **flags: Any) -> None:
    """Read the quiet failures, where the code ran and its answer is wrong, and label each with one key.

    The queue holds the unlabelled ones in results/, or in each RUN, with one item for each case and patch.
    Repeated mistakes come first, then regressions, then failures in which an agent claimed success, then patches that
    several models agree on. With no terminal, the queue is listed.

    \b
    Example:
      scar review
      scar review new-model --passes
      scar review my-model --web
      scar review --list --json --family time
    """
    wants_list = flags["as_list"] or flags["as_json"]
    _require_one_task(wants_list, modes, flags)
    workspace = Workspace.find()
    chosen = (*FailureMode, None) if "all" in modes else tuple(map(FailureMode, modes or _MODES[:1]))
    wanted = QueueFilter(
        chosen,
        flags["models"],
        flags["cases"],
        flags["families"],
        flags["retired"],
        any_that_mislead=not modes,
        passes=flags["passes"],
    )
    data = open_queue(workspace, (*names, *runs), wanted, shared.say)
    items = _items(data, wanted, flags["labelled"], flags["everything"])
    if not flags["web"] and (wants_list or not items or not _has_terminal()):
        _list(items, data, flags["as_json"])
        return
    labeller = Labeller(workspace, data.cases, author_of(flags["author"], workspace))
    review = ReviewSession(items, labeller, data.run_names, data.step_folders)
    if flags["web"]:
        _serve(review, data, workspace, flags["port"] or 0, not flags["no_open"])
    else:
        _read(review)


def _require_one_task(wants_list: bool, modes: tuple[str, ...], flags: dict[str, Any]) -> None:
    if flags["web"] and wants_list:
        raise click.UsageError("--web serves the queue and --list prints it; give one of them.")
    if not flags["web"] and (flags["port"] is not None or flags["no_open"]):
        raise click.UsageError("--port and --no-open go with --web.")
    if flags["passes"] and modes:
        raise click.UsageError("--mode picks failures and --passes picks passes; give one of them.")


def _items(data: ReviewData, wanted: QueueFilter, labelled: bool, everything: bool) -> list[QueueItem]:
    """Chooses the items to show, and says why if there are none."""
    if everything:
        items = [*data.unlabelled, *data.labelled]
    elif labelled:
        items = list(data.labelled)
    else:
        items = list(data.unlabelled)
    if not items:
        shared.say(why_empty(data, wanted))
    if not (labelled or everything) and (dispute := disputes(data)):
        shared.say(dispute)
    return items


def _has_terminal() -> bool:
    streams = (sys.stdin, sys.stdout)
    return all(stream and stream.isatty() for stream in streams) and os.environ.get("TERM") not in ("dumb", "unknown")


def _list(items: Sequence[QueueItem], data: ReviewData, as_json: bool) -> None:
    if as_json:
        shared.print_json([listing.as_json(item, data) for item in items])
    elif items:
        click.echo(listing.as_table(items, data))
        how = "Read them with `scar review` in a terminal or with --web, or use `scar label ATTEMPT LABEL`."
        shared.say(f"\n{counted(len(items), 'item')}. {how}")


def _read(review: ReviewSession) -> None:
    from runner.review.views.terminal import Screen

    try:
        Screen(review).run()
    except (EOFError, OSError):  # The terminal has gone, as when ssh drops.
        raise SystemExit(Exit.INTERRUPTED) from None
    finally:
        with suppress(OSError):
            shared.say("\n".join(review.summary()))


def _serve(review: ReviewSession, data: ReviewData, workspace: Workspace, port: int, open_browser: bool) -> None:
    from runner.review.views.server import serve
    from runner.review.views.web import Site

    def announce(address: str) -> None:
        shared.say(f"{counted(len(review.items), 'item')} to review, as {review.author}. Ctrl-C stops the page.")
        click.echo(address)

    site = Site(review, data.record, data.runs, lambda: read_labels(workspace, lambda _: None))
    serve(site, port, announce, open_browser=open_browser)
    shared.say("\n".join(["", *review.summary()]))
