"""What a run of `scar decide` sets out to decide, and how its rows become the rule's verdicts."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from runner.decide.rule import DecidingRule, Side, Standing, Try, play
from runner.errors import InputError
from runner.results.read import Run
from runner.results.row import Key, Row

MOST_REPEATS = 200


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Every row and the journal keep these, so that the decision can be had again from either."""

    baseline: str
    candidate: str
    repeat: int = DecidingRule.repeat
    max_repeats: int = DecidingRule.max_repeats
    false_holds: float = DecidingRule.false_holds
    stored_run: str | None = None
    """The run that stands for the baseline, which is then not asked."""
    stored_file: str | None = None
    """Where that lay, from the workspace's root."""

    def __post_init__(self) -> None:
        if not 1 <= self.repeat <= self.max_repeats <= MOST_REPEATS:
            limits = f"between --repeat, which is {self.repeat}, and {MOST_REPEATS}"
            raise InputError(f"--max-repeats is {self.max_repeats}, and must be {limits}")
        if not 0 < self.false_holds < 1:
            raise InputError(f"--false-holds is {self.false_holds}, and must be a share such as 0.05")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], run: str) -> "Terms":
        if not stored:
            raise InputError(f"{run}: this is not a run of `scar decide`; name one, or start one with OLD and NEW")
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError as error:
            raise InputError(f'{run}: its "decide" field is damaged: {error}') from None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    @property
    def asked(self) -> tuple[str, ...]:
        """The models that are called."""
        return (self.candidate,) if self.stored_run else (self.baseline, self.candidate)

    def key_of(self, one: Try) -> Key:
        return self.baseline if one.side is Side.BASELINE else self.candidate, one.case, one.repeat


@dataclass(frozen=True)
class Question:
    """The terms, on these cases."""

    terms: Terms
    families: Mapping[str, str | None]
    stored: Run | None = None
    """A stored baseline, as `usable` leaves it."""

    @cached_property
    def stored_tries(self) -> dict[str, list[Row]]:
        tries: dict[str, list[Row]] = {}
        for row in sorted(self.stored.rows if self.stored else (), key=lambda row: row.repeat):
            tries.setdefault(row.case, []).append(row)
        return tries

    @cached_property
    def rule(self) -> DecidingRule:
        terms = self.terms
        stored = {case: len(self.stored_tries[case]) for case in self.families} if self.stored else None
        return DecidingRule(self.families, terms.repeat, terms.max_repeats, terms.false_holds, stored)

    def standing(self, rows: Iterable[Row]) -> Standing:
        verdicts = {row.key: row.passed for row in rows}

        def verdict(one: Try) -> bool | None:
            if self.stored and one.side is Side.BASELINE:
                return self.stored_tries[one.case][one.repeat - 1].passed
            return verdicts[self.terms.key_of(one)]

        return play(self.rule, verdict)

    def baseline(self, run: Run) -> Run:
        return self.stored or run.of(self.terms.baseline)


Hashes = tuple[str | None, str | None]
"""A case's hash, and its judging hash."""


def usable(stored: Run, hashes: Mapping[str, Hashes]) -> Run:
    """A stored baseline's verdicts on these versions of these cases, less any extra repeats."""
    judged = (row for row in stored.regular if row.passed is not None and row.case in hashes)
    rows = (replace(row, planned=None) for row in judged if row.was_judged_by(*hashes[row.case]))
    return replace(stored, rows=tuple(rows))
