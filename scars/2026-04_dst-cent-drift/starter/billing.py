"""Revenue is booked by the day, in the customer's own time zone."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo


def _midnight(day, zone):
    return datetime.combine(day, time(), ZoneInfo(zone))


def daily_charges(total_cents, first, days, zone):
    """Spread `total_cents` over `days` local days, starting on the date `first`."""
    period = _midnight(first + timedelta(days=days), zone).timestamp() - _midnight(first, zone).timestamp()
    charges = []
    for offset in range(days):
        day = first + timedelta(days=offset)
        length = _midnight(day + timedelta(days=1), zone) - _midnight(day, zone)
        charges.append(round(total_cents * length.total_seconds() / period))
    return charges
