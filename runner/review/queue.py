"""The review queue: which answers a person should read, and in what order."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from runner.cases.case import Case, CodingCase
from runner.failures import FailureMode
from runner.globs import name_matches
from runner.results.claims import false_claim
from runner.results.labels import Labels, disagree, subject_of
from runner.results.read import Run
from runner.results.row import Key, Row
from runner.results.sources import replayed_models
from runner.review.likeness import likeness
from runner.verify.peeking import peek_in

_NO_BASELINE = "reference"
"""It passes every case, so beside it every failure would be a regression."""


@dataclass(frozen=True)
class QueueFilter:
    """Which attempts to queue. Models, cases and families are names or globs. None given means any."""

    modes: tuple[FailureMode | None, ...] = (FailureMode.WRONG_OUTPUT,)
    """None stands for the failures of older scripts, which recorded no mode."""
    models: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    retired: bool = False
    """A retired case that `cases` names in full is taken without this."""
    any_that_mislead: bool = False
    """Also a failure in any other mode, if it repeated a mistake or its agent claimed success."""
    passes: bool = False
    """Passing patches, in place of failures."""

    def takes_verdict(self, row: Row) -> bool:
        if self.passes:
            return bool(row.passed and row.patch) and row.model != _NO_BASELINE
        if self.any_that_mislead and (row.repeated_mistake or false_claim(row)):
            return True
        return row.passed is False and row.failure_mode in self.modes

    def takes(self, row: Row, case: Case | None) -> bool:
        if not (self.takes_verdict(row) and matches(row.model, self.models) and matches(row.case, self.cases)):
            return False
        families = (row.family, case.family if case else None)
        if not any(matches(family or "", self.families) for family in families):
            return False
        is_retired = case is not None and case.retired
        return not is_retired or self.retired or row.case in self.cases


@dataclass(frozen=True)
class Regression:
    model: str
    baseline: str
    """The model that passed before: the same one, unless this was its first attempt at the case."""
    run: str
    """Where the baseline passed."""


@dataclass(frozen=True)
class QueueItem:
    """One patch for one case, however many attempts gave it."""

    row: Row
    """The attempt to show."""
    subject: str
    votes: tuple[Row, ...]
    """Every attempt that gave this patch, oldest first. Rescoring adds none, nor do extra repeats."""
    regression: Regression | None = None
    flaky: bool = False
    """This very patch has both passed and failed, with the case unchanged."""
    original_models: frozenset[str] = frozenset()
    """The models of `votes`, with a replay of one of our own runs counted as the model that it copies."""
    likeness: float | None = None
    """In a queue of passes: how much it resembles the nearest patch that is known to be right."""
    peek: str | None = None
    """In a queue of passes: an added line that reads the tests or looks for their runner."""
    source: str | None = None
    """The case's. For an original task, it is the commit that fixed the mistake."""

    @property
    def claim(self) -> str | None:
        return false_claim(self.row)

    @property
    def key(self) -> tuple[str, str]:
        return self.row.case, self.subject

    @property
    def models(self) -> list[str]:
        return sorted({row.model for row in self.votes})

    @property
    def agreement(self) -> int:
        """How many models gave it. Rows that hold only a log show no agreement, however alike the logs."""
        return len(self.original_models) if _has_answer(self.row) else 1


