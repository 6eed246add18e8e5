"""Fixtures for real sandboxes. A test that needs one this machine lacks is skipped, with the reason.

With SCAR_TEST_ALL_SANDBOXES=1 it fails instead, so that CI cannot pass by skipping.
"""

import os
import secrets
from contextlib import closing
from functools import cache

import pytest

from runner.errors import SandboxFault
from runner.sandbox.choose import open_sandbox

KINDS = ("docker", "bwrap")


def new_run_id():
    return f"test-{secrets.token_hex(6)}"


def opened(kind, *, run=None, slots=None, say=print):
    """A sandbox of the test's own, as a context manager."""
    return closing(open_sandbox(kind, run=run or new_run_id(), slots=slots, say=say))


@cache
def why_missing(kind):
    try:
        with opened(kind):
            return None
    except SandboxFault as fault:
        return str(fault)


def require(kind):
    if reason := why_missing(kind):
        if os.environ.get("SCAR_TEST_ALL_SANDBOXES") == "1":
            pytest.fail(f"SCAR_TEST_ALL_SANDBOXES=1, but {kind} cannot be used: {reason}", pytrace=False)
        pytest.skip(f"needs {kind}: {reason}")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for kind in KINDS:
        if item.get_closest_marker(kind):
            require(kind)


@pytest.fixture(scope="session")
def docker_sandbox():
    require("docker")
    with opened("docker") as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def bwrap_sandbox():
    require("bwrap")
    with opened("bwrap") as sandbox:
        yield sandbox


@pytest.fixture(params=[pytest.param(kind, marks=getattr(pytest.mark, kind)) for kind in KINDS])
def sandbox_kind(request):
    """The name of each back end in turn."""
    return request.param


@pytest.fixture
def sandbox(request, sandbox_kind):
    """Each back end in turn. It is shared between tests, so do not close it."""
    return request.getfixturevalue(f"{sandbox_kind}_sandbox")


@pytest.fixture(scope="session")
def any_sandbox(request):
    """Docker, as for a user, and bubblewrap where there is no engine."""
    if why_missing("docker") and not why_missing("bwrap"):
        return request.getfixturevalue("bwrap_sandbox")
    return request.getfixturevalue("docker_sandbox")
