"""Models whose replies already exist: `reference` and `replay:PATH`. They cost nothing."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.cases.case import Case, CodingCase, ContractCase
from runner.edit_format import SETTING, EditFormat, recorded_format
from runner.errors import InputError, ModelFault, did_you_mean
from runner.models.model import Reply, Request, ToolCall, ToolUse
from runner.text import decode, one_line, read_bytes, shown, text_of, with_lf_if_cr

_SUFFIXES = (".patch", ".diff", ".md", ".txt", ".json")
_BASH_FENCE = re.compile(r"^```bash\r?\n(.*?)\r?\n```\r?$", re.M | re.S)
_NUMBERED = re.compile(r"(.+)\.([1-9][0-9]{0,8})")

Slot = tuple[str, int | None]
"""A case, and the repeat that a reply answers: None for any."""


class Reference:
    """The model that replies with each case's own solution.patch, or a contract case's `solution`."""

    name = "reference"
    calls_tools = False

    def __init__(self, cases: Sequence[Case]) -> None:
        self._solutions = {case.name: case.solution for case in cases if isinstance(case, CodingCase | ContractCase)}

    def ask(self, request: Request) -> Reply:
        solution = self._solutions.get(request.case)
        if solution is None:
            raise ModelFault(f"{request.case} has no solution.patch; add one, or leave the case out")
        return Reply(solution)


@dataclass(frozen=True)
class Replay:
    """The model whose replies were written to a folder or a JSONL file."""

    name: str
    where: str
    replies: Mapping[Slot, Reply]

    @classmethod
    def open(cls, name: str, cases: Sequence[Case]) -> "Replay":
        path, model = _source(name)
        if path.is_dir():
            return cls(name, shown(path), _from_folder(path, {case.name for case in cases}))
        return cls(name, shown(path), _from_lines(path, model))

    def ask(self, request: Request) -> Reply:
        reply = self._reply_for(request.case, request.repeat)
        if reply is None:
            which = f"repeat {request.repeat} of " if any(case == request.case for case, _ in self.replies) else ""
            raise ModelFault(f"{self.where} holds no reply for {which}{request.case}; add one, or leave it out")
        return _next_step(reply, request) if request.tools else reply

    def format_of(self, case: str, repeat: int) -> EditFormat | None:
        """What the reply was asked for in. None where only its text was stored."""
        reply = self._reply_for(case, repeat)
        if reply is None or SETTING not in reply.settings:
            return None
        return recorded_format(reply.settings)

    def _reply_for(self, case: str, repeat: int) -> Reply | None:
        # No other repeat's reply stands in: one sample counted twice would look like agreement.
        return self.replies.get((case, repeat)) or self.replies.get((case, None))


def _next_step(reply: Reply, request: Request) -> Reply:
    """An agent's next step in a written reply: each `bash` fence is a step, and the text above it is what it says."""
    taken = sum(message.get("role") == "assistant" for message in request.messages)
    said, *command = _BASH_FENCE.split(reply.text)[2 * taken : 2 * taken + 2] or [""]
    calls = tuple(ToolCall(f"call_{taken + 1}", "bash", json.dumps({"command": each})) for each in command)
    return Reply(said.strip(), tool_use=ToolUse(calls))


def _source(name: str) -> tuple[Path, str | None]:
    """The path in `replay:PATH` or `replay:FILE#MODEL`, and the model. Either may itself hold a `#`."""
    text = name.removeprefix("replay:")
    if not text:
        raise InputError("replay: needs a path, as in replay:replies/ or replay:results/RUN.jsonl")
    try:
        if (path := Path(text).expanduser()).exists():
            return path, None
        for mark in re.finditer("#", text):
            if (file := Path(text[: mark.start()]).expanduser()).is_file():
                return file, text[mark.end() :]
    except (OSError, RuntimeError) as error:
        raise InputError(f"{one_line(text)}: cannot replay it: {one_line(str(error))}") from None
    raise InputError(f"{shown(path)}: no such file or folder to replay; give a folder of replies or a JSONL file")


