"""Prices, read through a cache. This process is the store's only writer."""


class StoreError(Exception):
    """Raised by the store's `write`."""


class PriceBook:
    def __init__(self, store):
        self._store = store
        self._cache = {}

    def get(self, sku):
        if sku not in self._cache:
            self._cache[sku] = self._store.read(sku)
        return self._cache[sku]

    def update(self, prices):
        """Store new prices, given as a dict from SKU to cents."""
        for sku, cents in prices.items():
            self._store.write(sku, cents)
        self._cache.update(prices)
