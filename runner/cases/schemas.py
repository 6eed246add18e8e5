"""Loads a fixture's JSON Schema, and what it refers to, from schemas/. Nothing is ever fetched."""

import json
import os
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.validators import validator_for
from jsonschema_specifications import REGISTRY as METASCHEMAS  # type: ignore[import-untyped]
from referencing import Registry, Resource
from referencing.exceptions import NoSuchResource, Unresolvable
from referencing.jsonschema import DRAFT202012, specification_with

from runner.cases.case import Schema
from runner.cases.contract import parse_json
from runner.cases.hashing import hash_of
from runner.errors import InputError, did_you_mean
from runner.settings_file import Table
from runner.text import read_text, shown
from runner.workspace import Workspace


def load_schema(expect: Table, fixture: Path, workspace: Workspace) -> Schema:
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
    return Schema(name, given, references, hash_of(given, references))


def validator_of(schema: Schema) -> Any:
    """A registry of our own, which has no way to retrieve, keeps jsonschema off the network."""
    resources = ((uri, _resource(contents, schema.contents)) for uri, contents in schema.references.items())
    kind = validator_for(schema.contents, default=Draft202012Validator)
    return kind(schema.contents, registry=Registry().with_resources(resources))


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
            waiting += [(resolver.in_subresource(part), part) for part in resource.subresources()]
            for ref in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
                try:
                    target = resolver.lookup(ref)
                except Unresolvable as error:
                    raise _cause_of(error) or InputError(
                        f'{where}: the reference "{ref}" leads to nothing in {shown(self._folder)}/, and no schema is '
                        "ever fetched; put a copy there and refer to it by its file's name"
                    ) from None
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
    dialect = root.get("$schema", "") if isinstance(root, dict) else ""
    return Resource.from_contents(contents, specification_with(dialect, DRAFT202012))


def _file(folder: Path, name: str) -> Path | None:
    paths = (Path(os.path.normpath(folder / spelling)) for spelling in (f"{name}.json", name))
    return next((path for path in paths if path.is_relative_to(folder) and os.path.isfile(path)), None)


def _read(path: Path) -> Any:
    return _parsed(read_text(path), path)


@lru_cache(maxsize=256)
def _parsed(text: str, path: Path) -> Any:
    """Many fixtures share a schema, and checking one against its metaschema is slow."""
    contents = parse_json(text, path)
    _require_valid(contents, shown(path))
    return contents


def _require_valid(contents: Any, where: str) -> None:
    if not isinstance(contents, dict | bool):
        raise InputError(f'{where}: not a JSON Schema; one is an object, such as {{"type": "object"}}')
    try:
        validator_for(contents, default=Draft202012Validator).check_schema(contents)  # type: ignore[arg-type]
    except SchemaError as error:
        raise InputError(f"{where}: not a valid JSON Schema: at {error.json_path}: {error.message}") from None
    except (TypeError, AttributeError):
        raise InputError(f'{where}: not a valid JSON Schema: "$schema" must be a URI') from None
