"""What a parcel costs to send. A kilo that is begun counts in full."""

import math


def shipping_cents(zone, grams):
    kilos = math.ceil(grams / 1000)
    if zone == "domestic":
        if kilos <= 2:
            return 490
        return 490 + (kilos - 2) * 80
    if zone == "europe":
        if kilos > 1:
            return 990 + (kilos - 1) * 250
        return 990
    if zone == "world":
        return 1500 + kilos * 600
    raise ValueError(f"we do not ship to {zone}")
