"""Walk through listings of every small size, as a customer would."""

import sys

sys.path.insert(0, "starter")
import paging

listings = [(total, per_page) for per_page in (20, 1, 2, 7) for total in range(62)]
for total, per_page in listings:
    orders = list(range(total))
    wanted = [orders[start : start + per_page] for start in range(0, total, per_page)] or [[]]
    where = f"{total} orders at {per_page} a page"

    footer = paging.footer(total, 1, per_page)
    assert footer == f"page 1 of {len(wanted)}", f"{where}: the footer says {footer!r}, not 'page 1 of {len(wanted)}'"
    for number, rows in enumerate(wanted, 1):
        assert paging.page(orders, number, per_page) == rows, f"{where}: page {number} should hold {rows}"
    for number in (0, len(wanted) + 1):
        try:
            paging.page(orders, number, per_page)
        except IndexError:
            continue
        raise AssertionError(f"{where}: page {number} does not exist, yet it was served")

print(f"ok: {len(listings)} listings")
