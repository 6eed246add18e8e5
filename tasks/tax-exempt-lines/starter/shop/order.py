from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    sku: str
    unit_cents: int
    quantity: int

    @property
    def cents(self):
        return self.unit_cents * self.quantity
