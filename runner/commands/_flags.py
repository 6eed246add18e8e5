"""Makes flags of the fields that a dataclass declares."""

from collections.abc import Callable
from typing import Any

import click
from msgspec import Meta

from runner.declared import Setting, converted, is_switch, marked, settings_of

Command = Callable[..., None]


class Declared(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A flag's value, of one of the kinds of `declared`."""

    name = "value"

    def __init__(self, kind: Any) -> None:
        self._kind = kind

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # msgspec reads numbers as JSON does, which has no `.5`.
        text = f"0{value}" if value[:1] == "." and value[1:].isdecimal() else value
        try:
            return converted(text, self._kind, typed=True)
        except ValueError as wanted:
            self.fail(f"it must be {wanted}, not {value}.", param, ctx)


def flags(cls: type, *names: str, but: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Adds the flags of these fields, or of all. Each is None unless it is given."""
    settings = settings_of(cls)
    chosen = [settings[name] for name in names or settings if settings[name].flag and name not in but]

    def add(command: Command) -> Command:
        for setting in reversed(chosen):
            command = _option(setting)(command)
        return command

    return add


def _option(setting: Setting) -> Callable[[Command], Command]:
    flag, name = setting.flag, setting.name.replace("_", "-")
    assert flag
    spellings = [f"--{name}/--no-{name}" if flag.negatable else f"--{name}"]
    if flag.short:
        spellings.insert(0, flag.short)
    if is_switch(setting.kind):
        return click.option(*spellings, is_flag=True, default=None, help=f"{flag.help}.")
    meta = marked(setting.kind, Meta)
    kind = click.Choice(meta.extra["choices"]) if meta and meta.extra else Declared(setting.kind)
    words = f"{flag.help} (default {setting.default})." if setting.default else f"{flag.help}."
    return click.option(*spellings, type=kind, metavar=flag.metavar, envvar=flag.envvar, help=words)
