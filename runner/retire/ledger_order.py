"""Where in its ledger a record stood, and where it returns to."""

from collections import Counter
from pathlib import Path
from typing import Any

from runner.cases.contract import LEDGER, RawContract, records_in
from runner.declared import Count
from runner.settings_file import SettingsTable
from runner.workspace import Workspace

KEY = "retired"


def place_of(line: int, ledger: Path, name: str, workspace: Workspace) -> dict[str, Any]:
    """The facts by which `index_for` finds the place again. `name` is the ledger's path from the workspace's root."""
    gone = _retired_lines(name, workspace)
    facts: dict[str, Any] = {"line": _counting_retired(line, gone)}
    if above := _landmark(ledger, line - 1):
        facts["after"] = {"id": above.name, "line": _counting_retired(above.line or 0, gone)}
    return facts


def index_for(facts: SettingsTable, ledger: Path, name: str, workspace: Workspace) -> int:
    """Where a record goes back in its ledger: as far below the one it followed as it was, or else below the top."""
    line: int = facts.get("line", Count) or 1
    after = facts.table("after")
    now = next((record.line for record in records_in(ledger) if record.name == after.text("id")), None)
    then: int | None = after.get("line", Count)
    if not now or not then or then >= line:
        now = then = 0
    retired_between = sum(then < other < line for other in _retired_lines(name, workspace))
    return now + max(0, line - then - 1 - retired_between)


def _landmark(ledger: Path, last_line: int) -> RawContract | None:
    """The last record up to this line that can be found again by its name."""
    records = [record for record in records_in(ledger) if record.has_id]
    times = Counter(record.name for record in records)
    above = [record for record in records if (record.line or 0) <= last_line]
    return next((record for record in reversed(above) if times[record.name] == 1), None)


def _retired_lines(ledger: str, workspace: Workspace) -> list[int]:
    """The lines of this ledger's retired records. They count as if none had left, so any order of return is right."""
    facts = (record.fields.get(KEY) for record in records_in(workspace.retired / LEDGER))
    lines = (each.get("line") for each in facts if isinstance(each, dict) and each.get("from") == ledger)
    return sorted(line for line in lines if type(line) is int)


def _counting_retired(line: int, gone: list[int]) -> int:
    for other in gone:
        line += other <= line
    return line
