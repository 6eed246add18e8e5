"""The body of a request, and how it changes when the endpoint rejects one of its optional fields."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from runner.models.http.chat_bridge import as_responses
from runner.models.http.dialects import DIALECTS
from runner.models.http.dialects.dialect import Json
from runner.models.http.endpoint import Endpoint
from runner.models.http.failures import FailureKind, RequestFailure
from runner.models.http.prompt_cache import MARK, is_worth_caching, with_marks
from runner.models.http.relayed import RelayedRequest
from runner.models.model import Request
from runner.models.settings import HttpSettings
from runner.text import lossy_bytes


@dataclass(frozen=True)
class HostRules:
    """What one service's chat API wants that others do not."""

    domain: str
    names: Mapping[str, str] = field(default_factory=dict)
    fields: Mapping[str, Any] = field(default_factory=dict)


HOSTS = (
    # Elsewhere the old name goes first: a server that wants the new one says so, but Ollama ignores it in silence.
    HostRules("api.openai.com", names={"max_tokens": "max_completion_tokens"}, fields={"store": False}),
    HostRules("openai.azure.com", names={"max_tokens": "max_completion_tokens"}, fields={"store": False}),
    HostRules("api.mistral.ai", names={"seed": "random_seed"}),
    # It would cut the middle out of a long prompt for a model with a small window.
    HostRules("openrouter.ai", fields={"plugins": [{"id": "context-compression", "enabled": False}]}),
)

_OTHER_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_NICKNAMES = {
    "stream": ("streaming",),
    "stream_options": ("include_usage",),
    "reasoning_effort": ("thinking", "reasoning"),
    "reasoning.effort": ("effort", "reasoning"),
    "output_config.effort": ("effort", "output_config"),
}
"""What else an error may call a field."""
_TOO_LOW = re.compile(r"(?i)minimum|at least|greater than or equal")
_NOT_KNOWN = re.compile(r"(?i)unsupported|not supported|unknown|unrecogni[sz]ed|not permitted")
_MOST_ALLOWED = re.compile(r"(?:max_tokens: \d+ >|model limit of|max_tokens is \[1,) (\d{1,9})\b")
_ABOUT_THE_CAP = re.compile(
    r"(?i)max_(\w+_)?tokens|max(imum)? tokens|(output|completion) tokens|in the (completion|output)"
)
_LEAST_DEFAULT_CAP = 4000
ABOUT_ONE_PROMPT = (FailureKind.TOO_LONG, FailureKind.TOO_LARGE, FailureKind.NO_CREDIT)
"""A change that gets a request past one of these is not kept for the next."""
_CAPS = (*_OTHER_NAME, "max_output_tokens")
_AGENTS_OPTIONAL = (
    *(*_CAPS, "temperature", "top_p", "top_k", "seed", "frequency_penalty", "presence_penalty"),
    *("reasoning_effort", "verbosity", "parallel_tool_calls", "prompt_cache_key", "stream_options"),
)
"""The fields that an agent's request can do without. Of any other that is refused, the agent is told."""
_AGENTS_FEATURES = ("context_management", "tool_choice", "response_format")
"""An error about one of these may name an optional field too, which is then not at fault."""
_UNKNOWN_MODELS_CAP = 4096
"""What LiteLLM, and so many an agent, asks of a Claude that it does not know. It is nobody's choice."""


