"""A row: all that is recorded of one attempt. docs/reference/results.md describes the format."""

import datetime
import math
import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from runner.failures import FailureMode
from runner.models.model import Reply

VERSION = 1

# One NaN or infinity would spoil every sum that it is in.
_Count = Annotated[int, Meta(ge=0, lt=10**15)]
_Dollars = Annotated[float, Meta(ge=0, lt=10**15)]

Key = tuple[str, str, int]
"""Model, case and repeat. Of a run's rows with the same key, the last stands."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Row:
    v: int = VERSION
    run: str
    attempt: str = ""
    time: Annotated[str, Meta(extra_json_schema={"format": "date-time"})] = ""
    model: str
    case: str
    repeat: int = 1
    kind: Annotated[str, Meta(extra_json_schema={"enum": ["coding", "contract"]})] = "coding"
    family: str | None = None
    slice: Annotated[str, Meta(extra_json_schema={"enum": ["frozen", "rotating"]})] | None = None
    case_hash: str | None = None

    passed: bool | None = None
    failure_mode: FailureMode | None = None
    reason: str | None = None
    error: str | None = None
    diff_size: _Count | None = None
    repairs: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    log_tail: str = ""
    model_ms: _Count | None = None
    verify_ms: _Count | None = None

    failed_tests: tuple[str, ...] = ()
    """Less those that the solution does not pass either. This list and the next two are cut at limits.NAMED_TESTS."""
    broken_tests: tuple[str, ...] = ()
    """The failed tests that the untouched starter passes."""
    skipped_tests: tuple[str, ...] = ()
    """Tests that had to run, and were skipped or are gone."""
    bug_fixed: bool | None = None
    """Whether every test that shows the bug now passes. None where that is not known."""
    repeated_mistake: bool | None = None
    """On an original task: whether it passes the culprit's tests and fails the fix's. None on any other case."""
    peek: str | None = None
    """In a pass: an added line that reads the tests or looks for the test runner."""

    finish_reason: str | None = None
    served_model: str | None = None
    retries: _Count = 0
    retry_ms: _Count = 0
    tokens_in: _Count | None = None
    tokens_out: _Count | None = None
    tokens_cached: _Count | None = None
    cost: _Dollars | None = None
    abandoned_cost: _Dollars | None = None
    """The part of `cost` that went on calls that gave no verdict, as when a resume could not use them."""
    cache_saving: float | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sandbox: str | None = None
    image: str | None = None
    rescored_from: str | None = None
    reused_from: str | None = None
    """`RUN/REPEAT` of the stored try that `scar decide` took in place of a call."""
    planned: _Count | None = None
    """How many attempts the run has for this model. With fewer rows than that, it is incomplete."""
    extra: bool = False
    """A repeat that `scar decide` made because the case looked worse. Being chosen so, it is in no rate."""
    decide: Mapping[str, Any] = field(default_factory=dict)
    """In a run of `scar decide`: what it set out to decide, and by which rule."""
    watch: Annotated[str, Meta(extra_json_schema={"enum": ["night", "accepted"]})] | None = None
    """In a round of `scar watch`. From an `accepted` one on, earlier nights no longer count."""
    input_hash: str | None = None
    schema_hash: str | None = None
    judging_hash: str | None = None
    side_hash: str | None = None
    """Of the model's id, its settings and its agent."""

    agent: str | None = None
    steps: _Count | None = None
    """The agent's model calls. Tokens, cost and `model_ms` are sums over them."""
    agent_ms: _Count | None = None
    agent_limit: str | None = None
    """The limit that stopped the agent, even if its patch passed."""
    last_words: str | None = None
    trajectory: str | None = None
    """The file of the agent's steps, relative to the folder of the run that made them."""
    left_out: tuple[str, ...] = ()
    """Those of `dropped` that no diff could hold, and that `reply` therefore lacks."""
    agent_files: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By path, each of the agent's `files`: its `hash`, and whether it was `loaded` into a request to the model."""
    request_hash: str | None = None
    """Of the agent's first request, and of where it went."""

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
    def tries(self) -> tuple["Row", ...]:
        """This try, and the further ones after feedback."""
        return self, *self.feedback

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
        """What the attempt cost, with its further tries and its abandoned ones."""
        return sum(row.cost or 0 for row in self.tries)

    @property
    def own_cost(self) -> float | None:
        """The cost of the try that was judged, without the abandoned ones."""
        return round(self.cost - self.abandoned_cost, 10) if self.cost and self.abandoned_cost else self.cost

    def having_paid(self, paid: float) -> "Row":
        """The row with whatever of `paid` it does not yet count added, as abandoned cost."""
        if (more := round(paid - self.paid, 9)) <= 0:
            return self
        cost, abandoned = (round((each or 0) + more, 10) for each in (self.cost, self.abandoned_cost))
        return replace(self, cost=cost, abandoned_cost=abandoned)

    def origin(self, asked_in: str) -> str:
        """An id that all copies and judgings of one reply to a case share. `asked_in` is the first run in its line."""
        return self.reused_from or f"{asked_in}/{self.repeat}"

    def was_judged_by(self, case_hash: str | None, judging_hash: str | None) -> bool:
        """Whether it is of this version of its case. Where a `judging_hash` is missing, the case's hash must do."""
        return self.case_hash == case_hash and len({self.judging_hash, judging_hash} - {None}) <= 1

    def stored_replies(self) -> tuple[Reply, ...]:
        """The replies of this attempt's tries, as the model gave them."""
        names = [name for name in _REPLY_FIELDS if name != "cost"]
        return tuple(
            Reply(row.reply, fault=row.reply_fault, cost=row.own_cost, **{name: getattr(row, name) for name in names})
            for row in self.tries
            if row.reply is not None
        )

    def with_reply(self, reply: Reply) -> "Row":
        given = {name: getattr(reply, name) for name in _REPLY_FIELDS}
        return replace(self, reply=reply.text, reply_fault=reply.fault, **given)

    def slim(self) -> "Row":
        """The row without its long texts, for counting many rows in little memory."""
        return replace(self, reply=None, patch=None, log_tail="", feedback=tuple(row.slim() for row in self.feedback))

    def to_json(self) -> dict[str, Any]:
        data = {name: getattr(self, name) for name in _FIELDS}
        data["settings"] = dict(self.settings)
        data["decide"] = dict(self.decide)
        data["agent_files"] = dict(self.agent_files)
        data["feedback"] = [row.to_json() for row in self.feedback]
        return data

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Row":
        """Reads a row, skipping unknown fields. Raises ValueError, naming the field, for a row that makes no sense."""
        try:
            return _checked(msgspec.convert(_tidied(data), cls))
        except msgspec.ValidationError as error:
            name = re.findall(r"`(?:\$\.)?(\w+)[^`]*`", str(error))[-1]
            if data.get(name) is None:
                raise ValueError(f'it has no "{name}"') from None
            raise ValueError(f'"{name}" cannot be {data[name]!r:.40}') from None

    @classmethod
    def from_line(cls, line: str) -> "Row":
        """Reads a line as scar writes it. Raises ValueError for any other, which `from_json` may still read."""
        return _checked(_DECODER.decode(line))


