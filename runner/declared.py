"""Settings are declared once, as a dataclass's fields. Their flags, TOML keys and errors come from that."""

import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta

T = TypeVar("T")
_FINITE = sys.float_info.max

Whole = Annotated[int, Meta(ge=0, description="a whole number from 0 up")]
Count = Annotated[int, Meta(ge=1, description="a whole number from 1 up")]
Amount = Annotated[float, Meta(ge=0, le=_FINITE, description="a number from 0 up")]
Positive = Annotated[float, Meta(gt=0, le=_FINITE, description="a number above 0")]
Share = Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")]
Percent = Annotated[float, Meta(ge=0, le=100, description="a number from 0 to 100")]
Seconds = Annotated[float, Meta(ge=0.01, le=86400, description="a number from 0.01 to 86400")]
Texts = Annotated[tuple[str, ...], Meta(description='a list of texts, such as ["a", "b"]')]

_PLAIN = {str: "text in quotes", bool: "true or false", int: "a whole number", dict: "a table"}


def one_of(names: Collection[str]) -> Meta:
    words = " or ".join(f'"{name}"' for name in names)
    return Meta(pattern=rf"^(?:{'|'.join(map(re.escape, names))})\Z", description=words, extra={"choices": [*names]})


@dataclass(frozen=True)
class Flag:
    """An annotation that makes its field a flag of the same name."""

    help: str
    metavar: str | None = None
    short: str | None = None
    envvar: str | None = None
    negatable: bool = False
    """It has a --no- form, to overrule scar.toml."""
    in_toml: bool = True
    inherited: bool = True
    """A resumed run keeps it."""


@dataclass(frozen=True)
class Setting:
    name: str
    kind: Any
    default: object
    flag: Flag | None


@cache
def settings_of(cls: type) -> dict[str, Setting]:
    return {each.name: Setting(each.name, each.type, each.default, marked(each.type, Flag)) for each in fields(cls)}


def converted(value: object, kind: Any, *, typed: bool = False) -> Any:
    """The value as that kind. Raises ValueError with what it must be. `typed` is for text from a command line."""
    parts = list(_parts(kind))
    if isinstance(value, str) and any(get_origin(part) is tuple for part in parts):
        value = [value]
    try:
        return msgspec.convert(value, kind, strict=not typed, dec_hook=lambda custom, given: custom(given))
    except msgspec.ValidationError as error:
        meta = marked(kind, Meta)
        plain = [words for plain, words in _PLAIN.items() if plain in parts]
        raise ValueError(meta.description if meta else plain[0] if plain else str(error)) from None


def marked(kind: Any, mark: type[T]) -> T | None:
    """The first of a kind's annotations that is such a mark."""
    return next((part for part in _parts(kind) if isinstance(part, mark)), None)


def is_switch(kind: Any) -> bool:
    return bool in _parts(kind)


def _parts(kind: Any) -> Iterator[Any]:
    yield kind
    for argument in get_args(kind):
        yield from _parts(argument)
