"""Loads a fixture's JSON Schema, and what it refers to, from schemas/. Nothing is ever fetched."""

import json
import os
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from jsonschema import SchemaError
from jsonschema.validators import validator_for
from jsonschema_specifications import REGISTRY as METASCHEMAS  # type: ignore[import-untyped]
from referencing import Registry, Resource
from referencing.exceptions import NoSuchResource, Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from runner.cases.case import Schema
from runner.cases.contract import parse_json
from runner.cases.hashing import hash_of
from runner.errors import InputError, did_you_mean
from runner.settings_file import SettingsTable
from runner.text import read_text, shown
from runner.workspace import Workspace

_PYTHONS_REGEX = r"; write it for Python's `re`, which has no \p{…} and spells a named group (?P<name>…)"


def load_schema(expect: SettingsTable, fixture: Path, workspace: Workspace) -> Schema:
    nearest = (up / "schemas" for up in fixture.parents if (up / "schemas").is_dir())
    folder = workspace.root / "schemas" if fixture.is_relative_to(workspace.root) else next(nearest, fixture.parent)
    given, name, where, home = expect.values["schema"], None, expect.where, ""
    if isinstance(given, str):
        name, path = given, _file(folder, given)
        if path is None:
            hint = did_you_mean(name, (file.stem for file in folder.glob("*.json"))) or "; add that file"
            raise InputError(f'{expect.where}: no schema "{name}": there is no {shown(folder)}/{name}.json{hint}')
        given, where, home = _read(path), shown(path), path.relative_to(folder).as_posix()
    else:
        _require_valid(given, where)
    references = _References(folder, given, home).gathered(where)
    schema = Schema(name, given, references, hash_of(given, references))
    try:
        list(validator_of(schema).iter_errors({}))
    except RecursionError:
        raise InputError(f"{where}: its references go round in a circle; let one of them lead to a rule") from None
    return schema


def validator_of(schema: Schema) -> Any:
    """A validator for the schema. Its registry has no way to retrieve, which keeps jsonschema off the network."""
    resources = ((uri, _resource(contents, schema.contents)) for uri, contents in schema.references.items())
    return _validator_for(schema.contents)(schema.contents, registry=Registry().with_resources(resources))


def _dialect(contents: Any) -> str:
    """The standard URI of the schema's draft. People write an old draft's with https, or without its end."""
    given = str(contents.get("$schema", "")) if isinstance(contents, dict) else ""
    if draft := re.search(r"json-schema\.org/(?:(draft-0[3467])|(draft/2019-09))", given):
        return f"http://json-schema.org/{draft[1]}/schema" if draft[1] else f"https://json-schema.org/{draft[2]}/schema"
    return "https://json-schema.org/draft/2020-12/schema"


def _validator_for(contents: Any) -> Any:
    return validator_for({"$schema": _dialect(contents)})


class _References:
    """Follows every `$ref` at load time, so that a bad one is found before a model is paid."""

    def __init__(self, folder: Path, root: Any, home: str) -> None:
        self._folder, self._root, self._home = folder, root, home
        self._base = _resource(root, root).id() or ""
        self._found: dict[str, Any] = {}

    def gathered(self, where: str) -> dict[str, Any]:
        root = _resource(self._root, self._root)
        registry = Registry(retrieve=self._retrieve).combine(METASCHEMAS)  # type: ignore[call-arg]
        waiting, seen = [(registry.resolver_with_root(root), root)], set()
        while waiting:
            resolver, resource = waiting.pop()
            if id(resource.contents) in seen or not isinstance(resource.contents, dict):
                continue
            seen.add(id(resource.contents))
            _require_regexes(resource.contents.get("patternProperties", ()), where)
            parts = (part for part in resource.subresources() if isinstance(part.contents, dict))
            waiting += [(resolver.in_subresource(part), part) for part in parts]
            for ref in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
                try:
                    target = resolver.lookup(ref)
                except Unresolvable as error:
                    raise _cause_of(error) or InputError(
                        f'{where}: the reference "{ref}" leads to nothing in {shown(self._folder)}/, and no schema is '
                        "ever fetched; put a copy there and refer to it by its file's name"
                    ) from None
                # It may lie where no metaschema looks, such as under OpenAPI's `components`.
                _require_valid(target.contents, f'{where}: "{ref}"', self._root)
                waiting.append((target.resolver, _resource(target.contents, self._root)))
        return self._found

    def _retrieve(self, uri: str) -> Resource[Any]:
        if uri not in self._found:
            self._found[uri] = self._local(uri)
        return _resource(self._found[uri], self._root)

    def _local(self, uri: str) -> Any:
        """A file by its path from the root schema's own, or else the one that has this `$id`."""
        relative = uri.removeprefix(urljoin(self._base, ".")) if urlsplit(self._base).netloc else uri
        if not urlsplit(relative).scheme and (path := _file(self._folder, urljoin(self._home, unquote(relative)))):
            return _read(path)
        for path in sorted(self._folder.rglob("*.json")):
            if json.dumps(uri) in read_text(path) and _resource(contents := _read(path), self._root).id() == uri:
                return contents
        raise NoSuchResource(uri)


def _cause_of(error: BaseException | None) -> InputError | None:
    """What `_retrieve` raised, which the library wraps."""
    while error is not None and not isinstance(error, InputError):
        error = error.__cause__ or error.__context__
    return error


def _resource(contents: Any, root: Any) -> Resource[Any]:
    return Resource.from_contents(contents, specification_with(_dialect(root), DRAFT202012))


def _file(folder: Path, name: str) -> Path | None:
    paths = (Path(os.path.normpath(folder / spelling)) for spelling in (f"{name}.json", name))
    return next((path for path in paths if path.is_relative_to(folder) and os.path.isfile(path)), None)


def _read(path: Path) -> Any:
    return _parsed(read_text(path), path)


@lru_cache(maxsize=256)
def _parsed(text: str, path: Path) -> Any:
    """Parses and checks a schema. Each use of a file gets one object, by which `gathered` knows what it has seen."""
    contents = parse_json(text, path)
    _require_valid(contents, shown(path))
    return contents


def _require_valid(contents: Any, where: str, root: Any = None) -> None:
    if not isinstance(contents, dict | bool):
        raise InputError(f'{where}: not a JSON Schema; one is an object, such as {{"type": "object"}}')
    dialect = _dialect(contents if isinstance(contents, dict) and "$schema" in contents else root)
    if problem := _problem(json.dumps(contents), dialect):
        raise InputError(f"{where}: not a valid JSON Schema: {problem}")


@lru_cache(maxsize=4096)
def _problem(text: str, dialect: str) -> str | None:
    """What the metaschema finds wrong with a schema, if anything. Cached: it is slow, and fixtures share schemas."""
    try:
        _validator_for({"$schema": dialect}).check_schema(json.loads(text))
    except SchemaError as error:
        return f"at {error.json_path}: {error.message}" + (_PYTHONS_REGEX if error.validator_value == "regex" else "")
    return None


def _require_regexes(patterns: Iterable[str], where: str) -> None:
    """Raises InputError for a pattern that is no regex. The metaschemas of the old drafts do not check these."""
    for pattern in patterns:
        try:
            re.compile(pattern)
        except re.error:
            raise InputError(f"{where}: patternProperties: {pattern!r} is not a 'regex'{_PYTHONS_REGEX}") from None
