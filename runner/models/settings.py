"""How one model is called: its flags, then its table in scar.toml, then `[run]`, then the defaults."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from runner.cases.hashing import hash_of
from runner.declared import Amount, Count, Flag, Positive, Share, Whole
from runner.edit_format import NAMES
from runner.errors import InputError, did_you_mean
from runner.models.http.endpoint import (
    NO_ENDPOINT_MEND,
    PATHS,
    Endpoint,
    default_endpoint,
    own_endpoint,
    required_secret,
    variable_name,
    without_keys,
)
from runner.models.usage import Prices, plain_text
from runner.settings_file import SettingsTable

DEFAULT_TIMEOUT = 600.0
DEFAULT_RETRIES = 5
_LONGEST_TIMEOUT = 7 * 24 * 3600.0

_SAMPLING = ("temperature", "top_p", "max_tokens", "seed", "reasoning_effort")
_DEFAULT_SAMPLING = {"temperature": 0}
_HTTP_KEYS = (
    *("id", "base_url", "key_env", "api", *_SAMPLING, "system", "headers", "body", "stream"),
    *("concurrency", "request_timeout", "retries", "prices", "normal_finish_reason", "edit_format"),
)
_COMMAND_KEYS = ("command", "system", "concurrency", "request_timeout", "edit_format")
_OUR_FIELDS = {"model": "id", "messages": "system", "input": "system", "stream": "stream"} | {
    name: name for name in _SAMPLING
}
_OUR_HEADERS = ("content-length", "transfer-encoding", "accept-encoding", "connection")
_SECRET_HEADER = re.compile(r"(?i)(^|[-_])(auth|authorization|(api)?key|token|secret|password|cookie)$")
_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


@dataclass(frozen=True)
class ModelOptions:
    """How a model is asked. Each option is a flag, else a key of the model's table, else of `[run]`. None is unset."""

    base_url: Annotated[
        str | None, Flag("The endpoint. Its key, if any, comes from EVAL_API_KEY", "URL", in_toml=False)
    ] = None
    temperature: Annotated[Amount | None, Flag("Default 0", "T")] = None
    max_tokens: Annotated[Count | None, Flag("The longest reply", "N")] = None
    seed: Annotated[int | None, Flag("Sent as N plus the repeat's number", "N")] = None
    request_timeout: Annotated[Positive | None, Flag("For a whole request", "SECONDS")] = None
    retries: Annotated[Whole | None, Flag("How often a failed request is tried again", "N")] = None


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What commands and endpoints have in common."""

    name: str
    timeout: float
    system: str | None
    concurrency: int | None
    edit_format: str | None = None
    """As its own table has it."""

    @property
    def asked_with(self) -> dict[str, Any]:
        """What must stay the same for replies to count as one model's, by the names in scar.toml."""
        return {"system": f"#{hash_of(self.system)}"} if self.system else {}

    def with_system(self, messages: Sequence[Mapping[str, Any]]) -> Sequence[Mapping[str, Any]]:
        """The messages with the model's system prompt first, joined to the request's: many templates allow only one."""
        if not self.system:
            return messages
        if messages and messages[0].get("role") == "system":
            return [
                {**messages[0], "content": f"{self.system}\n\n{plain_text(messages[0].get('content'))}"},
                *messages[1:],
            ]
        return [{"role": "system", "content": self.system}, *messages]


@dataclass(frozen=True, kw_only=True)
class CommandSettings(Settings):
    command: str
    folder: Path
    """Where the files that it names are: beside scar.toml, or where the user typed it."""


