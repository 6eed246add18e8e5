import os
import signal
from pathlib import Path

import pytest

from tests.support.review import program
from tests.support.workspace import Space

pytest_plugins = ["tests.support.sandboxes", "tests.support.wheel"]

_USERS_OWN = ("EVAL_", "MODEL_", "OPENAI_", "ANTHROPIC_", "NO_COLOR", "FORCE_COLOR", "SCAR_SANDBOX")


_SLOW_FIXTURES = {"sandboxed", "sandbox_kind", "any_sandbox", "docker_sandbox", "bwrap_sandbox", "browser"}
_SLOW_MARKERS = {"docker", "bwrap", "slow"}


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out the tests that need a sandbox or a browser")
    parser.addoption("--record", action="store_true", help="write tests/recorded/ from what is printed now")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick"):
        config.hook.pytest_deselected(items=[item for item in items if _is_slow(item)])
        items[:] = [item for item in items if not _is_slow(item)]


def _is_slow(item):
    if "cluster" in item.nodeid.partition("::")[0]:
        return True
    return bool(_SLOW_FIXTURES & {*item.fixturenames} or _SLOW_MARKERS & {mark.name for mark in item.iter_markers()})


def pytest_configure():
    """Started with `&` from a script, or by `nohup`, the tests' processes would ignore the signals they get."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    # Otherwise each of the hundreds of `scar` processes would compile the package anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.fixture(autouse=True)
def _no_real_endpoint(monkeypatch):
    """Whoever runs the tests may have a real endpoint and key set, and no test may reach those."""
    for name in list(os.environ):
        if name.startswith(_USERS_OWN):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SCAR_TRACEBACK", "1")  # No test lets one pass.


@pytest.fixture
def space(tmp_path, monkeypatch):
    """An empty workspace, which is also the current folder."""
    root = tmp_path / "work space"
    (root / "tasks").mkdir(parents=True)
    monkeypatch.chdir(root)
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    space = Space(root)
    yield space
    space.end_processes()


@pytest.fixture
def sandboxed(space, monkeypatch):
    """`space`, for a test that runs verifiers and does not care where: in the quickest sandbox that there is."""
    from tests.support.sandboxes import require, why_missing

    kind = "docker" if why_missing("bwrap") or not os.path.exists("/usr/bin/python3") else "bwrap"
    require(kind)
    monkeypatch.setenv("SCAR_SANDBOX", kind)
    return space


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright's event loop would still be running under later tests."""
    from playwright.sync_api import sync_playwright

    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def recorded(request):
    """Holds a text to the file of that name in tests/recorded/."""

    def compare(name, text):
        file = Path(__file__).with_name("recorded") / name
        if request.config.getoption("--record"):
            file.write_text(text, encoding="utf-8")
        assert text == file.read_text(encoding="utf-8"), f"if {name} is meant to change: make test ARGS=--record"

    return compare
