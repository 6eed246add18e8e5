"""Where a model is served, and the key that goes there and nowhere else."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from runner.errors import InputError
from runner.settings_file import SettingsTable

PATHS = {"chat": "/chat/completions", "messages": "/messages", "responses": "/responses"}
"""The APIs, by their names in scar.toml."""

_SETS = (
    ("EVAL_BASE_URL", "EVAL_API_KEY"),
    ("MODEL_BASE_URL", "MODEL_API_KEY"),
    ("MODEL_ENDPOINT", "MODEL_KEY"),
    ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
)
_KEY_FIELDS = ("key", "api_key", "apikey", "api-key", "token", "secret", "password")
_EXAMPLE = "such as http://localhost:11434/v1"
_TOKEN = re.compile(r"(?<=/)(?=[^/]*[0-9])[^/]{20,}")
"""A part of a path that may be a gateway's secret."""

NO_ENDPOINT_MEND = f"set EVAL_BASE_URL ({_EXAMPLE}) and EVAL_API_KEY, pass --base-url, or add [endpoint] to scar.toml"


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    """Where requests are posted. It may hold a password or a query, so people get `shown`."""
    api: str
    source: str
    """The flag, variable or setting that gave the URL."""
    key_env: str | None
    key: str | None = field(repr=False)

    @property
    def parts(self) -> SplitResult:
        return urlsplit(self.url)

    def is_under(self, *domains: str) -> bool:
        return any(f".{self.parts.hostname}".endswith(f".{domain}") for domain in domains)

    @property
    def shown(self) -> str:
        path = _TOKEN.sub("…", self.parts.path.removesuffix(PATHS[self.api]))
        return f"{self.parts.scheme}://{self.parts.netloc.rpartition('@')[2]}{path}"

    @property
    def secrets(self) -> list[str]:
        """The key, and whatever in the URL may be one."""
        login = self.parts.password or self.parts.username or ""
        query = [value for name, value in parse_qsl(self.parts.query) if "version" not in name and len(value) > 3]
        return [self.key or "", login, unquote(login), *query, *_TOKEN.findall(self.parts.path)]

    @property
    def key_mend(self) -> str:
        if self.key_env is None:
            return "name the key's variable with key_env in scar.toml"
        return f"{'check' if self.key else 'set'} {self.key_env}"


def default_endpoint(
    settings: SettingsTable, environ: Mapping[str, str], base_url: str | None, api: str | None = None
) -> Endpoint | None:
    """The flag's endpoint, else the environment's, else that of `[endpoint]`. Each comes with its own key alone."""
    table = without_keys(settings.table("endpoint")).only("base_url", "key_env", "api")
    url, key_env, own_api = table.text("base_url"), variable_name(table, "key_env"), table.choice("api", PATHS)
    if url is None and (key_env or own_api):
        raise InputError(f'{table.where}: [endpoint] has no "base_url"; add one, {_EXAMPLE}')
    if base_url is not None:
        return _endpoint(base_url, "--base-url", api, "EVAL_API_KEY", environ)
    for url_name, key_name in _SETS:
        if environ.get(url_name, "").strip():
            return _endpoint(environ[url_name], url_name, api, key_name, environ, full=url_name == "MODEL_ENDPOINT")
    return None if url is None else own_endpoint(table, environ, api)


def own_endpoint(table: SettingsTable, environ: Mapping[str, str], api: str | None = None) -> Endpoint:
    """The endpoint of a table in scar.toml that has a `base_url`."""
    if key_env := variable_name(table, "key_env"):
        required_secret(key_env, environ, f'{table.where}: "{table.prefix}key_env"')
    source = f'{table.where}: "{table.prefix}base_url"'
    return _endpoint(table.text("base_url") or "", source, api or table.choice("api", PATHS), key_env, environ)


def without_keys(table: SettingsTable) -> SettingsTable:
    for name in table.values:
        if name.lower() in _KEY_FIELDS:
            raise InputError(
                f'{table.where}: "{table.prefix}{name}" would put a key in a file that gets committed; '
                'export the key, and name its variable here: key_env = "MY_API_KEY"'
            )
    return table


def variable_name(table: SettingsTable, key: str) -> str | None:
    """The variable's name that the key holds. A wrong value is not shown, for it is most likely the API key itself."""
    name = table.values.get(key)
    if name is not None and not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name)):
        raise InputError(
            f'{table.where}: "{table.prefix}{key}" must be the name of a variable, such as "MY_API_KEY", never the key'
        )
    return name


def required_secret(name: str, environ: Mapping[str, str], named_by: str) -> str:
    if value := _secret(name, environ):
        return value
    if re.search("[a-z]", name) and re.search("[0-9]", name) and len(name) >= 20:
        raise InputError(f"{named_by} seems to hold a key; export the key, and give the name of its variable")
    raise InputError(f"{named_by} names {name}, which is not set; export {name}")


def _secret(name: str, environ: Mapping[str, str]) -> str | None:
    value = environ.get(name, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{name} holds a line break or another character that cannot go in a header; set it again")
    return value or None


def _endpoint(
    url: str, source: str, api: str | None, key_env: str | None, environ: Mapping[str, str], *, full: bool = False
) -> Endpoint:
    parts = checked_url(url.strip(), ("http", "https"))
    if parts is None:
        # It is not shown, since in a URL that does not parse there is no telling which part is a password.
        raise InputError(f"{source} is not an http:// or https:// URL; give one {_EXAMPLE}")
    path = parts.path.rstrip("/")
    named = next((name for name, end in PATHS.items() if path.endswith(end)), None)
    api = api or named or ("messages" if parts.hostname == "api.anthropic.com" else "chat")
    if named and named != api:
        path = path.removesuffix(PATHS[named]) + PATHS[api]
    elif full:
        path = parts.path
    elif not named:
        # Anthropic's own clients take the bare host, and so people write it.
        bare = not path and (api == "messages" or parts.hostname == "api.openai.com")
        path = ("/v1" if bare else path) + PATHS[api]
    key = _secret(key_env, environ) if key_env else None
    return Endpoint(parts._replace(path=path, fragment="").geturl(), api, source, key_env, key)


def checked_url(url: str, schemes: tuple[str, ...]) -> SplitResult | None:
    """The URL's parts, or None if its form is such that no connection could be made to it."""
    try:
        parts = urlsplit(url)
        host = (parts.hostname or "").encode("idna")
        usable = parts.scheme in schemes and parts.port != 0 and re.fullmatch(rb"[\w.:%-]+", host)
    except ValueError:
        return None
    return parts if usable and url.isprintable() and " " not in url else None
