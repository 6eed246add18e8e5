"""Loads contract cases: the records of a ledger, and the fixtures of a corpus."""

import ast
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from runner.cases import settings
from runner.cases.case import ContractCase, Verifier
from runner.cases.hashing import hash_of
from runner.declared import Texts
from runner.errors import InputError, did_you_mean
from runner.jsonl import numbered
from runner.languages.python.syntax import compile_quietly
from runner.settings_file import SettingsTable
from runner.text import read_text, retype, shown
from runner.workspace import Workspace

LEDGER = "failures.jsonl"
CORPUS = "corpus"
TYPE_NAMES = ("str", "int", "float", "bool", "list", "dict", "NoneType")

_ID = re.compile(r"""(?<!\w)id["']?\s*:\s*["']?([^"',}\s]+)""")
_SHARED_KEYS = ("id", "strict", "slice", "source", "date", "family", "layer", "must_not", "observed", "retired")
_RULE_KEYS = ("requires", "types", "values", "expect", "check")


@dataclass(frozen=True)
class RawContract:
    """A contract case as it is written, not yet checked."""

    path: Path
    line: int | None
    fields: dict[str, Any]
    problem: str | None = None
    meant_id: str | None = None
    """What stands for an id in a record that does not parse."""

    @property
    def where(self) -> str:
        return f"{shown(self.path)}:{self.line}" if self.line else shown(self.path)

    @property
    def has_id(self) -> bool:
        return self.name == str(self.fields.get("id"))

    @property
    def name(self) -> str:
        """Its id; for a record that has none, where it stands."""
        name = self.fields.get("id")
        return str(name) if type(name) in (str, int) and str(name).strip() else self.where


def records_in(path: Path) -> Iterator[RawContract]:
    """The records of a ledger (.jsonl) or a fixture. What cannot be read comes as a record with a `problem`."""
    try:
        text = read_text(path)
    except InputError as error:
        yield RawContract(path, None, {}, str(error))
        return
    if path.suffix.lower() != ".jsonl":
        yield _record(path, None, text)
        return
    for number, line in numbered(text.split("\n")):
        yield _record(path, number, line)


