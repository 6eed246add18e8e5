TAX_PERCENT = 19


def invoice(lines):
    """Net, tax and total, in cents."""
    net = sum(line.cents for line in lines)
    tax = (net * TAX_PERCENT + 50) // 100
    return {"net": net, "tax": tax, "total": net + tax}
