"""What a run of `scar decide` sets out to decide, and how its rows become the rule's verdicts."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Annotated, Any

import msgspec

from runner.decide.rule import DecidingRule, Side, Standing, Try, play
from runner.decide.whole import Goal
from runner.declared import Count, Flag
from runner.errors import InputError
from runner.results.read import Run
from runner.results.row import Key, Row

MOST_REPEATS = 200
_Risk = Annotated[float, msgspec.Meta(gt=0, le=0.5, description="a number above 0 and up to 0.5")]
_Points = Annotated[float, msgspec.Meta(gt=0, lt=100, description="a number between 0 and 100")]


@dataclass(frozen=True, kw_only=True)
class Terms:
    """What a decision asks. Every row and the journal keep it, so that the decision can be had again from either."""

    baseline: str
    candidate: str
    repeat: Annotated[Count, Flag("Rounds that every case gets", "N")] = DecidingRule.repeat
    max_repeats: Annotated[Count, Flag("Rounds for a case that looks worse", "N")] = DecidingRule.max_repeats
    false_holds: Annotated[_Risk, Flag("How often a model that is no worse may be held", "SHARE")] = (
        DecidingRule.false_holds
    )
    margin: Annotated[_Points | None, Flag("Promote once any overall loss is less", "POINTS")] = None
    better: Annotated[bool, Flag("Promote once it is shown to be better on the whole")] = False
    accept: tuple[str, ...] = ()
    fresh: Annotated[bool, Flag("Use none of OLD's stored tries")] = False
    left_out: tuple[str, ...] = ()
    """Selected cases that cannot be compared: the stored baseline lacks them, or they have gone since the run began."""
    stored_run: str | None = None
    """The run that stands for the baseline, which is then not asked."""
    stored_file: str | None = None
    """Where that lay, from the workspace's root."""
    earlier_runs: tuple[str, ...] = ()
    """The others in that file whose tries count with it."""

    def __post_init__(self) -> None:
        if not 1 <= self.repeat <= self.max_repeats <= MOST_REPEATS:
            limits = f"between --repeat, which is {self.repeat}, and {MOST_REPEATS}"
            raise InputError(f"--max-repeats is {self.max_repeats}, and must be {limits}")
        if self.better and self.margin is not None:
            raise InputError("--margin and --better ask different questions; give one of them")

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], run: str) -> "Terms":
        if not stored:
            raise InputError(f"{run}: this is not a run of `scar decide`; name one, or start one with OLD and NEW")
        try:
            return msgspec.convert(stored, cls)
        except msgspec.ValidationError as error:
            raise InputError(f'{run}: its "decide" field is damaged: {error}') from None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value}

    @property
    def asked(self) -> tuple[str, ...]:
        """The models that are called."""
        return (self.candidate,) if self.stored_run else (self.baseline, self.candidate)

    @property
    def flags(self) -> list[str]:
        """The command-line flags that say what is asked, where that is not the default."""
        words = ["--better"] if self.better else [] if self.margin is None else ["--margin", f"{self.margin:g}"]
        for name in ("repeat", "max_repeats", "false_holds"):
            if getattr(self, name) != getattr(DecidingRule, name):
                words += [f"--{name.replace('_', '-')}", f"{getattr(self, name):g}"]
        words += ["--fresh"] if self.fresh else []
        return [*words, *(word for case in self.accept for word in ("--accept", case))]

    def rule_on(self, families: Mapping[str, str | None], stored: Mapping[str, int] | None = None) -> DecidingRule:
        accepted, goal = frozenset(self.accept), Goal.of(self.margin, self.better)
        return DecidingRule(families, self.repeat, self.max_repeats, self.false_holds, stored, accepted, goal)

    def key_of(self, one: Try) -> Key:
        return self.baseline if one.side is Side.BASELINE else self.candidate, one.case, one.repeat


@dataclass(frozen=True)
class Question:
    """A decision's terms, and the cases that they are applied to."""

    terms: Terms
    families: Mapping[str, str | None]
    stored: Run | None = None
    """A stored baseline's verdicts on these cases as they are."""

    @cached_property
    def stored_tries(self) -> dict[str, list[Row]]:
        tries: dict[str, list[Row]] = {}
        for row in sorted(self.stored.rows if self.stored else (), key=lambda row: row.repeat):
            tries.setdefault(row.case, []).append(row)
        return tries

    @cached_property
    def rule(self) -> DecidingRule:
        stored = {case: len(self.stored_tries[case]) for case in self.families} if self.stored else None
        return self.terms.rule_on(self.families, stored)

    def standing(self, rows: Iterable[Row]) -> Standing:
        verdicts = {row.key: row.passed for row in rows}

        def verdict(one: Try) -> bool | None:
            if self.stored and one.side is Side.BASELINE:
                return self.stored_tries[one.case][one.repeat - 1].passed
            return verdicts[self.terms.key_of(one)]

        return play(self.rule, verdict)

    def baseline(self, run: Run) -> Run:
        return self.stored or run.of(self.terms.baseline)
