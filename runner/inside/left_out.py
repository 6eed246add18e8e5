"""A pytest plugin, written by `scar new`, that chooses the tests by the two files beside it.

left_out.json lists the tests and files that do not count. In chosen.json, `first` lists the tests that show the bug,
`only`, unless it is null, all that are run, and `plain` turns off coverage and parallel workers.

pytest's own --deselect goes by prefix: leaving out test_parse would take test_parse_empty with it.
"""

import json
import os
from typing import Any

import pytest

_STARTER = "/case/starter"
_REST_NOT_RUN = "the tests that show the bug fail, so the rest are not run"


def _read(name: str) -> Any:
    with open(os.path.join(os.path.dirname(__file__), name), encoding="utf-8") as file:
        return json.load(file)


def _names(names: Any) -> Any:
    """A name has … for a part that changes from run to run. Then it stands for the test with all its parameters."""
    return {name.partition("[")[0] if "…" in name else name for name in names}


_CHOSEN = _read("chosen.json")
_LEFT_OUT, _FIRST, _ONLY = _names(_read("left_out.json")), _names(_CHOSEN["first"]), _names(_CHOSEN["only"] or ())
_ONLY_FILES = {os.path.join(_STARTER, name.partition("::")[0]) for name in _ONLY}


def name_of(nodeid: str, config: Any) -> str:
    """Gives a test's name with its file's path from the starter's top, whatever pytest takes for its root."""
    file, separator, test = nodeid.partition("::")
    root = getattr(config, "rootpath", None) or config.rootdir
    return os.path.relpath(os.path.join(str(root), file), _STARTER) + separator + test


def _is_among(names: Any, item: Any) -> bool:
    name = name_of(item.nodeid, item.config)
    return name in names or name.partition("[")[0] in names


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: Any) -> Any:
    known = early_config.known_args_namespace
    if _CHOSEN["plain"] and hasattr(known, "no_cov"):
        known.no_cov = True
        args.append("--no-cov")
    if _CHOSEN["plain"] and hasattr(known, "numprocesses"):
        args.append("-n0")
    yield


def pytest_configure(config: Any) -> None:
    files = [os.path.join(_STARTER, name) for name in _LEFT_OUT if "::" not in name]
    config.option.ignore = [*(config.option.ignore or ()), *files]


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Any:
    """Passes over a file that has none of the chosen tests, which may not even load."""
    is_unchosen = _ONLY and isinstance(collector, pytest.Module) and not isinstance(collector, pytest.Package)
    if is_unchosen and str(getattr(collector, "path", None) or collector.fspath) not in _ONLY_FILES:
        collector.collect = list
    yield


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: Any, items: Any) -> None:
    first, others, unwanted = [], [], []
    for item in items:
        if _is_among(_FIRST, item):
            first.append(item)
        elif _is_among(_LEFT_OUT, item) or (_ONLY and not _is_among(_ONLY, item)):
            unwanted.append(item)
        else:
            others.append(item)
    config.hook.pytest_deselected(items=unwanted)
    items[:] = first + others


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any, nextitem: Any) -> Any:
    yield
    ends_the_first = nextitem is not None and _is_among(_FIRST, item) and not _is_among(_FIRST, nextitem)
    if ends_the_first and item.session.testsfailed:
        item.session.shouldfail = _REST_NOT_RUN
