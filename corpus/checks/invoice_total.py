def check(answer):
    added = sum(line["cents"] for line in answer["lines"])
    assert added == answer["total_cents"], f"lines: they add up to {added}, but total_cents is {answer['total_cents']}"
    assert added == 2430, f"total_cents: the receipt says 2430, not {added}"