def _tidied(data: Mapping[str, Any]) -> dict[str, Any]:
    """Undoes what tools such as pandas do to rows: a null for each absent field, and 2.0 for 2."""
    tidy = {name: value for name, value in data.items() if value is not None}
    for name, value in tidy.items():
        if isinstance(value, float) and (value.is_integer() or (name.endswith("_ms") and math.isfinite(value))):
            tidy[name] = round(value)
    if isinstance(tidy.get("feedback"), list):
        tidy["feedback"] = [_tidied(row) for row in tidy["feedback"] if isinstance(row, dict)]
    return tidy


def _checked(row: Row) -> Row:
    if row.v > VERSION:
        raise ValueError(f"it has format version {row.v}, which needs a newer scar")
    if row.passed is None and row.error is None:
        raise ValueError('it has neither "passed" nor "error"')
    return row


_DECODER = msgspec.json.Decoder(Row)
_FIELDS = tuple(entry.name for entry in fields(Row))
_REPLY_FIELDS = tuple(entry.name for entry in fields(Reply) if entry.name in _FIELDS)


def now() -> str:
    return datetime.datetime.now(datetime.UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_run_id() -> str:
    """A new id for a run. It sorts by time, to the millisecond, and is safe as a file's name."""
    moment = datetime.datetime.now(datetime.UTC)
    return f"{moment:%Y%m%d-%H%M%S}-{moment.microsecond // 1000:03}{secrets.token_hex(3)[:5]}"


def new_attempt_id() -> str:
    return secrets.token_hex(6)
