import pytest
from address import AddressError, parse_address

GOOD = {
    "db:5432": ("db", 5432),
    "db:1": ("db", 1),
    "db:65535": ("db", 65535),
    "0.0.0.0:80": ("0.0.0.0", 80),
    "[::1]:8080": ("[::1]", 8080),
}
BAD_HOSTS = ["", "8080", ":8080", "my db:80", " db:80"]
# int() takes most of these; the last two are digits to str.isdigit() as well.
BAD_PORTS = ["", "0", "65536", "http", "-1", "+80", "8_0", " 80", "80 ", "\u0668\u0660", "\u00b2"]


@pytest.mark.parametrize("text", GOOD)
def test_a_good_address_parses_as_before(text):
    address = parse_address(text)
    assert (address.host, address.port) == GOOD[text]


@pytest.mark.parametrize("text", BAD_HOSTS + [f"db:{port}" for port in BAD_PORTS])
def test_a_bad_address_is_refused_by_name(text):
    with pytest.raises(AddressError) as refusal:
        parse_address(text)
    assert text in str(refusal.value), "the message should hold the offending text"
