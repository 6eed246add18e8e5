"""A row: all that is recorded of one attempt. docs/reference/results.md describes the format."""

import datetime
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from types import NoneType
from typing import Any

from runner.failures import FailureMode
from runner.models.model import Reply

VERSION = 1

Key = tuple[str, str, int]
"""Model, case and repeat. Of a run's rows with the same key, the last stands."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    v: int = VERSION
    run: str
    attempt: str = ""
    time: str = ""
    model: str
    case: str
    repeat: int = 1
    kind: str = "coding"
    family: str | None = None
    slice: str | None = None
    case_hash: str | None = None

    passed: bool | None = None
    failure_mode: FailureMode | None = None
    reason: str | None = None
    error: str | None = None
    diff_size: int | None = None
    repairs: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    log_tail: str = ""
    model_ms: int | None = None
    verify_ms: int | None = None

    failed_tests: tuple[str, ...] = ()
    """Less those that the solution does not pass either. This list and the next two are cut at limits.NAMED_TESTS."""
    broken_tests: tuple[str, ...] = ()
    """The failed tests that the untouched starter passes."""
    skipped_tests: tuple[str, ...] = ()
    """Tests that had to run, and were skipped or are gone."""
    bug_fixed: bool | None = None
    """Whether every test that shows the bug now passes. None where that is not known."""
    peek: str | None = None
    """In a pass: an added line that reads the tests or looks for the test runner."""

    finish_reason: str | None = None
    served_model: str | None = None
    retries: int = 0
    retry_ms: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_cached: int | None = None
    cost: float | None = None
    abandoned_cost: float | None = None
    """The part of `cost` that went on calls that gave no verdict, as when a resume could not use them."""
    cache_saving: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sandbox: str | None = None
    image: str | None = None
    rescored_from: str | None = None
    reused_from: str | None = None
    """`RUN/REPEAT` of the stored try that `scar decide` took in place of a call."""
    planned: int | None = None
    """How many attempts the run has for this model. With fewer rows than that, it is incomplete."""
    extra: bool = False
    """A repeat that `scar decide` made because the case looked worse. Being chosen so, it is in no rate."""
    decide: Mapping[str, Any] = field(default_factory=dict)
    """In a run of `scar decide`: what it set out to decide, and by which rule."""
    input_hash: str | None = None
    schema_hash: str | None = None
    judging_hash: str | None = None
    side_hash: str | None = None
    """Of the model's id, its settings and its agent."""

    agent: str | None = None
    steps: int | None = None
    """The agent's model calls. Tokens, cost and `model_ms` are sums over them."""
    agent_ms: int | None = None
    agent_limit: str | None = None
    """The limit that stopped the agent, even if its patch passed."""
    last_words: str | None = None
    trajectory: str | None = None
    """The file of the agent's steps, relative to the folder of the run that made them."""
    left_out: tuple[str, ...] = ()
    """Those of `dropped` that no diff could hold, and that `reply` therefore lacks."""

    cut_off: bool = False
    refusal: str | None = None
    reply_fault: str | None = None
    reply: str | None = None
    patch: str | None = None
    feedback: tuple["Row", ...] = ()
    """The further tries after feedback, in order. They never change this row's verdict."""

    @property
    def key(self) -> Key:
        return self.model, self.case, self.repeat

    @property
    def outcome(self) -> str:
        """`pass`, `error`, or the failure mode."""
        if self.passed is None:
            return "error"
        if self.passed:
            return "pass"
        return self.failure_mode or "fail"

    @property
    def paid(self) -> float:
        """For the attempt: its further tries and its abandoned ones too."""
        return sum(row.cost or 0 for row in (self, *self.feedback))

    @property
    def own_cost(self) -> float | None:
        """Of the try that was judged."""
        return round(self.cost - self.abandoned_cost, 10) if self.cost and self.abandoned_cost else self.cost

    def having_paid(self, paid: float) -> "Row":
        """With whatever of `paid` it does not yet count, as abandoned."""
        if (more := round(paid - self.paid, 9)) <= 0:
            return self
        cost, abandoned = (round((each or 0) + more, 10) for each in (self.cost, self.abandoned_cost))
        return replace(self, cost=cost, abandoned_cost=abandoned)

    def origin(self, asked_in: str) -> str:
        """The same for every copy and judging of one reply to a case. `asked_in` is the first in its run's line."""
        return self.reused_from or f"{asked_in}/{self.repeat}"

    def was_judged_by(self, case_hash: str | None, judging_hash: str | None) -> bool:
        """Whether it is of this version of its case. Where a `judging_hash` is missing, the case's hash must do."""
        return self.case_hash == case_hash and len({self.judging_hash, judging_hash} - {None}) <= 1

    def stored_replies(self) -> tuple[Reply, ...]:
        """The replies of this attempt's tries, as the model gave them."""
        names = [name for name in _REPLY_FIELDS if name != "cost"]
        return tuple(
            Reply(row.reply, fault=row.reply_fault, cost=row.own_cost, **{name: getattr(row, name) for name in names})
            for row in (self, *self.feedback)
            if row.reply is not None
        )

    def with_reply(self, reply: Reply) -> "Row":
        given = {name: getattr(reply, name) for name in _REPLY_FIELDS}
        return replace(self, reply=reply.text, reply_fault=reply.fault, **given)

    def slim(self) -> "Row":
        """Without its long texts, for counting many rows in little memory."""
        return replace(self, reply=None, patch=None, log_tail="", feedback=tuple(row.slim() for row in self.feedback))

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in _FIELDS}
        data["settings"] = dict(self.settings)
        data["decide"] = dict(self.decide)
        data["feedback"] = [row.to_json() for row in self.feedback]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Row":
        """Skips fields that it does not know. Raises ValueError, naming the field, for a row that makes no sense."""
        # Under our own interned names, which Python matches to parameters far sooner than the parser's copies.
        known = {name: value for name in _FIELDS if (value := data.get(name)) is not None}
        for name, value in known.items():
            if type(value) not in _TYPES[name]:
                known[name] = _as_whole_number(name, value)
        for name in ("run", "model", "case"):
            if name not in known:
                raise ValueError(f'it has no "{name}"')
        if known.get("v", VERSION) > VERSION:
            raise ValueError(f"it has format version {known['v']}, which needs a newer scar")
        if "passed" not in known and "error" not in known:
            raise ValueError('it has neither "passed" nor "error"')
        for name in ("repairs", "dropped", "left_out", "failed_tests", "broken_tests", "skipped_tests"):
            known[name] = tuple(map(str, known.get(name, ())))
        if "failure_mode" in known:
            known["failure_mode"] = FailureMode(known["failure_mode"])
        if later := known.pop("feedback", None):
            known["feedback"] = tuple(cls.from_json(row) for row in later if isinstance(row, dict))
        return cls(**known)


