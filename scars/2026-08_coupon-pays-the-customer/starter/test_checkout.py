from checkout import total


def test_shipping_is_added():
    assert total([1200, 800]) == 2500
