"""In how many attempts each of an agent's files reached the model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from runner.results.row import Row


@dataclass(frozen=True)
class FileUse:
    path: str
    hash: str
    loaded: int
    attempts: int


def uses_of_files(rows: Iterable[Row]) -> list[FileUse]:
    attempts, loaded = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for row in rows:
        for path, file in row.agent_files.items() if row.passed is not None else ():
            attempts[path, str(file.get("hash"))] += 1
            loaded[path, str(file.get("hash"))] += bool(file.get("loaded"))
    return [FileUse(*key, loaded[key], count) for key, count in sorted(attempts.items())]
