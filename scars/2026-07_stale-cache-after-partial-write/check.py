"""Fails a batch at each of its writes, before and after the write lands. The verdict is the JSON that it prints."""

import json
import sys

sys.path.insert(0, "starter")
from prices import PriceBook, StoreError

OLD = {"mug": 900, "pen": 150, "cap": 1200, "bag": 2500}
NEW = {"mug": 950, "pen": 175, "cap": 1100}


class Store:
    def __init__(self, failing, lands):
        self.prices, self.reads, self.failing, self.lands = dict(OLD), [], failing, lands

    def read(self, sku):
        self.reads.append(sku)
        return self.prices[sku]

    def write(self, sku, cents):
        if sku != self.failing or self.lands:
            self.prices[sku] = cents
        if sku == self.failing:
            raise StoreError(sku)


def problems_of(store, cached):
    book = PriceBook(store)
    for sku in cached:
        book.get(sku)
    store.reads.clear()
    try:
        book.update(dict(NEW))
    except StoreError:
        pass
    else:
        if store.failing:
            yield "the error never reached the caller"
        elif store.prices != OLD | NEW:
            yield f"the store holds {store.prices}"
    for sku, cents in store.prices.items():
        before = len(store.reads)
        if (got := [book.get(sku), book.get(sku)]) != [cents, cents]:
            yield f"get({sku!r}) gives {got[0]}, then {got[1]}, and the store holds {cents}"
        if len(store.reads) - before > 1:
            yield f"two gets of {sku!r} cost {len(store.reads) - before} reads"
    if "bag" in store.reads:
        yield "'bag' was not in the update, yet it was read again"


SCENARIOS = {"no write fails": (None, False)}
for sku in NEW:
    SCENARIOS[f"the write of {sku!r} is refused"] = (sku, False)
    SCENARIOS[f"the write of {sku!r} lands, but raises"] = (sku, True)

problems = {
    f"when {name}: {problem}": None
    for name, scenario in SCENARIOS.items()
    for cached in (OLD, ["bag"])
    for problem in problems_of(Store(*scenario), cached)
}
print(json.dumps({"task": "stale-cache", "passed": not problems, "stderr_tail": "\n".join(problems)}))
