"""Saves labels, keeps their patches, and takes both back."""

import datetime
import getpass
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from runner import files
from runner.cases.case import Case, CodingCase
from runner.cases.coding import load_coding_case
from runner.errors import InputError, StorageError
from runner.results.labels import Finding, Label, read_labels, save_label, subject_of
from runner.results.row import Row, now
from runner.review.keeping import slot_for
from runner.text import bytes_of, lossy_text, shown
from runner.workspace import Workspace


@dataclass(frozen=True)
class Step:
    """What one labelling did."""

    row: Row
    label: Label
    kept: Path | None = None
    """Where the patch now is, if it was asked to be kept. If this is not in `written`, it was there before."""
    taken_back: Path | None = None
    """The patch that the author's earlier, different label had kept."""
    written: dict[Path, bytes] = field(default_factory=dict)
    removed: dict[Path, bytes] = field(default_factory=dict)


class Labeller:
    """One author's labelling. Each step reads the files afresh, since a `git pull` or an editor may have been by."""

    def __init__(self, workspace: Workspace, cases: Mapping[str, Case], author: str) -> None:
        self.author = author
        self._workspace = workspace
        self._cases = cases
        self._steps: list[Step] = []

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps that can be undone, oldest first."""
        return tuple(self._steps)

    def case_of(self, row: Row) -> Case | None:
        case = self._cases.get(row.case)
        try:
            return load_coding_case(case.path, self._workspace) if isinstance(case, CodingCase) else case
        except InputError:
            return None

    def labels_on(self, row: Row) -> list[Label]:
        # Damaged files were reported when the command began.
        return read_labels(self._workspace, lambda _: None, row.case).on(row)

    def own_label(self, row: Row) -> Label | None:
        return next((label for label in self.labels_on(row) if label.author == self.author), None)

    def label(self, row: Row, finding: Finding, note: str | None = None, *, keep: bool = False) -> Step:
        """Labels the row, all or nothing. Without a `note`, the author's earlier one stays if the finding does."""
        if why := why_not(row, finding):
            raise InputError(f"{row.attempt}: {why}")
        previous, case = self.own_label(row), self.case_of(row)
        label = Label(
            case=row.case,
            subject=subject_of(row),
            label=finding,
            author=self.author,
            time=_after(previous),
            case_hash=row.case_hash,
        )
        leaving = None
        if previous and previous.label is finding:
            label = replace(label, note=previous.note, kept=previous.kept)
        elif previous:
            leaving = self._own_patch(row, previous, case)
        if note is not None:
            label = replace(label, note=note.strip())
        step = Step(row, label, taken_back=case.path / leaving if case and leaving else None)
        if keep:
            slot = slot_for(row, finding, case, leaving)
            assert case is not None
            step = replace(step, kept=case.path / slot.name)
            if not slot.filled:
                return self._carry_out(replace(step, label=replace(label, kept=slot.name)), write_patch=True)
        if previous and previous == replace(label, time=previous.time):
            self._steps.append(replace(step, label=previous))  # It writes nothing, but undo must not skip over it.
            return self._steps[-1]
        return self._carry_out(step)

    def undo(self) -> tuple[Step, list[Path]]:
        """Takes back the last step. Gives it, and the files that stay because someone has edited them since."""
        if not self._steps:
            raise InputError("there is nothing to undo")
        edited = _revert(self._steps[-1])
        return self._steps.pop(), edited

    def _carry_out(self, step: Step, *, write_patch: bool = False) -> Step:
        """Writes and removes the step's files, in an order by which a kill leaves no patch without its label."""

        def remove(old: Path | None) -> None:
            if old and (content := _content(old)) is not None:
                _remove(old)
                step.removed[old] = content

        try:
            remove(step.taken_back)
            path = save_label(self._workspace, step.label)
            step.written[path] = _content(path) or b""
            if write_patch and step.kept:
                _create(step.kept, data := bytes_of(step.row.patch or ""))
                step.written[step.kept] = data
            for old in self._superseded(step.label):
                remove(old)
        except BaseException:
            with suppress(StorageError):
                _revert(step)
            raise
        self._steps.append(step)
        return step

    def _superseded(self, label: Label) -> list[Path]:
        """The label files of earlier steps on this patch. A label, its note and its patch should leave only one."""
        steps = (step for step in self._steps if (step.label.case, step.label.subject) == (label.case, label.subject))
        return [path for step in steps for path in step.written if path != step.kept]

    def _own_patch(self, row: Row, previous: Label, case: Case | None) -> str | None:
        """The file that `previous` wrote, if it is still as written and nobody else's label has kept it too."""
        if not isinstance(case, CodingCase) or not row.patch or not previous.kept:
            return None
        known = previous.kept in {**case.known_bad, **case.known_good}
        shared = any(other.kept == previous.kept and other.author != self.author for other in self.labels_on(row))
        untouched = known and _content(case.path / previous.kept) == bytes_of(row.patch)
        return previous.kept if untouched and not shared else None


def why_not(row: Row, finding: Finding) -> str | None:
    """Why the finding cannot be put on this row, if so. A pass can be `model-wrong`: that catches a lax verifier."""
    if row.passed is None:
        return "it is an error and has no verdict to label; `scar run --resume` tries it again"
    if row.passed and finding is Finding.VERIFIER_TOO_STRICT:
        return "it passed, so the verifier was not too strict with it"
    if not row.passed and finding is Finding.MODEL_RIGHT:
        return "it failed, so if its answer is right, the label is verifier-too-strict"
    return None


def author_of(given: str | None, workspace: Workspace) -> str:
    if given and given.strip():
        return given.strip()
    with suppress(OSError, subprocess.SubprocessError):
        asked = ["git", "config", "user.name"]
        answer = subprocess.run(asked, cwd=workspace.root, stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
        if name := lossy_text(answer.stdout).strip():
            return name
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # A container's user need have no name.
        return "unknown"


def _after(previous: Label | None) -> str:
    """The time for a new label: now, or just after `previous` if a clock that was ahead stamped that."""
    time = now()
    if previous and previous.time >= time:
        with suppress(ValueError, OverflowError):
            moment = datetime.datetime.fromisoformat(previous.time) + datetime.timedelta(seconds=1)
            return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return time


def _revert(step: Step) -> list[Path]:
    """Undoes a step, backwards, so that no patch is without its label. Returns the edited files, which stay."""

    def restore(path: Path) -> None:
        if not path.exists():
            _create(path, step.removed[path])

    for path in reversed(step.removed):
        if path != step.taken_back:
            restore(path)
    edited = [path for path, data in step.written.items() if _content(path) not in (data, None)]
    for path in reversed(step.written):
        if path not in edited:
            _remove(path)
    if step.taken_back in step.removed:
        restore(step.taken_back)
    return edited


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _create(path: Path, data: bytes) -> None:
    with files.writing(path):
        path.parent.mkdir(exist_ok=True)  # But not its parents: the case may have been retired since.
        files.create(path, data)


def _remove(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise StorageError(f"{shown(path)}: cannot remove it: {error.strerror}") from None
    with suppress(OSError):
        path.parent.rmdir()
