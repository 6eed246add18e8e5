"""How often `scar watch` cries wolf, and how soon it sees a fall, on nights drawn from published pass rates."""

import random
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.measure import Figure
from benchmarks.release_days import AGENT, CASES, MODEL
from runner.reports.alarm import Alarm

YEARS, FALLS, QUIET_NIGHTS = 400, 1000, 30


def _rates(histogram: Sequence[int], chance: random.Random) -> list[float]:
    return chance.choices([passes / (len(histogram) - 1) for passes in range(len(histogram))], histogram, k=CASES)


def _nights_to_an_alarm(alarm: Alarm, rates: Sequence[float], most: int, chance: random.Random) -> int | None:
    for night in range(1, most + 1):
        alarm.add({str(case): chance.random() < rate for case, rate in enumerate(rates)})
        if alarm.fell_at is not None:
            return night
    return None


def _delays(suites: Sequence[Sequence[float]], factor: float, chance: random.Random) -> list[int]:
    """The nights from a fall to its alarm, where no false one came before. 99 stands for none."""
    alarms = [(Alarm(), rates) for rates in suites]
    quiet = [(alarm, rates) for alarm, rates in alarms if not _nights_to_an_alarm(alarm, rates, QUIET_NIGHTS, chance)]
    return [_nights_to_an_alarm(alarm, [factor * it for it in rates], 60, chance) or 99 for alarm, rates in quiet]


def watch(root: Path, rounds: int) -> Iterator[Figure]:
    chance = random.Random(0)
    for name, histogram in (("a model", MODEL), ("an agent", AGENT)):
        years = [_nights_to_an_alarm(Alarm(), _rates(histogram, chance), 365, chance) for _ in range(YEARS)]
        false = statistics.fmean(map(bool, years))
        yield Figure(f"{name}: years with a false alarm", f"{false:.1%}", "at most 25%", false <= 0.25)
        delays = _delays([_rates(histogram, chance) for _ in range(FALLS)], 0.5, chance)
        soon = statistics.fmean(delay <= 3 for delay in delays)
        yield Figure(f"{name}: 30 cases halved, seen within three nights", f"{soon:.1%}", "at least 90%", soon >= 0.9)
    delays = _delays([[0.8] * 12] * FALLS, 0.55 / 0.8, chance)
    yield Figure("12 cases fall from 80% to 55%: nights to the alarm", f"{statistics.median(delays):g} (median)")
