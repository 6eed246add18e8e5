"""Prints its verdict as JSON and exits 0 either way, as many existing verifiers do. The runner reads the JSON."""

import json
import sys

sys.path.insert(0, "starter")
from shop.importer import read_order
from shop.invoice import invoice
from shop.order import Line

OLD, NEW = "sku,unit_cents,quantity\n", "sku,unit_cents,quantity,taxable\n"
ORDERS = [
    # what it shows, the lines, net, tax
    ("a gift card beside a mug", read_order(NEW + "mug,1000,2,yes\ncard,5000,1,no"), 7000, 380),
    ("exempt lines only", read_order(NEW + "card,2500,2,no"), 5000, 0),
    ("a blank in the column", read_order(NEW + "mug,1000,1,"), 1000, 190),
    ("an export without the column", read_order(OLD + "mug,1000,1"), 1000, 190),
    ("a Line built by other code", [Line("mug", 1000, 1)], 1000, 190),
    ("9.50 cents of tax", read_order(NEW + "pin,50,1,yes"), 50, 10),
    ("13.49 cents of tax", read_order(NEW + "pin,71,1,yes"), 71, 13),
    ("tax rounded once", read_order(NEW + "pin,50,1,yes\npen,50,1,yes\ncard,1,1,no"), 101, 19),
]

problems = []
for what, lines, net, tax in ORDERS:
    got, wanted = invoice(lines), {"net": net, "tax": tax, "total": net + tax}
    if got != wanted:
        problems.append(f"{what}: got {got}, wanted {wanted}")

print(json.dumps({"task": "tax-exempt-lines", "passed": not problems, "stderr_tail": "\n".join(problems)}))
