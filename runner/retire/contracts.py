"""Moves a fixture, or a ledger's record: it is added there and then removed here, which is safe to repeat.

The retired copy remembers its text, so that it returns byte for byte.
"""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from runner import files
from runner.cases.contract import CORPUS, LEDGER, RawContract, records_in
from runner.cases.hashing import hash_of
from runner.errors import InputError
from runner.jsonl import EditableLines
from runner.retire.ledger_order import KEY, index_for, place_of
from runner.retire.locations import (
    Location,
    Move,
    changed,
    home_in,
    ledger_at,
    relative,
    require_free,
    require_writable,
)
from runner.settings_file import SettingsTable
from runner.text import ENCODINGS, bytes_of, decode, read_bytes, text_of
from runner.workspace import Workspace


def retiring_fixture(case: Location, facts: Mapping[str, Any], workspace: Workspace) -> Move:
    corpus = workspace.root / CORPUS
    below = case.path.relative_to(corpus) if case.path.is_relative_to(corpus) else case.path.name
    target, text = workspace.retired / CORPUS / below, text_of(read_bytes(case.path))
    marked = _marked(_fixture(case.path), text, facts, target, workspace)
    is_there = target.is_file() and _original(_fixture(target)) == text
    data = f"{_as_json(marked, indent=2)}\n".encode()
    return _moving_file(str(marked["id"]), case.path, target, None if is_there else data, workspace)


def restoring_fixture(case: Location, workspace: Workspace) -> Move:
    record, below = _fixture(case.path), case.path.relative_to(workspace.retired)
    usual = workspace.root / below if below.parts[0] == CORPUS else workspace.root / CORPUS / case.path.name
    target, text = _home(record, usual, workspace), _original(record)
    data = read_bytes(case.path) if text is None else bytes_of(text)
    is_there = target.is_file() and read_bytes(target) == data
    return _moving_file(case.name, case.path, target, None if is_there else data, workspace)


def _fixture(path: Path) -> RawContract:
    if path.is_symlink():
        raise InputError(f"{path}: this is a link to {os.readlink(path)}; remove it, or name that file")
    return next(records_in(path))


def _moving_file(name: str, source: Path, target: Path, data: bytes | None, workspace: Workspace) -> Move:
    """The move of a file from `source` to `target`. `data` is None if the target already holds it."""
    relative(source, workspace)
    relative(target, workspace)
    require_writable(source)
    if data is not None:
        require_free(target)

    def make() -> None:
        if data is not None:
            files.create(target, data, files.mode_of(source))
        source.unlink()
        files.sync(source.parent)

    return Move(name, target, make, is_half_made=data is None)


def retiring_line(case: Location, facts: Mapping[str, Any], workspace: Workspace) -> Move:
    here, there = _lines(case.path, workspace), _lines(workspace.retired / LEDGER, workspace)
    record, index = _found_again(case)
    text, target = here.texts[index], workspace.retired / LEDGER
    facts = {**facts, **place_of(index + 1, case.path, facts["from"], workspace)}
    if here.ends[index] != "\n":
        facts["line_end"] = here.ends[index]
    if here.saved.encoding != "utf-8":
        facts["encoding"] = here.saved.encoding
    marked = _marked(record, text, facts, target, workspace)
    name = str(marked["id"])
    is_there = bool(there.texts) and any(each.name == name and _original(each) == text for each in records_in(target))
    there.insert(len(there.texts), _as_json(marked), "\n")
    here.remove(index)
    return Move(name, target, lambda: _save(here) if is_there else _save(there, here), is_there)


def restoring_line(case: Location, workspace: Workspace) -> Move:
    record, index = _found_again(case)
    facts, target = _facts(record), _home(record, workspace.root / LEDGER, workspace)
    here, there = _lines(case.path, workspace), _lines(target, workspace, facts.choice("encoding", ENCODINGS))
    text = _original(record) or here.texts[index]
    is_there = text in there.texts
    if "line" in facts.values:
        end = facts.choice("line_end", ("\n", "\r\n", "\r", ""))
        there.insert(
            index_for(facts, target, relative(target, workspace), workspace), text, "\n" if end is None else end
        )
    else:
        there.insert(len(there.texts), text, there.usual_end)
    here.remove(index)
    return Move(case.name, target, lambda: _save(here) if is_there else _save(there, here), is_there)


