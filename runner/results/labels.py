"""Labels: a person's word on an answer. Each is a file of its own, so that two people's labels merge in git."""

import datetime
import hashlib
import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote

from runner import files
from runner.errors import InputError
from runner.results.row import VERSION, Row
from runner.text import read_text, retype, shown
from runner.workspace import Workspace


class Finding(StrEnum):
    MODEL_WRONG = "model-wrong"
    VERIFIER_TOO_STRICT = "verifier-too-strict"
    CASE_UNCLEAR = "case-unclear"
    MODEL_RIGHT = "model-right"
    """Of a pass: it was read, and deserved to pass."""


@dataclass(frozen=True, kw_only=True)
class Label:
    case: str
    subject: str
    """Which patch or reply it is about: see `subject_of`."""
    label: Finding
    note: str = ""
    author: str
    time: str
    case_hash: str | None = None
    """The case as it was when it gave the verdict that was labelled."""
    kept: str | None = None
    """The file in the case's folder that this label wrote, such as `known-bad/reviewed-1a2b3c4d.patch`."""


def subject_of(row: Row) -> str:
    """A hash of the row's patch, or failing that its reply. Rows of older scripts have only a log."""
    text = row.patch or (row.reply if row.reply is not None else row.log_tail).strip()
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]


class Labels:
    """A workspace's labels, by what they are about."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self._by_subject: dict[tuple[str, str], list[Label]] = {}
        for label in sorted(labels, key=lambda label: (_instant(label.time), label.time, label.author)):
            self._by_subject.setdefault((label.case, label.subject), []).append(label)
        self._cases = {case for case, _ in self._by_subject}

    def on(self, row: Row) -> list[Label]:
        """Each author's latest label on this row's patch, oldest first."""
        labels = self._by_subject.get((row.case, subject_of(row)), []) if row.case in self._cases else []
        latest = {label.author: label for label in labels}
        return [label for label in labels if latest[label.author] is label]

    def standing(self, row: Row) -> Label | None:
        """The latest label on this row's patch, by any author."""
        return next(reversed(self.on(row)), None)

    def wrong_pass(self, row: Row) -> Label | None:
        """The standing label of an answer that passed and is wrong. A log alone does not tell two answers apart."""
        label = self.standing(row) if row.passed and (row.patch or row.reply) else None
        return label if label and label.label is Finding.MODEL_WRONG else None


def _instant(time: str) -> datetime.datetime:
    """Parses a label's time, which other tools may write in any zone. One that cannot be read counts as the oldest."""
    try:
        instant = datetime.datetime.fromisoformat(time)
    except ValueError:
        instant = datetime.datetime.min
    return instant.replace(tzinfo=instant.tzinfo or datetime.UTC)


def disagree(labels: Iterable[Label]) -> bool:
    return len({label.label for label in labels}) > 1


def read_labels(workspace: Workspace, warn: Callable[[str], None], case: str | None = None) -> Labels:
    """Reads all the labels, or one case's. A damaged file is reported to `warn`, and the rest are read."""
    labels = []
    paths = (workspace.root / "labels").glob("*/*.json") if case is None else _folder(workspace, case).glob("*.json")
    for path in sorted(paths):
        try:
            labels.append(_from_json(_parsed(read_text(path))))
        except (InputError, ValueError, RecursionError) as error:
            warn(f"{shown(path)}: skipped a damaged label: {error}")
    return Labels(labels)


def save_label(workspace: Workspace, label: Label) -> Path:
    """Writes a label's file, whole or not at all. Removing the returned file takes the label back."""
    path = _folder(workspace, label.case) / f"{label.subject}-{secrets.token_hex(4)}.json"
    text = json.dumps({"v": VERSION, **asdict(label)}, indent=2, ensure_ascii=False) + "\n"
    with files.writing(path):
        files.create(path, text.encode(errors="backslashreplace"))
    return path


def _folder(workspace: Workspace, case: str) -> Path:
    return workspace.root / "labels" / (quote(case, safe=" ", errors="backslashreplace").lstrip(".")[:200] or "_")


def _parsed(text: str) -> object:
    if not text.strip("\0 \t\n"):
        raise ValueError("the file is empty; restore it from git, or delete it and label the attempt again")
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        fix = retype(text[error.pos :]) or "correct that line"
        raise ValueError(f"not valid JSON: {error.msg} (line {error.lineno}); {fix}") from None


def _from_json(data: object) -> Label:
    if not isinstance(data, dict):
        raise ValueError("it is not a JSON object")
    known = {entry.name: data[entry.name] for entry in fields(Label) if data.get(entry.name) is not None}
    for name, value in known.items():
        if not isinstance(value, str):
            raise ValueError(f'"{name}" is not text')
    for name in ("case", "subject", "label", "author", "time"):
        if name not in known:
            raise ValueError(f'it has no "{name}"')
    if known["label"] not in tuple(Finding):
        raise ValueError(f'"label" must be one of {", ".join(Finding)}')
    return Label(**{**known, "label": Finding(known["label"])})
