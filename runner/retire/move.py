"""Retires and restores cases. All of a command's cases are checked before any moves, and it is safe to run again."""

import contextlib
import datetime
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from runner import files
from runner.cases.case import Case
from runner.cases.contract import CORPUS, LEDGER
from runner.errors import InputError
from runner.retire import contracts, folders
from runner.retire.locations import Location, Move, all_locations, location_named, relative
from runner.text import shown
from runner.workspace import Workspace

Tell = Callable[[str], None]
EvidenceFinder = Callable[[list[Case]], Callable[[Case], Sequence[str]]]
"""Is shown the cases that will retire, and can then give the evidence on each."""


def retire(workspace: Workspace, reasons: Mapping[str, str], find_evidence: EvidenceFinder, tell: Tell) -> None:
    """Moves cases to retired/. `reasons` gives the why of each case, by its name or path."""
    with _moving_cases(workspace):
        batch = _Batch(workspace, reasons, tell, to_retired=True)
        whys = {location.where: reasons[target] for target, location in batch.named.items()}
        _refuse_broken_links(batch.leaving, batch.locations)
        evidence_on = find_evidence([each.entry for each in batch.leaving if isinstance(each.entry, Case)])

        def plan(location: Location) -> Move:
            entry = location.entry
            evidence = evidence_on(entry) if isinstance(entry, Case) else [f"it does not load: {entry.problem}"]
            facts = {
                "date": datetime.date.today(),
                "why": _storable(whys[location.where]),
                "from": relative(location.path, workspace),
                "evidence": [_storable(line) for line in evidence],
            }
            if location.path.is_dir():
                return folders.retiring(location, facts, batch.folders, workspace)
            if _in_ledger(location):
                return contracts.retiring_line(location, facts, workspace)
            return contracts.retiring_fixture(location, facts, workspace)

        batch.move(plan)


def restore(workspace: Workspace, targets: Sequence[str], tell: Tell) -> None:
    with _moving_cases(workspace):
        batch = _Batch(workspace, targets, tell, to_retired=False)

        def plan(location: Location) -> Move:
            if location.path.is_dir():
                return folders.restoring(location, batch.folders, workspace)
            if _in_ledger(location):
                return contracts.restoring_line(location, workspace)
            return contracts.restoring_fixture(location, workspace)

        batch.move(plan)


@contextlib.contextmanager
def _moving_cases(workspace: Workspace) -> Iterator[None]:
    """Waits for any other command that is moving cases, and at the end clears away what was left empty."""
    with files.locked(workspace.root):
        yield
        ledger = workspace.retired / LEDGER
        with contextlib.suppress(OSError):
            if not ledger.is_symlink() and not ledger.stat().st_size:
                ledger.unlink()
        for folder, _, _ in os.walk(workspace.retired / CORPUS, topdown=False):
            with contextlib.suppress(OSError):
                os.rmdir(folder)


class _Batch:
    """The cases of one command."""

    def __init__(self, workspace: Workspace, targets: Iterable[str], tell: Tell, *, to_retired: bool) -> None:
        self._workspace, self._tell, self._to_retired = workspace, tell, to_retired
        self._verb = "retired" if to_retired else "restored"
        self.locations = all_locations(workspace)
        self.folders: list[Path] = [each.path for each in self.locations if each.path.is_dir()]
        self.named = {each: location_named(each, self.locations, workspace, retired=not to_retired) for each in targets}
        chosen = {each.where: each for each in self.named.values()}.values()
        self._arrived = [each for each in chosen if each.retired == to_retired]
        self.leaving = sorted((each for each in chosen if each.retired != to_retired), key=self._order)

    def move(self, plan: Callable[[Location], Move]) -> None:
        self._check(plan)
        for location in self._arrived:
            if location.path.is_dir():
                folders.finish(location.path, self.folders, self._workspace)
            self._tell(
                f"{location.name} is {'already' if self._to_retired else 'not'} retired: it is in {location.where}"
            )
        for location in self.leaving:
            move = plan(location)  # Again, since each move may shift the lines of the next.
            with files.writing(move.destination):
                move.make()
            self.folders.append(move.destination)
            self._tell(f"{self._verb} {move.name} to {relative(move.destination, self._workspace)}")

    def _check(self, plan: Callable[[Location], Move]) -> None:
        names = {each.name: each for each in self.locations if each.retired == self._to_retired}
        places: dict[Path, Location] = {}
        for location in self.leaving:
            move = plan(location)
            twin, rival = names.setdefault(move.name, location), places.setdefault(move.destination, location)
            if twin is not location and not move.is_half_made:
                raise InputError(
                    f'{location.where}: the name "{move.name}" is taken by {twin.where}; rename one of them'
                )
            if rival is not location and not _in_ledger(location):
                raise InputError(
                    f"{location.where}: {rival.where} would go to {shown(move.destination)} too; rename one"
                )

    def _order(self, location: Location) -> tuple[bool, int]:
        """A move's sort key. Linked-into cases go last; records that may be named by number go first, bottom up."""
        linked = location.path.is_dir() and any(folders.links_into(location.path, self.folders))
        return linked, 0 if isinstance(location.entry, Case) else -(location.line or 0)


def _refuse_broken_links(leaving: list[Location], locations: list[Location]) -> None:
    live_folders = [each for each in locations if not each.retired and each.path.is_dir()]
    staying = [each.path for each in live_folders if each not in leaving]
    for location in leaving:
        if link := next(folders.links_into(location.path, staying), None):
            fix = f"put a copy in the link's place, or retire {link.parent.name} with it"
            raise InputError(f"{location.where}: {shown(link)} is a link into it; {fix}")


def _in_ledger(location: Location) -> bool:
    return location.path.suffix.lower() == ".jsonl"


def _storable(text: str) -> str:
    """The text stripped, with escapes for what is not UTF-8, which a command line may hold."""
    return text.strip().encode(errors="backslashreplace").decode()
