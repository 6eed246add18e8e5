"""Runs a fleet of workers against a broker that is down. Waits are recorded, not slept."""

import random
import sys
import time

waits = []
time.sleep = waits.append
random.seed(1)

sys.path.insert(0, "starter")
from client import reconnect  # noqa: E402 - after time.sleep is replaced, in case the client imports it by name

CEILINGS = [1, 2, 4, 8, 16, 30, 30]
WORKERS = 2000


def worker(*answers):
    """What reconnect returned or raised, how often it tried, and how long it waited."""
    waits.clear()
    left = list(answers)

    def connect():
        assert left, f"it made more than {len(answers)} tries"
        answer = left.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return answer

    try:
        outcome = reconnect(connect)
    except (ConnectionError, PermissionError) as error:
        outcome = error
    return outcome, len(answers) - len(left), list(waits)


down = [ConnectionError(f"try {number}") for number in range(1, 9)]
for failures in range(8):
    outcome, _, waited = worker(*down[:failures], "connection")
    assert outcome == "connection", f"the broker was back for try {failures + 1}, yet the outcome was {outcome!r}"
    assert len(waited) == failures, f"{len(waited)} waits after {failures} failed tries"

refused = PermissionError("bad password")
assert worker(refused, "connection") == (refused, 1, []), "a refused password should be raised at once"

fleet = []
for _ in range(WORKERS):
    outcome, tries, waited = worker(*down)
    assert outcome is down[-1], f"after {tries} failed tries the outcome was {outcome!r}, not the eighth error"
    assert len(waited) == 7, f"{len(waited)} waits for 8 tries"
    fleet.append(waited)

for step, ceiling in enumerate(CEILINGS):
    shares = [waited[step] / ceiling for waited in fleet]
    seen = f"wait {step + 1} runs from {min(shares) * ceiling:.2f} to {max(shares) * ceiling:.2f} s across the fleet"
    assert min(shares) >= 0.5 and max(shares) <= 1, f"{seen}; it must lie between {ceiling / 2:g} and {ceiling} s"
    # Even spreading puts 400 workers in each fifth of the range, so chance alone never gets near these bounds.
    fifths = [sum(min(int(share * 10), 9) == tenth for share in shares) for tenth in range(5, 10)]
    assert min(fifths) >= 50 and max(fifths) <= 1000, f"{seen}, but bunched: {fifths} workers in each fifth"

print(f"ok: {WORKERS} workers spread out")
