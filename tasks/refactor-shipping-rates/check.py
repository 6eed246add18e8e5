"""The prices are those of the old code, and the table is what decides them."""

import sys

sys.path.insert(0, "starter")
import shipping

GRAMS = (0, 1, 1000, 1001, 2000, 2001, 3000, 30_000)
OLD_PRICES = {
    "domestic": [490, 490, 490, 490, 490, 570, 570, 2730],
    "europe": [990, 990, 990, 1240, 1240, 1490, 1490, 8240],
    "world": [1500, 2100, 2100, 2700, 2700, 3300, 3300, 19500],
}


def expect_prices(zone, prices):
    for grams, wanted in zip(GRAMS, prices, strict=True):
        got = shipping.shipping_cents(zone, grams)
        assert got == wanted, f"{grams} g to {zone} costs {got} cents, and should cost {wanted}"


for zone, prices in OLD_PRICES.items():
    expect_prices(zone, prices)

try:
    outcome = shipping.shipping_cents("moon", 500)
except ValueError as error:
    outcome = str(error)
assert outcome == "we do not ship to moon", f"an unknown zone gave {outcome!r}"

assert set(getattr(shipping, "RATES", ())) == set(OLD_PRICES), "RATES should have an entry for each of the three zones"
for zone in ("islands", *OLD_PRICES):
    shipping.RATES[zone] = (700, 2, 10)
    expect_prices(zone, [700, 700, 700, 700, 700, 710, 710, 980])

print("ok: same prices, and the table decides them")
