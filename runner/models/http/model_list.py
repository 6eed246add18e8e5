"""Can the models be reached? Each endpoint is asked for its list of models, which costs no tokens."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

from runner.errors import InputError
from runner.models.command import CommandModel
from runner.models.http.endpoint import NO_ENDPOINT_MEND, PATHS, default_endpoint
from runner.models.http.events import DOCUMENT_BYTES, read_up_to
from runner.models.http.failures import FailureKind, RequestFailure
from runner.models.http.json_fields import at, objects_at, parse, text_at
from runner.models.http.model import HttpModel
from runner.models.http.response import raise_for_status
from runner.models.settings import CommandSettings, HttpSettings, ModelOptions, model_settings, named_models
from runner.text import counted, lossy_text
from runner.workspace import Workspace

DEFAULT = "endpoint"
"""The name of the default endpoint's status."""

_SECONDS = 10.0
_MOST_LISTED = 8
_MOST_PAGES = 100


@dataclass(frozen=True)
class EndpointStatus:
    name: str
    ok: bool
    detail: str
    mend: str | None = None
    models: tuple[str, ...] = ()
    """All the ids that the endpoint lists."""


def check_endpoints(
    workspace: Workspace, environ: Mapping[str, str], base_url: str | None = None
) -> list[EndpointStatus]:
    """Checks the default endpoint, if any, then each model in scar.toml. With neither, one status says so."""
    try:
        names: list[str | None] = [*named_models(workspace.settings)]
        if default_endpoint(workspace.settings, environ, base_url):
            names.insert(0, None)
    except InputError as error:
        return [_bad_input(DEFAULT, error)]
    if not names:
        return [
            EndpointStatus(
                DEFAULT, False, "none is set, so only reference, replay: and cmd: models run", NO_ENDPOINT_MEND
            )
        ]
    options = ModelOptions(base_url=base_url, request_timeout=_SECONDS)
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(lambda name: _check(name, options, workspace, environ), names))


def _check(name: str | None, options: ModelOptions, workspace: Workspace, environ: Mapping[str, str]) -> EndpointStatus:
    label = DEFAULT if name is None else f"model {name}"
    try:
        settings = model_settings(name or "", options, workspace.settings, environ)
        if isinstance(settings, CommandSettings):
            CommandModel(settings, environ).close()
            return EndpointStatus(label, True, "its command is there (it was not run)")
        with closing(HttpModel(settings, environ)) as model:
            return replace(_ask(model, settings), name=label)
    except InputError as error:
        return _bad_input(label, error)


def _ask(model: HttpModel, settings: HttpSettings) -> EndpointStatus:
    endpoint = settings.endpoint
    key = f"key from {endpoint.key_env}" if endpoint.key else "no key"
    where = f"{endpoint.shown} (from {endpoint.source}, {key})"
    try:
        ids = _listed(model, settings)
    except RequestFailure as failure:
        # A gateway may have no such list, and a key may be allowed to call models but not to list them.
        if (
            failure.kind in (FailureKind.NOT_FOUND, FailureKind.UNKNOWN_MODEL, FailureKind.REJECTED)
            or "scope" in failure.said
        ):
            doubt = f"lists no models (HTTP {failure.status}), so neither the path nor the key is confirmed"
            return EndpointStatus("", True, f"{where} answers but {doubt}")
        cause, mend = model.explain(failure if failure.kind is not FailureKind.FORBIDDEN else _as_bad_key(failure))
        mend = "check that the server is up" if failure.kind is FailureKind.LATE else mend
        return EndpointStatus("", False, cause.replace(endpoint.shown, where, 1), mend)
    listed = ", ".join(ids[:_MOST_LISTED]) + (", …" if len(ids) > _MOST_LISTED else "")
    detail = f"{where} lists {counted(len(ids), 'model')}"
    if settings.id in ids:
        detail += f', "{settings.id}" among them'
    elif ids:
        # Not a failure: aliases are seldom listed, and some servers take any name.
        detail += f', but not "{settings.id}": {listed}' if settings.id else f": {listed}"
    if endpoint.key and _is_public(model, settings):
        detail += "; the list is public, so the key is not confirmed"
    return EndpointStatus("", True, detail, models=ids)


def _is_public(model: HttpModel, settings: HttpSettings) -> bool:
    """Whether the endpoint lists its models with no key, as llama.cpp and OpenRouter do."""
    try:
        _page(model, settings, {}, {})
    except RequestFailure:
        return False
    return True


def _listed(model: HttpModel, settings: HttpSettings) -> tuple[str, ...]:
    try:
        return _all_pages(model, settings, model.headers)
    except RequestFailure as failure:
        if failure.kind is not FailureKind.TWO_KEYS:
            raise
    return _all_pages(model, settings, model.use_one_key_header())


def _all_pages(model: HttpModel, settings: HttpSettings, headers: Mapping[str, str]) -> tuple[str, ...]:
    ids: dict[str, None] = {}
    query: dict[str, str] = {}
    for _ in range(_MOST_PAGES):
        page = _page(model, settings, headers, query)
        items = objects_at(page, "data") or objects_at({"data": page}, "data")
        new = [name for item in items if (name := text_at(item, "id")) and name not in ids]
        ids |= dict.fromkeys(new)
        if not new:  # A server that ignores the query sends its first page for ever.
            break
        if token := text_at(page, "nextPageToken"):
            query = {"pageToken": token}
        elif at(page, "has_more"):
            query = {"after_id": text_at(page, "last_id") or new[-1]}
        else:
            break
    return tuple(map(model.redactor.name, ids))


def _page(model: HttpModel, settings: HttpSettings, headers: Mapping[str, str], query: Mapping[str, str]) -> object:
    base = settings.endpoint.parts.path.rstrip("/").removesuffix(PATHS[settings.endpoint.api])
    url = model.connections.url.copy_with(path=f"{base}/models")
    if query:
        url = url.copy_merge_params(query)
    with model.connections.send(url, headers, None, _SECONDS) as response:
        raise_for_status(response)
        body = read_up_to(response.chunks(), DOCUMENT_BYTES)
    if (document := parse(body)) is None:
        raise RequestFailure(FailureKind.GARBLED, lossy_text(body[:20_000]))
    return document


def _as_bad_key(failure: RequestFailure) -> RequestFailure:
    return RequestFailure(FailureKind.BAD_KEY, failure.said, status=failure.status)


def _bad_input(name: str, error: InputError) -> EndpointStatus:
    detail, _, mend = str(error).partition("; ")
    return EndpointStatus(name, False, detail, mend or None)