class AttemptHistory:
    """All that is known of past attempts, with each rescored copy tied to the attempt that it judges again."""

    def __init__(self, runs: Sequence[Run], cases: Mapping[str, Case]) -> None:
        """`runs` are oldest first."""
        self._cases = cases
        self._sources = {row.run: row.rescored_from for run in runs for row in run.rows if row.rescored_from}
        self._replayed = replayed_models(runs)
        self._order: dict[str, int] = {}
        self._copies: dict[tuple[str, Key], list[Row]] = {}
        self._same_patch: dict[tuple[str, str], list[Row]] = {}
        self._latest_pass: dict[tuple[str, str], Row] = {}
        """By case and subject, under the case as it is today."""
        self._attempts: dict[tuple[str, str | None, str | None], dict[int, list[Row]]] = {}
        """By case, its hash and model (None for all of them), and then by the run's place in time."""
        for run in runs:
            place = self._order.setdefault(self._origin(run.id), len(self._order))
            for row in run.rows:
                if row.passed is not None:
                    self._add(row, place)

    def queue(self, rows: Iterable[Row], wanted: QueueFilter) -> list[QueueItem]:
        """The items among `rows`: repeated mistakes, regressions, false claims, then by how many models agree.

        Of passes, those that look at the tests come first, and then the least like a right patch.
        """
        still_stands = self._still_passes if wanted.passes else self._still_fails
        same_patch: dict[tuple[str, str], list[Row]] = {}
        for row in rows:
            if wanted.takes(row, self._cases.get(row.case)) and still_stands(row, wanted):
                same_patch.setdefault((row.case, subject_of(row)), []).append(row)
        items = sorted((self.item_of(self._to_show(same)) for same in same_patch.values()), key=_rank)
        return self._unfamiliar(items) if wanted.passes else items

    def item_of(self, row: Row) -> QueueItem:
        subject = subject_of(row)
        same = self._same_patch.get((row.case, subject), [row])
        # With only a log to go by, a pass and a failure are not the same answer, however alike the logs.
        alike = (one for one in same if _has_answer(row) or one.passed == row.passed)
        votes = {self._vote(one): one for one in alike if not one.extra} or {self._vote(row): row}
        models = frozenset(self._replayed.get((one.run, one.model), one.model) for one in votes.values())
        regression = None if row.passed else self._regression_among(same)
        source = self._cases[row.case].source if row.case in self._cases else None
        return QueueItem(row, subject, tuple(votes.values()), regression, _is_flaky(row, same), models, source=source)

    def _regression_among(self, rows: Sequence[Row]) -> Regression | None:
        """The latest regression among the rows, preferring one in which a model fails what it passed itself."""
        failures = [row for row in rows if row.passed is False and self._shows_change(row)]
        regressions = [found for row in reversed(failures) if (found := self._regression(row))]
        return max(regressions, key=lambda found: found.model == found.baseline, default=None)

    def _add(self, row: Row, place: int) -> None:
        self._copies.setdefault(self._vote(row), []).append(row)
        self._same_patch.setdefault((row.case, subject_of(row)), []).append(row)
        if row.model != _NO_BASELINE and self._shows_change(row):
            for model in (row.model, None):
                self._attempts.setdefault((row.case, row.case_hash, model), {}).setdefault(place, []).append(row)
        for one in row.tries:
            if one.passed and _has_answer(one) and self._is_current(one):
                self._latest_pass[one.case, subject_of(one)] = one

    def _still_fails(self, row: Row, wanted: QueueFilter) -> bool:
        if not wanted.takes_verdict(self._standing(self._copies.get(self._vote(row), [row]))):
            return False
        passed = self._latest_pass.get((row.case, subject_of(row)))
        if passed is None:
            return True
        # A failure of today's verifier beside a pass, or after it, shows one that cannot make up its mind.
        return self._is_current(row) and (passed.run == row.run or passed.time < row.time)

    def _still_passes(self, row: Row, wanted: QueueFilter) -> bool:
        """Whether a pass is still wanted: it is, unless the verifier has changed since and now fails this patch."""
        if self._is_current(row):
            return True
        return wanted.takes_verdict(self._standing(self._same_patch.get((row.case, subject_of(row)), [row])))

    def _unfamiliar(self, items: Iterable[QueueItem]) -> list[QueueItem]:
        found = []
        for item in items:
            case = self._cases.get(item.row.case)
            if isinstance(case, CodingCase) and (share := likeness(item.row, case)) is not None:
                found.append(replace(item, likeness=share, peek=peek_in(item.row.patch or "", case)))
        return sorted(found, key=lambda item: (not item.peek, item.likeness or 0))

    def _to_show(self, rows: Sequence[Row]) -> Row:
        return self._standing([row for row in rows if false_claim(row)] or rows)

    def _regression(self, row: Row) -> Regression | None:
        """Whether, under the same verifier, every attempt passed in the last run before this one to try the case."""
        place = self._order.get(self._origin(row.run), len(self._order))
        for model in (row.model, None):
            by_run = self._attempts.get((row.case, row.case_hash, model), {})
            if before := by_run.get(max((at for at in by_run if at < place), default=-1)):
                found = Regression(row.model, before[-1].model, self._origin(before[-1].run))
                return found if all(one.passed for one in before) else None
        return None

    def _standing(self, rows: Sequence[Row]) -> Row:
        """The latest verdict of today's verifier, or failing that of any."""
        return max(reversed(rows), key=lambda row: (self._is_current(row), row.time))

    def _is_current(self, row: Row) -> bool:
        return row.case in self._cases and row.case_hash == self._cases[row.case].hash

    def _shows_change(self, row: Row) -> bool:
        """Whether the row can show a regression. A replayed reply is old; an extra repeat was chosen as a suspect's."""
        return not row.extra and (row.run, row.model) not in self._replayed

    def _vote(self, row: Row) -> tuple[str, Key]:
        return self._origin(row.run), row.key

    def _origin(self, run: str) -> str:
        """The run that asked the model."""
        seen = set()
        while run in self._sources and run not in seen:
            seen.add(run)
            run = self._sources[run]
        return run


def by_labels(items: Iterable[QueueItem], labels: Labels) -> tuple[list[QueueItem], list[QueueItem]]:
    """The unlabelled items, and the labelled ones, of which those whose labels disagree come first."""
    unlabelled, disputed, agreed = [], [], []
    for item in items:
        given = labels.on(item.row)
        if not given:
            unlabelled.append(item)
        elif disagree(given):
            disputed.append(item)
        else:
            agreed.append(item)
    return unlabelled, disputed + agreed


def handle_of(row: Row) -> str:
    """A name for an attempt that is unique and stays the same, whatever its row says."""
    return hashlib.sha256(ascii((row.run, *row.key)).encode()).hexdigest()[:12]


def matches(name: str, globs: Sequence[str]) -> bool:
    return not globs or name_matches(name, globs)


def _rank(item: QueueItem) -> tuple[object, ...]:
    regression = item.regression
    own = regression is not None and regression.model == regression.baseline
    urgency = not item.row.repeated_mistake, not own, regression is None, not item.claim, -item.agreement
    return *urgency, item.row.case, -len(item.votes), item.subject


def _is_flaky(row: Row, same_patch: Sequence[Row]) -> bool:
    if not _has_answer(row) or row.case_hash is None:
        return False
    judged_alike = [one for one in same_patch if _terms(one) == _terms(row)]
    return len({one.passed for one in judged_alike}) > 1


def _has_answer(row: Row) -> bool:
    return bool(row.patch or row.reply)


def _terms(row: Row) -> tuple[object, ...]:
    return row.case_hash, row.judging_hash, row.settings.get("timeout"), row.settings.get("strict")
