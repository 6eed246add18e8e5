import csv

from .order import Line


def read_order(text):
    """The lines of an order, from the CSV that the web shop exports."""
    return [_line(row) for row in csv.DictReader(text.splitlines())]


def _line(row):
    return Line(row["sku"], int(row["unit_cents"]), int(row["quantity"]))