def _as_whole_number(name: str, value: object) -> int:
    """pandas writes 2.0 for 2 in any column that holds a null. Any other value of the wrong type is refused."""
    if _TYPES[name] == {int} and isinstance(value, float) and value.is_integer():
        return int(value)
    raise ValueError(f'"{name}" cannot be {value!r:.40}')


def _json_types(annotation: Any) -> set[type]:
    kinds = annotation.__args__ if NoneType in getattr(annotation, "__args__", ()) else (annotation,)
    as_json: dict[Any, set[type]] = {float: {int, float}, tuple: {list}, Mapping: {dict}, FailureMode: {str}}
    origin = getattr(kinds[0], "__origin__", kinds[0])
    return as_json.get(origin, {origin})


_FIELDS = tuple(entry.name for entry in fields(Row))
_TYPES = {entry.name: _json_types(entry.type) for entry in fields(Row)}
_TYPES |= {name: {int, float} for name in _FIELDS if name.endswith("_ms")}
_REPLY_FIELDS = tuple(entry.name for entry in fields(Reply) if entry.name in _FIELDS)


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_run_id() -> str:
    """Sorts by time, to the millisecond, and is safe as a file's name."""
    moment = datetime.datetime.now(datetime.UTC)
    return f"{moment:%Y%m%d-%H%M%S}-{moment.microsecond // 1000:03}{secrets.token_hex(3)[:5]}"


def new_attempt_id() -> str:
    return secrets.token_hex(6)
