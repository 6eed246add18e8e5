from checkout import total


def test_shipping_is_added():
    assert total([1200, 800]) == 2500


def test_a_coupon_is_taken_off():
    assert total([1200, 800], coupon=300) == 2200
    assert total([900], coupon=900) == 500


def test_a_large_coupon_leaves_the_shipping_to_pay():
    assert total([400], coupon=2000) == 500
