"""What the results say about each case as it is today, with no reply counted twice."""

import datetime
import os
from collections.abc import Sequence
from dataclasses import dataclass

from runner.cases.case import Case
from runner.reports.signals import REFERENCE
from runner.results.read import Run
from runner.results.row import Row
from runner.results.sides import of_latest_side
from runner.results.sources import REPLAY, reply_sources

_LONG_AGO = datetime.datetime.min.replace(tzinfo=datetime.UTC)


@dataclass(frozen=True)
class ModelScore:
    model: str
    passed: int
    judged: int

    def __str__(self) -> str:
        return f"{self.model} {self.passed}/{self.judged}"


class Evidence:
    """Past verdicts, by case. A rescoring, or a replay of our own run, counts as the model that gave the replies."""

    def __init__(self, runs: Sequence[Run]) -> None:
        self._sources = reply_sources(runs)
        self._first = {(run.id, row.key): row for run in runs for row in run.rows}
        models = {model for run in runs for model in run.models}
        self._of_todays_side = {(part.id, model) for model in models for part in of_latest_side(runs, model)}
        self._judged: dict[str, list[Row]] = {}
        answered: dict[str, tuple[datetime.datetime, str]] = {}
        for row in sorted((row for run in runs for row in run.rows if row.passed is not None), key=_when):
            self._judged.setdefault(row.case, []).append(row)
            if (model := self.model_of(row)) != REFERENCE:
                when = _when(self._original(row))
                answered[model] = max(when, answered.get(model, when))
        self.models = sorted(answered, key=lambda model: (answered[model], model), reverse=True)
        """Every model that has had a verdict, the one that answered last first."""
        self.last_run = {model: run for model, (_, run) in answered.items()}

    def model_of(self, row: Row) -> str:
        model = self._sources[row.run, row.model].model
        return REPLAY + os.path.normpath(model.removeprefix(REPLAY)) if model.startswith(REPLAY) else model

    def judged(self, case: Case) -> list[Row]:
        """Every verdict on any version of the case, oldest first."""
        return self._judged.get(case.name, [])

    def first_judged(self, case: Case) -> datetime.date | None:
        times = (_when(row)[0] for row in self.judged(case))
        return next((time.date() for time in times if time != _LONG_AGO), None)

    def current(self, case: Case) -> list[Row]:
        """Every verdict on the case as it is today, those of `reference` and of rescorings too."""
        return [row for row in self.judged(case) if row.case_hash == case.hash]

    def attempts(self, case: Case) -> dict[str, list[Row]]:
        """By model: the latest verdict, on the case as it is today, of each reply that it gave in a regular repeat."""
        found: dict[str, dict[object, Row]] = {}
        for row in self.current(case):
            model, original = self.model_of(row), self._original(row)
            # A replay hands out its replies whatever the question has become.
            same_question = original is row or original.input_hash in (None, case.input_hash)
            is_todays = (original.run, original.model) in self._of_todays_side
            if model != REFERENCE and same_question and is_todays and not original.extra:
                stored = model.startswith(REPLAY) and row.reply is not None
                reply = row.reply if stored else row.origin(self._sources[row.run, row.model].run)
                found.setdefault(model, {})[reply] = row
        return {model: list(found[model].values()) for model in self.models if model in found}

    def _original(self, row: Row) -> Row:
        source = self._sources[row.run, row.model]
        return self._first.get((source.run, (source.model, row.case, row.repeat)), row)


def scores(attempts: dict[str, list[Row]]) -> list[ModelScore]:
    return [ModelScore(model, sum(bool(row.passed) for row in rows), len(rows)) for model, rows in attempts.items()]


def _when(row: Row) -> tuple[datetime.datetime, str]:
    try:
        time = datetime.datetime.fromisoformat(row.time)
    except ValueError:
        time = _LONG_AGO
    return time if time.tzinfo else time.replace(tzinfo=datetime.UTC), row.run
