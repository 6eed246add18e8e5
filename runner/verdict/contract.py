"""Holds an answer to a contract's rules. Each broken rule gets a line that names the field and the rule."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from runner.cases.case import ContractCase, Schema
from runner.verdict.answer import Answer

_MOST_LINES = 20


def wants_object(case: ContractCase) -> bool:
    schema = case.schema.contents if case.schema else None
    return bool(case.requires or case.types or case.values) or (
        isinstance(schema, dict) and schema.get("type") == "object"
    )


def broken_rules(case: ContractCase, answer: Answer) -> list[str]:
    try:
        return [
            *islice(_by_keys(case, answer.value), _MOST_LINES),
            *islice(_by_schema(case.schema, answer.value) if case.schema else (), _MOST_LINES),
            *islice(_forbidden(case.must_not, answer), _MOST_LINES),
        ]
    except RecursionError:
        return ["$: the answer is nested too deeply to be checked"]


def _by_keys(case: ContractCase, value: Any) -> Iterator[str]:
    if not isinstance(value, dict):
        if keys := ", ".join(dict.fromkeys([*case.requires, *case.types, *case.values])):
            yield f"$: the answer must be an object (with {keys}), not {type(value).__name__} {_short(value)}"
        return
    for key in case.requires:
        if key not in value:
            yield f"{key}: requires: the key is missing"
    for key, names in case.types.items():
        if key in value and (found := type(value[key]).__name__) not in names:
            yield f"{key}: types: must be {' or '.join(names)}, not {found} {_short(value[key])}"
    for key, allowed in case.values.items():
        if key in value and not any(_same(value[key], each) for each in allowed):
            yield f"{key}: values: must be one of {_short(allowed)}, not {_short(value[key])}"


def _same(one: Any, other: Any) -> bool:
    """Whether two values are equal as JSON, where true is not 1."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same(one[key], other[key]) for key in one)
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _by_schema(schema: Schema, value: Any) -> Iterator[str]:
    from jsonschema.exceptions import best_match

    from runner.cases.schemas import validator_of

    for error in validator_of(schema).iter_errors(value):
        cause = best_match([error])
        message = cause.message if len(cause.message) < 300 else f"{cause.message[:100]} … {cause.message[-150:]}"
        yield f"{cause.json_path}: {cause.validator or 'schema'}: {message}"


def _forbidden(words: tuple[str, ...], answer: Answer) -> Iterator[str]:
    """A line for each forbidden word in the answer.

    Decoded strings are searched as well as the text, so that an escape such as \u0064 hides nothing.
    """
    for word in words:
        path = _path_to(word.casefold(), answer.value)
        if path is not None or word.casefold() in answer.text.casefold():
            yield f"${path or ''}: must_not: contains {_short(word)}"


def _path_to(word: str, value: Any) -> str | None:
    """The path of the first string or key that holds the word. Built on the way back, so that depth costs nothing."""
    if isinstance(value, str):
        return "" if word in value.casefold() else None
    if isinstance(value, list):
        for at, item in enumerate(value):
            if (rest := _path_to(word, item)) is not None:
                return f"[{at}]{rest}"
    elif isinstance(value, dict):
        for key, item in value.items():
            if word in key.casefold():
                return ""
            if (rest := _path_to(word, item)) is not None:
                return f".{key[:50]}{rest}"
    return None


def _short(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 120 else text[:119] + "…"
