"""Split a listing into pages, which are numbered from 1."""


def page_count(total, per_page):
    return total // per_page + 1


def page(items, number, per_page):
    if not 1 <= number <= page_count(len(items), per_page):
        raise IndexError(f"there is no page {number}")
    start = (number - 1) * per_page
    return items[start : start + per_page]


def footer(total, number, per_page):
    return f"page {number} of {page_count(total, per_page)}"
