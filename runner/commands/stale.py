import click

from runner.cases.find import Selection
from runner.commands import _options as shared
from runner.commands._stale import live_cases, staleness_of
from runner.retire import stale_view as view
from runner.retire.stale import StaleThresholds
from runner.workspace import Workspace


@click.command()
@shared.selection_options
@shared.json_option
def command(selection: Selection, as_json: bool) -> None:
    """List the cases that need a look, each with its evidence from results/ and what to do next.

    To retire: solved by the last three models, or old. To fix: never passed, a flaky verifier, a pass labelled wrong,
    or labelled too strict or unclear. To rerun: its schema has changed. The thresholds are in scar.toml, under [stale].
    The exit status is 0 whatever is found.

    \b
    Examples:
      scar stale
      scar stale scars/ --json
    """
    workspace = Workspace.find()
    limits = StaleThresholds.read(workspace.settings)
    cases = live_cases(workspace, selection)
    staleness = staleness_of(workspace, cases)
    items = staleness.items(cases)
    if as_json:
        shared.print_json([view.item_json(item) for item in items])
        return
    for item in items:
        click.echo(view.item_text(item) + "\n")
    shared.say(view.summary(items, cases, staleness, limits))