def _from_folder(folder: Path, names: set[str]) -> dict[Slot, Reply]:
    try:
        files = sorted(path for path in folder.iterdir() if path.suffix in _SUFFIXES and path.is_file())
    except OSError as error:
        raise InputError(f"{shown(folder)}: cannot read it: {error.strerror}") from None
    if not files:
        raise InputError(f"{shown(folder)}: no replies here; name each CASE{', CASE'.join(_SUFFIXES)}")
    found: dict[Slot, Path] = {}
    for path in files:
        numbered = None if path.stem in names else _NUMBERED.fullmatch(path.stem)
        slot = (numbered[1], int(numbered[2])) if numbered else (path.stem, None)
        if slot[0] in names and found.setdefault(slot, path) != path:
            raise InputError(f"{shown(path)}: {found[slot].name} answers the same case; keep one of them")
    return {slot: Reply(_text(read_bytes(path))) for slot, path in found.items()}


def _text(data: bytes) -> str:
    """Decodes a stored reply. CRLF, and bytes that are not UTF-8, are kept: a patch may depend on them."""
    try:
        text = decode(data, "surrogateescape")
    except UnicodeDecodeError:
        text = text_of(data)
    return with_lf_if_cr(text)


def _replies_by_model(path: Path) -> dict[str, dict[Slot, Reply]]:
    models: dict[str, dict[Slot, Reply]] = {}
    for where, record in _records(path):
        case, repeat, text = record.get("case"), record.get("repeat"), record.get("reply")
        if not isinstance(case, str) or not isinstance(text, str | None):
            raise InputError(f'{where}: "case" and "reply" must be text, as in {{"case": "NAME", "reply": "…"}}')
        if repeat is not None and (type(repeat) is not int or repeat < 1):
            raise InputError(f'{where}: "repeat" must be a whole number from 1 up')
        # A row with no reply is an attempt that the endpoint failed.
        if text is not None or record.get("refusal"):
            models.setdefault(str(record.get("model") or ""), {})[case, repeat] = _reply(text or "", record)
    if not models:
        raise InputError(f'{shown(path)}: no line has a "reply"; write each as {{"case": "NAME", "reply": "…"}}')
    return models


def _from_lines(path: Path, wanted: str | None) -> dict[Slot, Reply]:
    """The replies of the wanted model in a file of JSON lines, or of its only model."""
    models = _replies_by_model(path)
    listed = one_line(", ".join(model or "(none)" for model in models))
    if wanted is None and len(models) > 1:
        raise InputError(f"{shown(path)}: holds several models ({listed}); pick one with replay:{shown(path)}#MODEL")
    if wanted is not None and wanted not in models:
        hint = did_you_mean(wanted, models) or f" (it holds {listed})"
        raise InputError(f'{shown(path)}: no replies of the model "{wanted}"{hint}')
    return models[next(iter(models)) if wanted is None else wanted]


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    name = shown(path)
    for number, line in enumerate(_text(read_bytes(path)).split("\n"), 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if line.startswith('{"v":'):  # One of our own rows, torn when its run was killed.
                continue
            record = None
        if not isinstance(record, dict):
            raise InputError(f'{name}:{number}: not a JSON object; write each line as {{"case": "NAME", "reply": "…"}}')
        yield f"{name}:{number}", record


def _reply(text: str, record: Mapping[str, Any]) -> Reply:
    finish, refusal, fault = (
        value if isinstance(value := record.get(key), str) and value else None
        for key in ("finish_reason", "refusal", "reply_fault")
    )
    cut_off = record.get("cut_off") is True or finish in ("length", "max_tokens", "max_output_tokens")
    recorded = record.get("settings")
    settings = {SETTING: recorded_format(recorded).value} if isinstance(recorded, dict) else {}
    return Reply(text, cut_off=cut_off, refusal=refusal, finish_reason=finish, fault=fault, settings=settings)
