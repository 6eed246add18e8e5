"""What a log says was not there: a tool, a module, a right to write. Only a control's log is believed."""

import re
from dataclasses import dataclass

from runner.languages import LACK_MESSAGES
from runner.languages.lacks import Lack
from runner.verdict.printed import read_json

_MOST = 20


@dataclass(frozen=True)
class Need:
    lack: Lack
    name: str


def needs_in(log: str) -> list[Need]:
    relayed = [value for _, value in read_json(log).members() if isinstance(value, str)]
    text = "\n".join([log, *relayed])
    found = []
    for message in LACK_MESSAGES:
        found += [Need(message.lack, name) for name in re.findall(message.pattern, text, re.M)]
    return list(dict.fromkeys(found))[:_MOST]
