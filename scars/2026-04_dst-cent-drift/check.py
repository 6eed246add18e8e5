"""The days' lengths are written out here, so the verifier shares no date arithmetic with the code that it judges."""

import sys
from datetime import date
from fractions import Fraction

sys.path.insert(0, "starter")
from billing import daily_charges

PERIODS = [
    # zone, first day, days, the minutes in each day that does not have 24 hours
    ("Europe/Berlin", date(2026, 3, 1), 31, {29: 23 * 60}),
    ("Europe/Berlin", date(2026, 10, 1), 31, {25: 25 * 60}),
    ("America/New_York", date(2026, 3, 1), 8, {8: 23 * 60}),
    ("Australia/Lord_Howe", date(2026, 4, 1), 30, {5: 24 * 60 + 30}),
    ("UTC", date(2026, 6, 1), 30, {}),
    ("UTC", date(2026, 6, 1), 1, {}),
]

for zone, first, days, odd_days in PERIODS:
    minutes = [odd_days.get(day, 24 * 60) for day in range(1, days + 1)]
    for paid in (99_900, 1_234_567, 100, 1, 0):
        where = f"{paid} cents over {days} days from {first} in {zone}"
        charges = daily_charges(paid, first, days, zone)
        assert [type(charge) for charge in charges] == [int] * days, f"{where}: not one int for each day: {charges}"
        assert sum(charges) == paid, f"{where}: the days add up to {sum(charges)}"
        for day, (charge, length) in enumerate(zip(charges, minutes, strict=True), 1):
            share = Fraction(paid * length, sum(minutes))
            assert abs(charge - share) <= 1, f"{where}: day {day} is charged {charge}, its share is {float(share):.2f}"

print(f"ok: {len(PERIODS)} periods")
