"""`cmd:COMMAND`: the user's own program as a model. It runs on the host, in an empty folder."""

import hashlib
import os
import re
import shlex
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from runner.errors import InputError, ModelFault
from runner.models.model import Reply, Request
from runner.models.process import SHELL, run_shell
from runner.models.redact import Redactor
from runner.models.settings import CommandSettings
from runner.models.throttle import Throttle
from runner.models.usage import plain_text, prompt_text
from runner.text import lossy_bytes, lossy_text, one_line, text_of, without_colour

_WORD = re.compile(r"""(>[>|]?\s*)?((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|[^\s'"\\|&;<>()])+)""", re.DOTALL)
_SECRET_NAME = re.compile(r"(?i)(^|_)((api)?key|token|secret|password)$")
_CANNOT_RUN = (126, 127)
_DIGESTED = 2**20
"""Bytes of each file that the command names, which may be a model's weights."""


class CommandModel:
    calls_tools = False

    def __init__(self, settings: CommandSettings, environ: Mapping[str, str]) -> None:
        self.name = settings.name
        self.asked_with = settings.asked_with
        self.identity = _WORD.sub(lambda word: _with_digest(word, settings.folder), settings.command)
        self.edit_format = settings.edit_format
        self.concurrency = settings.concurrency
        self._settings, self._environ = settings, dict(environ)
        self._command = _WORD.sub(lambda word: _anchored(word, settings.folder), settings.command)
        self._redactor = Redactor(value.strip() for name, value in environ.items() if _SECRET_NAME.search(name))
        self._throttle = Throttle(settings.concurrency)
        self._closed = threading.Event()
        self._check()

    def close(self) -> None:
        """Stops the commands that are under way, and returns when each is dead and its folder gone."""
        self._closed.set()
        self._throttle.drain()

    def ask(self, request: Request) -> Reply:
        prompt = lossy_bytes(_prompt(self._settings.with_system(request.messages)))
        environ = {**self._environ, "SCAR_CASE": request.case, "SCAR_REPEAT": str(request.repeat)}
        with self._throttle.slot(lambda: request.stop.is_set() or self._closed.is_set()):
            start = time.monotonic()
            try:
                done = run_shell(self._command, prompt, environ, self._settings.timeout, self._closed)
            except OSError as error:
                raise ModelFault(f"cannot start the command: {error.strerror}") from None
            elapsed = round((time.monotonic() - start) * 1000)
        text = text_of(done.stdout)
        # No output is a reply too: an agent that changed nothing has an empty `git diff`, and that counts against it.
        if not done.overflowed and done.status != 0:
            raise self._fault(done.status, lossy_text(done.stderr or done.stdout))
        reply = Reply(text, cut_off=done.overflowed, model_ms=elapsed)
        return self._redactor.reply(reply, prompt_text(request.messages))

    def _fault(self, status: int | None, output: str) -> ModelFault:
        said = self._redactor.said(without_colour(output), len(output) * 6 + 1)[-300:]
        detail = f" ({said})" if said else ""
        if status is None:
            limit = self._settings.timeout
            return ModelFault(f"the command did not finish within {limit:g} s{detail}; raise --request-timeout")
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        mend = "try it by hand in an empty folder, with a prompt on stdin"
        return ModelFault(f"the command {how}{detail}; {mend}", fatal=status in _CANNOT_RUN)

    def _check(self) -> None:
        """Raises InputError unless the shell says that the command parses and its program exists. Nothing is run."""
        label = one_line(self.name, 80)
        words = [word[2] for word in _WORD.finditer(self._command) if not word[1] and not re.match(r"\w+=", word[2])]
        if not words:
            raise InputError(f'{label}: the command is empty; give one, as in -m "cmd:llm -m MODEL"')
        if not Path(SHELL).exists():
            raise InputError(f"{label}: a command needs {SHELL}; on Windows, run scar in WSL")
        if complaint := self._shell("-n", "-c", self._command).stderr:
            raise InputError(f"{label}: the shell cannot read it ({self._redactor.said(complaint)}); check its quotes")
        if not re.search(r"[$`]|^~", words[0]) and not re.search(r"\bPATH=", self._command):
            program = shlex.split(words[0])[0]
            test = 'test -f "$1" && test -x "$1"' if "/" in program else 'command -v "$1"'
            if self._shell("-c", test, "sh", program).returncode:
                mend = "make it executable" if Path(program).is_absolute() and Path(program).is_file() else None
                raise InputError(f'{label}: cannot run "{one_line(program)}"; {mend or "install it, or give its path"}')

    def _shell(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [SHELL, *arguments], env=self._environ, input="", capture_output=True, text=True, errors="replace"
        )


def _named_file(word: re.Match[str], folder: Path) -> Path | None:
    """The file that a word of the command names, as in `python ask.py`. One that is redirected to is not."""
    try:
        (name,) = shlex.split(word[2])
        is_file = not word[1] and re.search(r"[./]", name) and (folder / name).is_file()
    except (ValueError, OSError):
        return None
    return folder / name if is_file else None


def _anchored(word: re.Match[str], folder: Path) -> str:
    """The word, such that it names the same file from the empty folder."""
    file = _named_file(word, folder)
    return shlex.quote(str(file)) if file else word[0]


def _with_digest(word: re.Match[str], folder: Path) -> str:
    """The word and what its file holds, since an edited script is another model."""
    file = _named_file(word, folder)
    if file is None or not os.access(file, os.R_OK):
        return word[0]
    with file.open("rb") as opened:
        return f"{word[0]}@{file.stat().st_size}:{hashlib.sha256(opened.read(_DIGESTED)).hexdigest()}"


def _prompt(messages: Sequence[Mapping[str, Any]]) -> str:
    """The messages as one text. Roles are named only if the model has already spoken."""
    labelled = any(message.get("role") == "assistant" for message in messages)
    texts = [(f"[{each.get('role')}]\n" if labelled else "") + plain_text(each.get("content")) for each in messages]
    return "\n\n".join(texts)
