import pytest

from tests.support.review import program


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would still be running under later tests."""
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