@dataclass(frozen=True, kw_only=True)
class HttpSettings(Settings):
    id: str
    endpoint: Endpoint
    sampling: Mapping[str, Any]
    """By their names in scar.toml. A dialect gives them the names of its API."""
    chosen_sampling: Mapping[str, Any]
    """Those that the user set, by a flag or in scar.toml. The rest of `sampling` is our defaults."""
    normal_finish_reason: str | None
    """The server's own word for a whole reply, where it is not one that we know."""
    retries: int
    stream: bool
    body: Mapping[str, Any]
    prices: Prices | None
    headers: Mapping[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    """What variables put into the headers."""

    @property
    def asked_with(self) -> dict[str, Any]:
        return {"id": self.id, **self.sampling, **super().asked_with}

    def speaking(self, api: str) -> "HttpSettings":
        return replace(self, endpoint=replace(self.endpoint, api=api))


def named_models(settings: SettingsTable) -> dict[str, SettingsTable]:
    """Each `[models.NAME]`, with its keys checked. No variable is read, so a model that is not used needs no key."""
    models = settings.table("models")
    tables = {name: without_keys(models.table(name)) for name in without_keys(models).values}
    for name, table in tables.items():
        if name == "reference" or name.startswith(("replay:", "cmd:")):
            raise InputError(f'{table.where}: "{name}" is the name of a built-in model; give [models.{name}] another')
        for key, value in table.values.items():
            if isinstance(value, dict) and key not in _HTTP_KEYS and key[:1].isdigit():
                raise InputError(f'{table.where}: a name with a dot needs quotes; write [models."{name}.{key}"]')
        table.only(*(_COMMAND_KEYS if "command" in table.values else (*_HTTP_KEYS, "command")))
        variable_name(table, "key_env")
    return tables


def model_settings(
    name: str, options: ModelOptions, settings: SettingsTable, environ: Mapping[str, str]
) -> CommandSettings | HttpSettings:
    named, run = named_models(settings), settings.table("run")
    table = named.get(name, SettingsTable({}, settings.where))
    given = {name: value for name, value in asdict(options).items() if value is not None}
    layered = _options_in(run) | _options_in(table) | given
    common: dict[str, Any] = {
        "name": name,
        "timeout": min(layered.get("request_timeout", DEFAULT_TIMEOUT), _LONGEST_TIMEOUT),
        "system": table.text("system"),
        "concurrency": table.get("concurrency", Count),
        "edit_format": table.choice("edit_format", NAMES),
    }
    command = name.removeprefix("cmd:") if name.startswith("cmd:") else table.text("command")
    if command is not None:
        folder = Path(settings.where).absolute().parent if name in named else Path.cwd()
        return CommandSettings(command=command, folder=folder, **common)
    endpoint = _endpoint(table, options, settings, environ)
    if endpoint is None:
        hint = "" if name in named else did_you_mean(name, ["reference", *named])
        raise InputError(f'no endpoint for the model "{name}"{hint}; {NO_ENDPOINT_MEND}')
    headers, secrets = _headers(table.table("headers"), environ)
    layered |= {"top_p": table.get("top_p", Share), "reasoning_effort": table.text("reasoning_effort")}
    chosen = {name: layered[name] for name in _SAMPLING if layered.get(name) is not None}
    return HttpSettings(
        id=table.text("id") or name,
        endpoint=endpoint,
        sampling=_sent(_DEFAULT_SAMPLING | chosen),
        chosen_sampling=_sent(chosen),
        normal_finish_reason=table.text("normal_finish_reason"),
        retries=layered.get("retries", DEFAULT_RETRIES),
        stream=table.get("stream", bool) is not False,
        body=_body(table.table("body")),
        prices=prices_in(table),
        headers=headers,
        secrets=secrets,
        **common,
    )


def _options_in(table: SettingsTable) -> dict[str, Any]:
    """The ModelOptions that it sets. TOML has no null, so `temperature = false` is how one asks for none to be sent."""
    if table.values.get("temperature") is not False:
        return table.given(ModelOptions)
    return replace(table, values={**table.values, "temperature": 0}).given(ModelOptions) | {"temperature": False}


def _endpoint(
    table: SettingsTable, options: ModelOptions, settings: SettingsTable, environ: Mapping[str, str]
) -> Endpoint | None:
    if "base_url" in table.values:
        return own_endpoint(table, environ)
    endpoint = default_endpoint(settings, environ, options.base_url, table.choice("api", PATHS))
    key_env = variable_name(table, "key_env")
    if endpoint is None:
        return None
    # A secret named in the file goes only to a URL in the file, never to whatever a flag or a variable points at.
    if endpoint.source.startswith(f"{settings.where}:"):
        if key_env:
            key = required_secret(key_env, environ, f'{table.where}: "{table.prefix}key_env"')
            return replace(endpoint, key_env=key_env, key=key)
    elif key_env not in (None, endpoint.key_env) or _VARIABLE.search(str(table.values.get("headers"))):
        raise InputError(
            f'{table.where}: [{table.prefix.rstrip(".")}] has a key of its own but no "base_url", '
            f"so the key would go to {endpoint.source}; add the base_url that it belongs to"
        )
    return endpoint


def _sent(sampling: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in sampling.items() if value is not False}


def _body(table: SettingsTable) -> Mapping[str, Any]:
    for key in without_keys(table).values.keys() & _OUR_FIELDS:
        raise InputError(f'{table.where}: "{table.prefix}{key}" is set by scar; use the key "{_OUR_FIELDS[key]}"')
    for key, value in table.values.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError):
            table.refuse(key, "something that JSON can hold (put a date in quotes)")
    return table.values


def prices_in(model: SettingsTable) -> Prices | None:
    table = model.table("prices")
    if not table.only("input", "output", "cached", "cache_write").values:
        return None
    tokens_in, tokens_out = table.get("input", Amount), table.get("output", Amount)
    if tokens_in is None or tokens_out is None:
        raise InputError(f'{table.where}: "{table.prefix.rstrip(".")}" needs "input" and "output", per million tokens')
    return Prices(tokens_in, tokens_out, table.get("cached", Amount), table.get("cache_write", Amount))


def _headers(table: SettingsTable, environ: Mapping[str, str]) -> tuple[dict[str, str], tuple[str, ...]]:
    headers: dict[str, str] = {}
    secrets: dict[str, str] = {}
    for name, value in table.values.items():
        where = f'{table.where}: "{table.prefix}{name}"'
        if not re.fullmatch(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", name) or name.lower() in _OUR_HEADERS:
            raise InputError(f"{where} is not a header that can be set; remove it")
        if not isinstance(value, str) or not (value.isascii() and value.isprintable()):
            raise InputError(f"{where} must be one line of ASCII text in quotes")
        if _SECRET_HEADER.search(name) and value and not _VARIABLE.search(value):
            raise InputError(
                f'{where} would put a key in a file that gets committed; export it and write "${{MY_KEY}}"'
            )
        secrets.update((each, required_secret(each, environ, where)) for each in _VARIABLE.findall(value))
        headers[name.lower()] = _VARIABLE.sub(lambda match: secrets[match[1]], value).strip()
    return headers, tuple(secrets.values())