def _lines(path: Path, workspace: Workspace, encoding_if_empty: str | None = None) -> EditableLines:
    path = ledger_at(path, workspace)
    require_writable(path)
    return EditableLines(path, encoding_if_empty or "utf-8")


def _found_again(case: Location) -> tuple[RawContract, int]:
    """The record and its index, which other moves may have shifted since the case was found."""
    namesakes = [each for each in records_in(case.path) if each.name == case.name and each.line]
    if not namesakes:
        raise changed(case.path)
    record = min(namesakes, key=lambda each: abs((each.line or 0) - (case.line or 0)))
    return record, (record.line or 0) - 1


def _save(*ledgers: EditableLines) -> None:
    for lines in ledgers:
        files.remove_drafts(lines.path.parent)
        if not files.edit(lines.path, lines.original, lines.to_bytes()):
            raise changed(lines.path)


def _facts(record: RawContract) -> SettingsTable:
    """What is under the key. Someone who retired it by hand may have written anything there, or nothing."""
    facts = record.fields.get(KEY)
    return SettingsTable(facts if isinstance(facts, dict) else {}, record.where, f"{KEY}.")


def _home(record: RawContract, usual: Path, workspace: Workspace) -> Path:
    home = home_in(_facts(record), workspace) or usual
    if home.suffix.lower() != usual.suffix.lower():
        _facts(record).refuse("from", f"the path of a {usual.suffix.lower()} file")
    return home


def _marked(
    record: RawContract, text: str, facts: Mapping[str, Any], target: Path, workspace: Workspace
) -> dict[str, Any]:
    """The retired copy. The values that it displaces are kept under `was`, as JSON."""
    if not record.has_id:
        return {"id": f"{record.path.stem}-{hash_of(text, facts.get('line'))[:6]}", KEY: {**facts, "text": text}}
    new: dict[str, Any] = {KEY: {**facts, "text": text}}
    if check := _followed_check(record, target, workspace):
        new["check"] = check
    if was := {key: json.dumps(record.fields[key]) for key in new if key in record.fields}:
        new[KEY]["was"] = was
    return record.fields | new


def _original(record: RawContract) -> str | None:
    """The text to restore: the one that it remembers, unless it was edited since. None if it bears no mark of ours."""
    if KEY not in record.fields:
        return None
    facts, was = _facts(record), _facts(record).table("was").only(KEY, "check")
    fields = {key: value for key, value in record.fields.items() if key != KEY}
    for key in was.values:
        try:
            fields[key] = json.loads(was.text(key) or "")
        except ValueError:
            was.refuse(key, "JSON, as text")
    text = facts.text("text")
    if text is not None and (fields.keys() == {"id"} or _values_in(text) == fields):
        return text
    return _as_json(fields) if record.line else f"{_as_json(fields, indent=2)}\n"


def _values_in(text: str) -> object:
    try:
        return json.loads(decode(bytes_of(text)))
    except ValueError:
        return None


def _as_json(value: Mapping[str, Any], indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent).encode(errors="backslashreplace").decode()


def _followed_check(record: RawContract, target: Path, workspace: Workspace) -> str | None:
    """A new path for its Python check, if from `target` the old one would lead to another file, or to none."""
    name = record.fields.get("check")
    if not isinstance(name, str):
        return None

    def found(beside: Path) -> str | None:
        places = (folder / name for folder in (beside, workspace.root, workspace.root / CORPUS))
        return next((os.path.normpath(place) for place in places if os.path.isfile(place)), None)

    old = found(record.path.parent)
    return os.path.relpath(old, workspace.root) if old and old != found(target.parent) else None
