"""A review under way: the queue, what has been done to it, and what to tell the reader. Both views drive this."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError, ScarError
from runner.hints import hint
from runner.reports.views.steps import shown_steps
from runner.results.labels import Finding, Label
from runner.results.row import Row
from runner.review.keeping import FOLDERS, known_as, why_not_keepable
from runner.review.labeller import Labeller, Step
from runner.review.queue import QueueItem
from runner.review.views.item_details import ItemDetails, details_of
from runner.text import counted, one_line, shown

MEANINGS = {
    Finding.MODEL_WRONG: "the answer is wrong, and the verifier should fail it",
    Finding.VERIFIER_TOO_STRICT: "the answer is right, and the verifier should have passed it",
    Finding.CASE_UNCLEAR: "the prompt does not say enough to tell",
}
"""In the order of their keys: 1, 2 and 3."""
_MEANINGS_FOR_A_PASS = {
    Finding.MODEL_WRONG: MEANINGS[Finding.MODEL_WRONG],
    Finding.MODEL_RIGHT: "the answer is right, and deserved to pass",
    Finding.CASE_UNCLEAR: MEANINGS[Finding.CASE_UNCLEAR],
}


def meanings_for(row: Row | None) -> dict[Finding, str]:
    """The findings on offer for a row, with their meanings, in the keys' order. Key 2 always says that it is right."""
    return _MEANINGS_FOR_A_PASS if row and row.passed else MEANINGS


@dataclass(frozen=True)
class ActionResult:
    """What came of pressing one key."""

    message: str = ""
    item: QueueItem | None = None
    """The item that it was about."""
    failed: bool = False
    offer: str | None = None
    """The folder that one more key would keep the item's patch in."""


