"""Keeping keys out of everything that is stored or shown."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from urllib.parse import quote

from runner.models.model import Reply, ToolUse
from runner.text import one_line, without_colour

MASK = "[key]"


class Redactor:
    def __init__(self, secrets: Iterable[str | None]) -> None:
        spellings = {
            spelling
            for secret in secrets
            if secret
            for spelling in (secret, quote(secret, safe=""), json.dumps(secret)[1:-1], secret.replace("/", "\\/"))
        }
        self._secrets = sorted(spellings, key=len, reverse=True)

    def said(self, text: str, most: int = 300) -> str:
        """Another's words as one line, with keys masked. A short key such as "x" is masked only if it stands alone."""
        text = without_colour(text)
        for secret in self._secrets:
            alone = rf"(?<![\w-]){re.escape(secret)}(?![\w-])"
            text = text.replace(secret, MASK) if len(secret) >= 8 else re.sub(alone, MASK, text)
        return one_line(text, most)

    def reply(self, reply: Reply, prompt: str) -> Reply:
        """The reply with its keys masked.

        A changed letter can change a verdict. So the text keeps a placeholder such as "EMPTY", and also a key that
        is in the prompt: that one is part of the case, and a diff may need it as context.
        """
        return replace(
            reply,
            text=self.masked(reply.text, prompt),
            tool_use=reply.tool_use and self._tool_use(reply.tool_use, prompt),
            refusal=reply.refusal and self.said(reply.refusal, 1000),
            finish_reason=reply.finish_reason and self.name(reply.finish_reason),
            served_model=reply.served_model and self.name(reply.served_model),
        )

    def masked(self, text: str, prompt: str) -> str:
        for secret in self._secrets:
            if secret in text and _unguessable(secret) and secret not in prompt:
                text = text.replace(secret, MASK)
        return text

    def _tool_use(self, use: ToolUse, prompt: str) -> ToolUse:
        calls = tuple(replace(call, arguments=self.masked(call.arguments, prompt)) for call in use.calls)
        native = json.loads(self.masked(json.dumps(use.native), prompt))
        return ToolUse(calls, self.masked(use.reasoning, prompt), tuple(native))

    def name(self, name: str) -> str:
        """A name from the server, with only long keys masked: the key "ollama" must not spoil "ollama/llama3"."""
        for secret in self._secrets:
            if len(secret) >= 8:
                name = name.replace(secret, MASK)
        return one_line(name, 200)


def _unguessable(secret: str) -> bool:
    mixed = secret.lower() != secret.upper() and any(char.isdigit() for char in secret)
    return len(secret) >= (8 if mixed else 12)
