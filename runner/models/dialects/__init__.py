"""The three wire formats. Each says how a request is worded and how a reply is read, and nothing else."""

from runner.models.dialects.chat import Chat
from runner.models.dialects.dialect import Dialect
from runner.models.dialects.messages import Messages
from runner.models.dialects.responses import Responses

DIALECTS: dict[str, Dialect] = {"chat": Chat(), "messages": Messages(), "responses": Responses()}