class ReviewSession:
    def __init__(
        self,
        items: Sequence[QueueItem],
        labeller: Labeller,
        run_names: Mapping[str, str],
        step_folders: Sequence[Path] = (),
    ) -> None:
        self._step_folders = step_folders
        self.items = tuple(items)
        self.author = labeller.author
        self._run_names = run_names
        self._labeller = labeller
        self._places = {item.key: at for at, item in enumerate(items)}
        self._touched: dict[tuple[str, str], QueueItem] = {}
        self._drafts: dict[tuple[str, str], str] = {}

    def details(self, item: QueueItem) -> ItemDetails:
        row = item.row
        case, labels = self._labeller.case_of(row), self._labeller.labels_on(row)
        return details_of(item, case, labels, self._run_names[row.run], shown_steps(row, self._step_folders))

    def place_of(self, item: QueueItem) -> int | None:
        """The item's place in the queue. None for an attempt that was reached through the grid, and is not in it."""
        return self._places.get(item.key)

    @property
    def given(self) -> dict[tuple[str, str], Label]:
        """The labels given in this session, by their items' keys."""
        return {(step.label.case, step.label.subject): step.label for step in self._labeller.steps}

    @property
    def left(self) -> list[QueueItem]:
        given = self.given
        return [item for item in self.items if item.key not in given]

    @property
    def can_undo(self) -> bool:
        return bool(self._labeller.steps)

    def next_after(self, item: QueueItem) -> QueueItem | None:
        """The next one that is still to be labelled. None is the end of the queue."""
        return next((one for one in self.left if self._places[one.key] > self._places[item.key]), None)

    def own_label(self, item: QueueItem) -> Label | None:
        return self._labeller.own_label(item.row)

    def note_on(self, item: QueueItem) -> str:
        own = self.own_label(item)
        return self._drafts.get(item.key, own.note if own else "")

    def offer_for(self, item: QueueItem) -> str | None:
        if (own := self.own_label(item)) is None:
            return None
        case = self._labeller.case_of(item.row)
        return None if why_not_keepable(item.row, case) or known_as(item.row, case) else FOLDERS.get(own.label)

    def label(self, item: QueueItem, finding: Finding, note: str | None = None) -> ActionResult:
        def act() -> str:
            if note is not None:
                self._drafts[item.key] = note
            step = self._labeller.label(item.row, finding, self.note_on(item))
            self._drafts.pop(item.key, None)
            back = f" Took back {_in_case(step.taken_back)}." if step.taken_back else ""
            return f"Labelled {one_line(item.row.case, 60)} {finding}.{back}"

        return self._tried(item, act)

    def note(self, item: QueueItem, text: str) -> ActionResult:
        """Saves a note with the item's label, or holds it until there is one."""

        def act() -> str:
            self._drafts[item.key] = text.strip()
            if (own := self.own_label(item)) is None:
                return "The note will be saved with the label." if text.strip() else ""
            self._labeller.label(item.row, own.label, text)
            del self._drafts[item.key]
            return "Saved the note."

        return self._tried(item, act)

    def keep(self, item: QueueItem) -> ActionResult:
        def act() -> str:
            if (own := self.own_label(item)) is None:
                raise InputError("label it first: 1 and then K keeps a wrong patch, 2 and then K a right one")
            step = self._labeller.label(item.row, own.label, keep=True)
            assert step.kept is not None
            where = f"{one_line(item.row.case, 60)}/{_in_case(step.kept)}"
            return f"Kept as {where}." if step.kept in step.written else f"It is there already, as {where}."

        return self._tried(item, act)

    def undo(self) -> ActionResult:
        try:
            step, edited = self._labeller.undo()
        except ScarError as error:
            return ActionResult(_sentence(error), failed=True)
        item = self._touched[step.label.case, step.label.subject]
        own = self.own_label(item)
        if own is None and step.label.note:
            self._drafts[item.key] = step.label.note
        if edited:
            return ActionResult(f"Undone, but {one_line(shown(edited[0]))} stays, since it was edited.", item)
        if step.kept in step.written:
            return ActionResult("Undone: the patch is no longer kept.", item, offer=self.offer_for(item))
        return ActionResult(f"Undone: this item is {own.label if own else 'unlabelled'}.", item)

    def summary(self) -> list[str]:
        """What was done, and what to do next."""
        findings = Counter(label.label for label in self.given.values())
        counts = ", ".join(f"{findings[finding]} {finding}" for finding in Finding if findings[finding])
        lines = [f"Labelled {findings.total()}{f' ({counts})' if counts else ''}; {len(self.left)} left."]
        kept = [step for step in self._labeller.steps if _wrote_a_patch_that_stays(step)]
        if paths := list(dict.fromkeys(step.kept for step in kept if step.kept)):
            lines.append(f"Kept {counted(len(paths), 'patch', 'patches')}:")
            lines += [f"  {one_line(shown(path))}" for path in paths]
            lines.append(advice(kept, self._run_names))
        lines += filter(None, [advice_on_wrong_passes(self._labeller.steps)])
        unsaved = [(case, note) for (case, _), note in self._drafts.items() if note]
        return lines + [f"Not saved, for want of a label: {one_line(case)}: {one_line(note)}" for case, note in unsaved]

    def _tried(self, item: QueueItem, act: Callable[[], str]) -> ActionResult:
        self._touched[item.key] = item
        try:
            return ActionResult(act(), item, offer=self.offer_for(item))
        except ScarError as error:
            return ActionResult(_sentence(error), item, failed=True)


def advice(kept: Sequence[Step], run_names: Mapping[str, str]) -> str:
    """What follows from keeping these patches. Only one that the verifier misjudged calls for a fix."""
    misjudged = [step for step in kept if bool(step.row.passed) != (step.label.label is not Finding.MODEL_WRONG)]
    if not misjudged:
        return f"From now on `scar check` holds the verifier to {'them' if kept[1:] else 'it'}."
    runs = dict.fromkeys(run_names[step.row.run] for step in misjudged)
    rescore = ", ".join(f"`{hint('rescore', run)}`" for run in runs)
    return f"`scar check` fails until the verifier is fixed; then rescore each run that it misjudged, as in {rescore}."


def advice_on_wrong_passes(steps: Sequence[Step]) -> str | None:
    wrong = (step.row for step in steps if step.row.passed and step.label.label is Finding.MODEL_WRONG)
    cases = sorted({row.case for row in wrong if row.patch})
    command = hint("tighten", *cases, options=("--with", "MODEL"))
    return f"To have a model write a test that stops what passed: {command}" if cases else None


def _wrote_a_patch_that_stays(step: Step) -> bool:
    return step.kept is not None and step.kept in step.written and step.kept.exists()


def _in_case(path: Path) -> str:
    return one_line(f"{path.parent.name}/{path.name}" if path.parent.name in FOLDERS.values() else path.name)


def _sentence(error: ScarError) -> str:
    text = one_line(str(error), 500)
    return (text.capitalize()[0] + text[1:] if text.split()[0].isalpha() else text) + "."
