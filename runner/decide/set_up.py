"""The gate's line on whether the two sides' set-ups differed where it counts: in what the model was sent."""

from runner.decide.findings import Findings
from runner.decide.lines import Answer, GateStatus
from runner.display.phrases import some
from runner.results.agent_files import FileUse, uses_of_files
from runner.results.read import Run

_WHAT_IS_READ = "shell and codex read AGENTS.md, and claude-code CLAUDE.md"


def set_up(it: Findings) -> Answer | None:
    old, new = (side.run for side in it.sides.values())
    own = {"baseline": _only_in(old, new), "candidate": _only_in(new, old)}
    # Where the sides are shown to differ, something did, such as a hook that no request shows.
    differ = it.standing.is_worse or it.interval[0] > 0 or (it.is_face_value and bool(it.regressed))
    doubt = GateStatus.WARN if differ else GateStatus.OPEN
    for side, files in own.items():
        if files and not any(file.loaded for file in files):
            names = some(file.path for file in files)
            return Answer(doubt, f"the {side}'s {names} never reached the model; {_WHAT_IS_READ}")
    if files := [*own["baseline"], *own["candidate"]]:
        counts = some((f"{file.path} in {file.loaded} of {file.attempts}" for file in files), 12)
        status = GateStatus.OK if all(file.loaded for file in files) else GateStatus.WARN
        return Answer(status, f"attempts in which a file reached the model: {counts}")
    if old.models != new.models and _began_alike(old, new):
        return Answer(doubt, "both sides sent the model the same, so nothing that differs between them was tried")
    return None


def _only_in(run: Run, other: Run) -> list[FileUse]:
    shared = {(file.path, file.hash) for file in uses_of_files(other.rows)}
    return [file for file in uses_of_files(run.rows) if (file.path, file.hash) not in shared]


def _began_alike(old: Run, new: Run) -> bool:
    """Whether, on every case that both tried, their agents' first requests were the same."""
    before, after = ({(row.case, row.request_hash) for row in run.rows if row.request_hash} for run in (old, new))
    cases = {case for case, _ in before} & {case for case, _ in after}
    return bool(cases) and cases == {case for case, _ in before & after}
