"""What the launcher of check.py (runner/inside/launcher.py) wrote into the log, and the log without it."""

import re
from dataclasses import dataclass

LAUNCHER = ".scar/launcher"
"""Its path in /case."""

_LAUNCHER_FRAME = re.compile(rf'^ *File "/case/{re.escape(LAUNCHER)}", line .*\n(?:    .*\n)*+', re.M)


@dataclass(frozen=True)
class Marks:
    started: bool = False
    done: bool = False
    """The last word was the verifier's: it reached its end, or itself called for the exit."""
    ended_at: str | None = None
    """Where starter code ended the process, such as `starter/app.py:3`."""
    unparsed: str | None = None
    """`LINE: CAUSE`, if check.py does not parse."""


def mark_pattern(token: str) -> str:
    """The pattern of the launcher's marks. The token is random, so that no output is taken for one by chance."""
    return rf"<scar {token} (\d{{1,9}}) ([a-z]+) ?(.{{0,300}})>"


def read_marks(log: str, token: str) -> tuple[Marks, str]:
    pattern = re.compile(mark_pattern(token) + r"\n?")
    # Marks are numbered, as those from the middle of a long log may be repeated or out of order.
    found = sorted((int(number), kind, detail) for number, kind, detail in pattern.findall(log))
    clean = _LAUNCHER_FRAME.sub("", pattern.sub("", log))
    if not found:
        return Marks(), clean
    (_, first, problem), (_, last, place) = found[0], found[-1]
    marks = Marks(
        started=True,
        done=last == "done",
        ended_at=place if last == "starter" else None,
        unparsed=problem if first == "unparsed" else None,
    )
    return marks, clean
