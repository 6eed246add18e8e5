"""What a customer pays. Amounts are in cents."""

SHIPPING = 500


def total(prices):
    return sum(prices) + SHIPPING
