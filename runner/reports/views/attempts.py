"""Words for one attempt, which every view shares."""

from runner.results.row import Row
from runner.text import counted

MOST_CHARS = 20_000


def outcome(row: Row) -> str:
    return row.outcome + (f" ({row.reason})" if row.reason else "")


def head(text: str) -> str:
    if len(text) <= MOST_CHARS:
        return text
    return f"{text[:MOST_CHARS]}\n… {counted(len(text) - MOST_CHARS, 'more character')}; `scar show` has them all"


def tail(log: str) -> str:
    return log if len(log) <= MOST_CHARS else f"…{log[-MOST_CHARS:]}"