@dataclass(frozen=True)
class RequestBody:
    settings: HttpSettings
    """With the API that is spoken, which may not be the model's usual one."""
    sampling: Mapping[str, Any]
    """By the API's names."""
    extras: Mapping[str, Any]
    """Other fields that can be done without."""
    dropped: frozenset[str]
    names: Mapping[str, str]
    """The API's name for each sampling setting that it has."""
    marks_cache: bool
    renamed: str | None = None
    """The name that the endpoint wants for the cap, once it has refused the other."""
    moved: bool = False
    """The endpoint has sent us from the chat API to this one."""

    @classmethod
    def first(cls, settings: HttpSettings, request: Request) -> "RequestBody":
        """The first body to try for requests of this kind. An agent's gets none of our defaults: it has its own."""
        endpoint = settings.endpoint
        dialect = DIALECTS[endpoint.api]
        host = _rules_of(endpoint)
        is_agents = isinstance(request, RelayedRequest)
        names = {**dialect.names, **host.names}
        wanted = {**dialect.required, **(settings.chosen_sampling if is_agents else settings.sampling)}
        is_ours_to_word = not isinstance(request, RelayedRequest) or request.api != endpoint.api
        optional = {**dialect.optional, **(dialect.optional_with_tools if request.tools and is_ours_to_word else {})}
        return cls(
            settings,
            sampling={names[name]: value for name, value in wanted.items() if name in names},
            extras={**(dialect.streaming if settings.stream and not is_agents else {}), **optional, **host.fields},
            dropped=frozenset(wanted.keys() - names.keys()),
            names=names,
            marks_cache=_takes_cache_marks(settings) and MARK not in settings.body and not is_agents,
        )

    @property
    def api(self) -> str:
        return self.settings.endpoint.api

    def cap(self, request: Request) -> int | None:
        """The most tokens that a reply may have."""
        fields = self._agents(request) | self._sampling(request)
        return next((value for name in _CAPS if isinstance(value := fields.get(name), int)), None)

    def can_go_unstreamed(self, request: Request) -> bool:
        return "stream" in self._optional(request)

    def is_as_asked(self, request: RelayedRequest) -> bool:
        """Whether the response will be in the form that the agent waits for."""
        return self.api == request.api and "stream" not in self.dropped

    def encode(self, request: Request) -> bytes:
        settings, dialect = self.settings, DIALECTS[self.api]
        if isinstance(request, RelayedRequest):
            body = {**self._agents(request), **self.extras, **settings.body, "model": settings.id}
            return self._with_sampling(body, request)
        messages = settings.with_system(request.messages)
        if request.tools:
            prompt = dialect.prompt(dialect.with_native_turns(messages))
            prompt["tools"] = [dialect.tool(tool) for tool in request.tools]
        else:
            prompt = dialect.prompt(messages)
        if self.marks_cache and is_worth_caching(request):
            prompt["messages"] = with_marks(prompt["messages"])
        return self._with_sampling({"model": settings.id, **self.extras, **settings.body, **prompt}, request)

    def _agents(self, request: Request) -> Json:
        """The agent's own fields, less those that were refused, and its cap if ours takes its place."""
        if not isinstance(request, RelayedRequest):
            return {}
        body = request.body if self.api == request.api else as_responses(request)
        if body.get("stream"):
            body = {**body, **DIALECTS[self.api].streaming}  # So that it ends with the token counts.
        gone = {*self.dropped, *(_CAPS if self._sampling(request).keys() & _CAPS else ())}
        named = {self.renamed or name if name in _OTHER_NAME else name: value for name, value in body.items()}
        return {name: value for name, value in named.items() if name not in gone}

    def _optional(self, request: Request) -> list[str]:
        """The fields that may be left out. An agent's `stream` is one only for chat, where a stream can be made up."""
        is_chat = isinstance(request, RelayedRequest) and request.api == "chat"
        agents = [name for name in self._agents(request) if name in _AGENTS_OPTIONAL or (is_chat and name == "stream")]
        return [*self.sampling, *self.extras, *agents]

    def _with_sampling(self, body: Json, request: Request) -> bytes:
        for name, value in self._sampling(request).items():
            outer, _, inner = name.partition(".")
            beside = body[outer] if isinstance(body.get(outer), dict) else {}
            body[outer] = {**beside, inner: value} if inner else value
        if not body.get("stream"):
            body.pop("stream_options", None)
        return lossy_bytes(json.dumps(body, ensure_ascii=False, separators=(",", ":")))

    def record(self, request: Request) -> Json:
        """What a row says of the request."""
        system = None if isinstance(request, RelayedRequest) else self.settings.system
        more = {
            "body": dict(self.settings.body),
            "system_hash": system and hashlib.sha256(system.encode()).hexdigest()[:16],
            "dropped": sorted(self.dropped),
            "not_applied": self._not_applied(),
            "api": self.moved and self.api,
        }
        return self._sampling(request) | {name: value for name, value in more.items() if value}

    def after(self, failure: RequestFailure, request: Request) -> "RequestBody | None":
        """The body to try next, if the failure blames the API, or a field that can be changed or left out."""
        if failure.kind is FailureKind.NEEDS_RESPONSES and self.api == "chat":
            return replace(self.first(self.settings.speaking("responses"), request), moved=True)
        if failure.kind is FailureKind.NO_PROVIDER:  # It names no field, and only our own are ours to give up.
            is_ours = "temperature" in self._optional(request) and "temperature" not in self.settings.chosen_sampling
            return self.without("temperature") if is_ours else None
        if lower := self._lower_cap(failure, request):
            return replace(self, sampling={**self.sampling, "max_tokens": lower})
        if failure.kind is FailureKind.REJECTED:
            return self._after_rejection(failure, request)
        return None

    def _after_rejection(self, failure: RequestFailure, request: Request) -> "RequestBody | None":
        """The body with the field that the endpoint blames renamed, or left out."""
        if self.marks_cache and MARK in failure.said:
            return replace(self, marks_cache=False, dropped=self.dropped | {MARK})
        name = self._blamed(failure, request)
        if name is None or name in DIALECTS[self.api].required:
            return None
        if name.startswith("max_") and _TOO_LOW.search(failure.said):
            return None  # No cap at all is not what someone who set a low one would want to pay for.
        other = _OTHER_NAME.get(name)
        if other and not self.renamed and (other in failure.said or _NOT_KNOWN.search(failure.said)):
            sampling = {other if key == name else key: value for key, value in self.sampling.items()}
            return replace(self, sampling=sampling, renamed=other)
        return self.without(name)

    def without(self, name: str) -> "RequestBody":
        gone = {name, "stream_options"} if name == "stream" else {name}
        return replace(
            self,
            sampling={key: value for key, value in self.sampling.items() if key not in gone},
            extras={key: value for key, value in self.extras.items() if key not in gone},
            dropped=self.dropped | {name},
        )

    def _lower_cap(self, failure: RequestFailure, request: Request) -> int | None:
        """A lower cap, for an API that must have one: the most that the error allows, or else half our own default."""
        if "max_tokens" not in DIALECTS[self.api].required:
            return None
        # A server may count the cap against its window, and OpenRouter counts it against the credit.
        if failure.kind not in (FailureKind.REJECTED, *ABOUT_ONE_PROMPT):
            return None
        cap = self.cap(request) or 0
        if most := _MOST_ALLOWED.search(failure.said):
            return int(most[1]) if int(most[1]) < cap else None
        is_ours = "max_tokens" not in self.settings.chosen_sampling
        is_blamed = _ABOUT_THE_CAP.search(f"{failure.param} {failure.said}")
        return cap // 2 if is_ours and is_blamed and cap // 2 >= _LEAST_DEFAULT_CAP else None

    def _not_applied(self) -> Json:
        """The settings that the user chose and the request goes without, by their names in scar.toml."""
        dropped = self.dropped | {_OTHER_NAME[name] for name in self.dropped & _OTHER_NAME.keys()}
        chosen = self.settings.chosen_sampling
        return {name: value for name, value in chosen.items() if self.names.get(name, name) in dropped}

    def _sampling(self, request: Request) -> Json:
        ours = {name: value + request.repeat if "seed" in name else value for name, value in self.sampling.items()}
        theirs = request.body.get("max_tokens") if isinstance(request, RelayedRequest) else None
        has_default_cap = "max_tokens" in ours and "max_tokens" not in self.settings.chosen_sampling
        if has_default_cap and isinstance(theirs, int) and _UNKNOWN_MODELS_CAP != theirs <= ours["max_tokens"]:
            del ours["max_tokens"]
        return ours

    def _blamed(self, failure: RequestFailure, request: Request) -> str | None:
        """The field that the error names first. One that the user wrote into `body` is never dropped."""
        optional = self._optional(request)
        features = [name for name in _AGENTS_FEATURES if name in self._agents(request)]
        names = {name: name for name in (*self.settings.body, *optional, *features)}
        nicknames = {nickname: name for name in names for nickname in _NICKNAMES.get(name, ())}
        for text, words in ((failure.param, names), (failure.said, names), (failure.said, nicknames)):
            choice = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
            if words and (found := re.search(rf"(?<![\w-])({choice})(?![\w-])", text.lower())):
                return None if words[found[1]] in (*self.settings.body, *features) else words[found[1]]
        return None


def _rules_of(endpoint: Endpoint) -> HostRules:
    """What the endpoint's host wants in the body of a chat request."""
    for host in HOSTS:
        if endpoint.api == "chat" and endpoint.is_under(host.domain):
            return host
    return HostRules("")


def _takes_cache_marks(settings: HttpSettings) -> bool:
    endpoint = settings.endpoint
    is_routed_to_claude = endpoint.is_under("openrouter.ai") and "anthropic/" in settings.id
    return endpoint.api == "messages" or (endpoint.api == "chat" and is_routed_to_claude)
