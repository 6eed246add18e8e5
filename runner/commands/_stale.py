"""What `scar stale` and `scar retire` both need from the workspace."""

import datetime

from runner.cases.case import Apply, Case, CodingCase
from runner.cases.find import EVERY_LIVE_CASE, Broken, Selection, survey
from runner.commands._options import say
from runner.commands._reading import reading
from runner.errors import InputError
from runner.reports.context import CaseFacts, ReportContext
from runner.results.labels import read_labels
from runner.retire.stale import Staleness, StaleThresholds
from runner.retire.stale_age import committed_on
from runner.workspace import Workspace


def live_cases(workspace: Workspace, selection: Selection) -> list[Case]:
    """The selected cases that load and are not retired; the others are named on stderr. To have none is no error."""
    try:
        found = survey(workspace, selection)
    except InputError as error:
        if selection != EVERY_LIVE_CASE:
            raise
        say(str(error))
        return []
    for entry in found:
        if isinstance(entry, Broken):
            say(f"skipped a case that does not load: {entry.problem}")
        elif entry.retired:
            say(f"skipped {entry.name}, which is retired")
    return [entry for entry in found if isinstance(entry, Case) and not entry.retired]


def staleness_of(workspace: Workspace, cases: list[Case]) -> Staleness:
    limits = StaleThresholds.read(workspace.settings)
    facts = {c.name: CaseFacts(verbatim=c.apply is Apply.VERBATIM) for c in cases if isinstance(c, CodingCase)}
    with reading(workspace) as results:
        context = ReportContext(cases=facts, history=results.history, labels=read_labels(workspace, say))
        return Staleness(context, limits, datetime.date.today(), committed_on(cases, workspace.root))
