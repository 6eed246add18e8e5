"""The case by model grid."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from runner.results.read import Run
from runner.results.row import Row


@dataclass(frozen=True)
class Cell:
    """A model's attempts at a case, by repeat. None at all if it was not asked."""

    rows: tuple[Row, ...] = ()
    passed: int = 0
    judged: int = 0

    @classmethod
    def of(cls, attempts: Iterable[Row]) -> "Cell":
        rows = tuple(sorted(attempts, key=lambda row: row.repeat))
        verdicts = [row.passed for row in rows]
        return cls(rows, verdicts.count(True), len(rows) - verdicts.count(None))

    @property
    def failed(self) -> int:
        return self.judged - self.passed

    @property
    def flips(self) -> bool:
        """Whether one version of the case has both a pass and a failure."""
        if not 0 < self.passed < self.judged:
            return False
        passes = {row.case_hash for row in self.rows if row.passed}
        return any(row.case_hash in passes for row in self.rows if row.passed is False)

    @property
    def rate(self) -> float | None:
        return self.passed / self.judged if self.judged else None

    @property
    def hashes(self) -> set[str | None]:
        return {row.case_hash for row in self.rows}

    @property
    def family(self) -> str | None:
        return self.rows[-1].family or None

    @property
    def slice(self) -> str | None:
        return self.rows[-1].slice or None

    @property
    def outcomes(self) -> dict[str, list[Row]]:
        found: dict[str, list[Row]] = {}
        for row in self.rows:
            found.setdefault(row.outcome, []).append(row)
        return found

    @property
    def telling(self) -> Row:
        """The attempt to read first: a failure if there is one, else an error, else a pass."""
        return min(self.rows, key=lambda row: (row.passed is not False, row.passed is not None))


@dataclass(frozen=True)
class Column:
    """One model's part of one run."""

    title: str
    """The model's name, and the run's too where the model has several columns."""
    model: str
    run: Run

    @cached_property
    def cells(self) -> dict[str, Cell]:
        return cells_of(self.run.rows)


@dataclass(frozen=True)
class GridLine:
    case: str
    family: str | None
    cells: tuple[Cell, ...]

    @property
    def green(self) -> bool:
        return all(cell.passed == len(cell.rows) for cell in self.cells)


@dataclass(frozen=True)
class Grid:
    columns: tuple[Column, ...]
    lines: tuple[GridLine, ...]


def columns_of(runs: Sequence[Run]) -> list[Column]:
    """A column for each model of each run: by the models' names, then in the runs' order, and never by score."""
    parts = sorted(((model, run.of(model)) for run in runs for model in run.models), key=lambda part: part[0])
    times = Counter(model for model, _ in parts)
    namesakes = Counter((model, run.id) for model, run in parts)

    def title(model: str, run: Run) -> str:
        if times[model] == 1:
            return model
        if namesakes[model, run.id] == 1:
            return f"{model} ({run.id})"
        return f"{model} ({run.path})"

    return [Column(title(model, run), model, run) for model, run in parts]


def cells_of(rows: Iterable[Row]) -> dict[str, Cell]:
    """One model's rows of one run, by case, in the order of the names. Extra repeats are left out."""
    by_case: dict[str, list[Row]] = {}
    for row in rows:
        if not row.extra:
            by_case.setdefault(row.case, []).append(row)
    return {case: Cell.of(by_case[case]) for case in sorted(by_case)}


def grid_of(runs: Sequence[Run]) -> Grid:
    return grid_from(columns_of(runs))


def grid_from(columns: Sequence[Column]) -> Grid:
    families = {case: cell.family for column in columns for case, cell in column.cells.items() if cell.family}
    cases = sorted({case for column in columns for case in column.cells})
    absent = Cell()
    lines = (GridLine(c, families.get(c), tuple(column.cells.get(c, absent) for column in columns)) for c in cases)
    return Grid(tuple(columns), tuple(lines))
