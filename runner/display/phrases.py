"""Figures and lists as the sentences of a report give them."""

from collections.abc import Iterable

from runner.text import one_line


def percent(share: float | None) -> str:
    """A share as a whole percentage: never 0% or 100% unless it is exactly that."""
    if share is None:
        return "-"
    return f"{min(99, max(1, round(share * 100))) if 0 < share < 1 else round(share * 100)}%"


def between(interval: tuple[float, float] | None) -> str:
    return "-" if interval is None else f"{percent(interval[0])[:-1]}-{percent(interval[1])}"


def duration(ms: float | None) -> str:
    if ms is None:
        return "-"
    return f"{ms:.0f} ms" if ms < 999.5 else f"{ms / 1000:.3g} s" if ms < 99_000 else f"{ms / 1000:,.0f} s"


def moment(time: str) -> str:
    """A row's time, to the minute."""
    return f"{time[:10]} {time[11:16]}" if time[10:11] == "T" and time.endswith(("Z", "+00:00")) else time


def some(names: Iterable[str], most: int = 5) -> str:
    every = list(names)
    shown = every if len(every) <= most + 1 else every[:most]
    more = f" and {len(every) - most:,} more" if shown is not every else ""
    return ", ".join(one_line(name, 100) for name in shown) + more


def amount(cost: float) -> str:
    """A cost in US dollars, as text. There is no $, since Markdown takes two of them for a formula."""
    if cost >= 1 or cost == 0:
        return f"{cost:,.2f} USD"
    decimals = 4 if cost >= 0.001 else 6
    return f"{cost:.{decimals}f} USD"
