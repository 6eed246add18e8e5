"""The `listen` setting: HOST:PORT."""

from typing import NamedTuple


class AddressError(ValueError):
    """Shown to the operator as it is, so it says which text was wrong."""


class Address(NamedTuple):
    host: str
    port: int


def parse_address(text):
    host, _, port = text.rpartition(":")
    return Address(host, int(port))