def parse_json(text: str, path: Path, line: int | None = None) -> Any:
    """Parses JSON that a user wrote. A key given twice is refused, since one value would be lost in silence."""
    where = f"{shown(path)}:{line}" if line else shown(path)

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found = dict(pairs)
        if len(found) < len(pairs):
            keys = [key for key, _ in pairs]
            raise InputError(f'{where}: the key "{max(keys, key=keys.count)}" is given twice; keep one')
        return found

    try:
        return json.loads(text, object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        rule = "a ledger has one whole object a line, with" if line else "JSON has"
        fix = retype(text[error.pos :]) or f"{rule} no comments and no trailing commas"
        at = f"{shown(path)}:{line or error.lineno}"
        raise InputError(f"{at}: not valid JSON: {error.msg} (column {error.colno}); {fix}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where}: not valid JSON: {error}") from None


def _record(path: Path, line: int | None, text: str) -> RawContract:
    try:
        fields = parse_json(text, path, line)
    except InputError as error:
        named = _ID.search(text)
        return RawContract(path, line, {}, str(error), named[1] if named else None)
    if isinstance(fields, dict):
        return RawContract(path, line, fields)
    record = RawContract(path, line, {})
    return replace(record, problem=f'{record.where}: a case is one JSON object, such as {{"id": "…"}}')


def load_contract_case(record: RawContract, workspace: Workspace) -> ContractCase:
    """Checks a record and makes a contract case of it. Raises InputError for a case that cannot be run."""
    if record.problem:
        raise InputError(record.problem)
    table = SettingsTable({key: value for key, value in record.fields.items() if value is not None}, record.where)
    _refuse_misspelt_keys(table, (*_SHARED_KEYS, *_RULE_KEYS, "prompt", "input", "solution"))
    if record.name == record.where:
        raise InputError(f'{record.where}: no "id"; give the case one, which becomes its name')
    if "" in (must_not := table.get("must_not", Texts) or ()):
        table.refuse("must_not", "texts that are not empty")
    case = ContractCase(
        name=record.name,
        path=record.path,
        line=record.line,
        messages=_messages(table),
        requires=table.get("requires", Texts) or (),
        types={key: _type_names(table.table("types"), key) for key in table.table("types").values},
        values={key: _allowed(table.table("values"), key) for key in table.table("values").values},
        must_not=must_not,
        check=_check(table, record.path, workspace),
        solution=json.dumps(table.values["solution"]) if "solution" in table.values else None,
        strict=bool(table.get("strict", bool)),
        timeout=settings.timeout_in(workspace.settings.table("run")) or ContractCase.timeout,
        family=table.text("layer") or table.text("family") or None,
        slice=settings.slice_in(table),
        source=settings.source_in(table),
        date=settings.date_in(table, record.name),
        origin=_note(table.values.get("observed")),
        scar=record.line is None,
        retired=record.path.is_relative_to(workspace.retired),
    )
    if "expect" in table.values:
        from runner.cases.schemas import load_schema

        case = replace(case, schema=load_schema(_expectation(table), record.path, workspace))
    return _with_hashes(case)


def _with_hashes(case: ContractCase) -> ContractCase:
    asked = hash_of(case.messages)
    rules = (sorted(case.requires), case.types, case.values, sorted(case.must_not), case.strict)
    parts = (case.schema and case.schema.hash, case.check and case.check.text)
    return replace(case, input_hash=asked, hash=hash_of(asked, *rules, *parts))


def _refuse_misspelt_keys(table: SettingsTable, known: tuple[str, ...]) -> None:
    """Raises InputError for a key that looks like a slip. Other unknown keys are allowed: teams keep notes in them."""
    for key in table.values:
        if key not in known:
            near = [name for name in known if name not in table.values and name[:2] == key[:2].lower()]
            if hint := did_you_mean(key.lower(), (name for name in near if abs(len(name) - len(key)) <= 1), 0.8):
                raise InputError(f'{table.where}: unknown key "{table.prefix}{key}"{hint}')


def _messages(table: SettingsTable) -> tuple[dict[str, Any], ...]:
    given = table.table("input")
    if "messages" not in given.values:
        if (prompt := table.text("prompt")) and prompt.strip():
            return ({"role": "user", "content": prompt},)
        raise InputError(f'{table.where}: nothing to send; give the case a "prompt", or "input": {{"messages": […]}}')
    messages = given.values["messages"]
    if not (isinstance(messages, list) and messages and all(isinstance(m, dict) and m.get("role") for m in messages)):
        given.refuse("messages", 'a list of objects, each with a "role" and a "content"')
    return tuple(messages)


def _type_names(table: SettingsTable, key: str) -> tuple[str, ...]:
    names = tuple("NoneType" if name == "None" else name for name in table.get(key, Texts) or ())
    for name in names:
        if name not in TYPE_NAMES:
            hint = did_you_mean(name, TYPE_NAMES) or f"; the types are {', '.join(TYPE_NAMES)}"
            raise InputError(f'{table.where}: unknown type "{name}" for "{key}"{hint}')
    return names or table.refuse(key, "a type's name, or a list of them")


def _allowed(table: SettingsTable, key: str) -> tuple[Any, ...]:
    values = table.values[key]
    return tuple(values) if isinstance(values, list) and values else table.refuse(key, "a list of the allowed values")


def _expectation(table: SettingsTable) -> SettingsTable:
    expect = table.table("expect")
    expect.choice("kind", ("json_schema",))
    for key in (*_RULE_KEYS, "must_not"):
        if key in expect.values:
            raise InputError(f'{table.where}: "{key}" belongs beside "expect", not inside it')
    if not isinstance(expect.values.get("schema"), str | dict | bool):
        raise InputError(f'{table.where}: "expect" needs a "schema": a name from schemas/, or the schema itself')
    return expect


def _check(table: SettingsTable, fixture: Path, workspace: Workspace) -> Verifier | None:
    name = table.text("check")
    if name is None:
        return None
    # The last place is for a retired fixture, whose check stays where it was.
    places = (fixture.parent / name, workspace.root / name, workspace.root / CORPUS / name)
    path = next((place for place in places if place.suffix == ".py" and place.is_file()), None)
    if path is None:
        raise InputError(f'{table.where}: "check" names {name}, which is no .py file beside it or in the workspace')
    text = read_text(path)
    try:
        body = compile_quietly(text, ast.PyCF_ONLY_AST).body
    except (SyntaxError, ValueError) as error:
        line = getattr(error, "lineno", None) or 1
        raise InputError(f"{shown(path)}:{line}: the check does not parse: {getattr(error, 'msg', error)}") from None
    if not any(isinstance(node, ast.FunctionDef) and node.name == "check" for node in body):
        raise InputError(f"{shown(path)}: it has no `def check(answer):`; put the assertions in one")
    return Verifier(path.name, text)


def _note(observed: object) -> str | None:
    if isinstance(observed, dict):
        return "\n".join(f"{key}: {value}" for key, value in observed.items()) or None
    return str(observed or "").strip() or None
