"""What a report or a comparison knows besides the rows that it is about."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from runner.hints import hint
from runner.models.usage import Prices
from runner.results.labels import Labels
from runner.results.read import Run
from runner.results.row import Row


@dataclass(frozen=True, kw_only=True)
class CaseFacts:
    """A case as the workspace has it today."""

    hash: str | None = None
    input_hash: str | None = None
    source: str | None = None
    origin_file: str | None = None
    """The path of its origin.md, if that says anything."""
    untraced: bool = False
    """A scar that does not say which incident it was cut from."""
    scar: bool = False
    retired: bool = False
    verbatim: bool = False
    """Its verifier is given the reply, and not the patch."""
    lacks_solution: bool = False
    """A coding case with no solution.patch."""
    reference_size: int | None = None


@dataclass(frozen=True, kw_only=True)
class ReportContext:
    cases: Mapping[str, CaseFacts] = field(default_factory=dict)
    history: Sequence[Run] = ()
    """Every run that is known, oldest first."""
    labels: Labels = field(default_factory=Labels)
    prices: Mapping[str, Prices] = field(default_factory=dict)
    """By model, for rows that have tokens and no cost."""
    passed_over: Sequence[Run] = ()
    """Unfinished runs that are newer than the one that was taken for their model."""
    damaged: Mapping[Path, int] = field(default_factory=dict)
    """How many lines of each file were skipped."""
    outside: Mapping[Path, str] = field(default_factory=dict)
    """The files that are not in results/, and what to call them on a command line."""
    step_folders: Sequence[Path] = ()
    """Where agents' steps may lie: beside each known results file, and in results/."""

    @cached_property
    def suite(self) -> dict[str, str | None]:
        """Each live case's hash."""
        return {name: case.hash for name, case in self.cases.items() if not case.retired}

    def case(self, name: str) -> CaseFacts:
        return self.cases.get(name, _UNKNOWN)

    def name_of(self, run: Run) -> str:
        """What finds this run on a command line."""
        return self.outside.get(run.path, run.id)

    def command(self, name: str, *targets: str, options: Sequence[str] = (), run: Run | None = None) -> str:
        """A `scar` command to suggest, which is told of `run` if it would not find that by itself."""
        where = ("--run", self.outside[run.path]) if run and run.path in self.outside else ()
        return hint(name, *targets, options=(*options, *where))

    def show(self, row: Row, run: Run) -> str:
        return self.command("show", row.attempt, run=run)


_UNKNOWN = CaseFacts()
