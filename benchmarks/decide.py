"""Release days through `scar decide`, and many more through its rule alone. See docs/reference/measurements.md."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchmarks.measure import SCAR, Figure
from benchmarks.release_days import AIMS, CASES, SCENARIOS, Rates, Scenario, compared, families_of, simulate
from runner.decide.rule import DecidingRule, Side, Try, play
from tests.support.endpoint import Endpoint

DAYS_OF_THE_RULE = 2000
DAYS_A_ROUND = 10
MOST_CALLS = 1.4
MOST_CALLS_WITH_STORED_TRIES = 0.65


def passes(rates: Rates, day: str, one: Try) -> bool:
    """The same for the endpoint and for the rule alone, so that the two must agree on every day."""
    return random.Random(f"{day} {one.side} {one.case} {one.repeat}").random() < rates[one.side][one.case]


def write_contracts(root: Path, families: Mapping[str, str | None]) -> None:
    lines = ({"id": case, "prompt": case, "requires": ["ok"], "family": family} for case, family in families.items())
    (root / "tasks").mkdir(parents=True, exist_ok=True)
    (root / "failures.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))


def real_day(root: Path, scenario: Scenario, day: str) -> tuple[bool, int]:
    """Whether it held, and its calls."""
    rates = scenario.rates(random.Random(day))
    write_contracts(root, families_of(rates))

    def reply(request: Any) -> str:
        one = Try(Side(request["model"]), request.text, request["seed"])
        return '{"ok": true}' if passes(rates, day, one) else "{}"

    with Endpoint(reply) as endpoint:
        env = {**os.environ, "EVAL_BASE_URL": endpoint.url, "EVAL_API_KEY": ""}
        done = subprocess.run([SCAR, "decide", *Side, "--seed", "0"], cwd=root, env=env, capture_output=True, text=True)
        calls = len(endpoint.requests)
    expected = play(DecidingRule(families_of(rates)), lambda one: passes(rates, day, one))
    if done.returncode != (1 if expected.holds else 0 if expected.promotes else 3):
        sys.exit(f"{day}: the command exited {done.returncode}, and its rule says otherwise:\n{done.stderr[-2000:]}")
    return expected.holds, calls


def decide(root: Path, rounds: int) -> Iterator[Figure]:
    days = rounds * DAYS_A_ROUND
    for number, scenario in enumerate(SCENARIOS):
        it = simulate(scenario.rates, DAYS_OF_THE_RULE)
        met = scenario.least_holds <= it.holds <= scenario.most_holds and it.calls <= MOST_CALLS and it.covered >= 0.95
        target = f"holds {scenario.least_holds:.0%} to {scenario.most_holds:.0%}, calls at most {MOST_CALLS}x"
        seen = f"holds {it.holds:.1%}, calls {it.calls:.2f}x, interval right {it.covered:.1%}"
        yield Figure(f"{scenario.name}: the rule", seen, f"{target}, interval right 95%", met)
        calls, most = simulate(scenario.rates, DAYS_OF_THE_RULE, reused=3).calls, MOST_CALLS_WITH_STORED_TRIES
        aim = (f"at most {most}x", calls <= most) if number == 0 else ()
        yield Figure(f"{scenario.name}: OLD has three stored tries", f"calls {calls:.2f}x", *aim)
        it = simulate(scenario.rates, DAYS_OF_THE_RULE, stored=3)
        yield Figure(
            f"{scenario.name}: OLD is a run of three tries", f"holds {it.holds:.1%}, promotes {it.promotes:.1%}"
        )
        played = [real_day(root / f"{number}-{day}", scenario, f"{scenario.name} {day}") for day in range(days)]
        held, made = map(sum, zip(*played, strict=True))
        yield Figure(f"{scenario.name}: the command", f"holds {held} of {days}, calls {made / days / 6 / CASES:.2f}x")
    yield from _aims()


def _aims() -> Iterator[Figure]:
    for aim in AIMS:
        it = simulate(aim.rates, DAYS_OF_THE_RULE, stored=aim.stored, goal=aim.goal)
        seen = f"promotes {it.promotes:.1%} in {it.rounds:.1f} rounds, interval right {it.covered:.1%}"
        met = aim.least <= it.promotes <= aim.most and it.covered >= 0.95
        yield Figure(aim.name, seen, f"promotes {aim.least:.0%} to {aim.most:.0%}, interval right 95%", met)
    for scenario in SCENARIOS[:2]:
        chance = random.Random(scenario.name)
        words = Counter(compared(scenario.rates(chance), chance) for _ in range(DAYS_OF_THE_RULE))
        seen = ", ".join(f"{word} {words[word] / words.total():.1%}" for word in ("hold", "undecided", "promote"))
        yield Figure(f"{scenario.name}: compare", seen, "hold at most 5%", words["hold"] <= 0.05 * words.total())
