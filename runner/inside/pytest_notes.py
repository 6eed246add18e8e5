"""A pytest plugin for `scar new`, which notes what each test costs, whether it runs a changed line, and how it fails.

With a budget, it runs the nearest tests first and stops when that is spent. It is no part of the case that is written.
"""

import ast
import builtins
import json
import os
import re
import signal
import time
from importlib.machinery import SourceFileLoader
from typing import Any

import pytest
from left_out import name_of  # type: ignore[import-not-found]

_NOTES = "/run/lock/.scar-pytest-notes"
_STARTER = "/case/starter/"
_LONGEST_MESSAGE = 1500
_LONGEST_VALUE = 600
_WALL_TO_CPU = 6
"""Tests that mostly wait get this many times the budget, by the clock."""
_MODULE_IN_REPR = re.compile(r"(<(?:function |bound method |class ')?)(?:(?:\w+|<locals>)\.)+(?=[\w<])")
"""It would name the file to fix."""

with open(os.path.join(os.path.dirname(__file__), "pytest_notes.json"), encoding="utf-8") as _file:
    _PLAN = json.load(_file)

_tests: Any = {}
_state: Any = {"test": {}, "cpu": 0.0, "wall": 0.0, "not_run": 0}


def pytest_configure(config: Any) -> None:
    config.pluginmanager.register(_Budget())
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True


def _rank(name: str) -> Any:
    """Puts the commit's own tests first, then those named after a file that it changes, then the rest by file."""
    function, _, parameters = name.partition("[")
    if function in _PLAN["changed"]:
        return 0, 0
    words = set(re.findall(r"[\w-]+", parameters))
    for at, word in enumerate(_PLAN["words"]):
        if word in words:
            return 1, at
    return 2, _PLAN["files"].get(name.partition("::")[0], len(_PLAN["files"]))


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config: Any, items: Any) -> Any:
    yield
    if _PLAN["seconds"]:
        items.sort(key=lambda item: _rank(name_of(item.nodeid, config)))


def _cpu() -> float:
    children = os.times()
    return _process_time() + children[2] + children[3]


_process_time, _monotonic = time.process_time, time.monotonic  # A test may freeze the clock.


def _is_late(item: Any) -> bool:
    is_spent = _state["cpu"] > _PLAN["seconds"] or _state["wall"] > _WALL_TO_CPU * _PLAN["seconds"]
    return bool(_PLAN["seconds"]) and is_spent and _rank(name_of(item.nodeid, item.config))[0] > 0


class _Budget:
    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Any:
        if not _is_late(item):
            return None
        _state["not_run"] += 1
        return True


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Any:
    if _is_late(item):
        yield
        return
    test = _state["test"] = _test(item.nodeid)
    test["rank"] = _rank(name_of(item.nodeid, item.config))[0]
    cpu, wall = _cpu(), _monotonic()
    yield
    test["cpu"] = _cpu() - cpu
    if test["rank"]:
        _state["cpu"] += test["cpu"]
        _state["wall"] += _monotonic() - wall


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Any:
    is_timed = _PLAN["seconds"] and _state["test"]["rank"]
    if is_timed:
        signal.signal(signal.SIGALRM, lambda *_: pytest.fail("it takes too long"))
        signal.setitimer(signal.ITIMER_REAL, max(5, 2 * _PLAN["seconds"]))
    yield
    if is_timed:
        signal.setitimer(signal.ITIMER_REAL, 0)


def pytest_assertrepr_compare(op: str, left: Any, right: Any) -> None:
    _state["test"]["compared"] = [_shown(left), _shown(right)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Any:
    report = (yield).get_result()
    test = _test(item.nodeid)
    if not report.failed or test.get("message"):
        return
    test["message"] = _message(report)
    parameters = getattr(getattr(item, "callspec", None), "params", {})
    test["parameters"] = {name: _shown(value) for name, value in parameters.items()}
    function = item.name.partition("[")[0]
    entries = [entry for entry in getattr(call.excinfo, "traceback", ()) if entry.name == function]
    if entries and call.when == "call":
        test["line"] = entries[0].lineno + 1
        test["variables"] = {name: _shown(value) for name, value in entries[0].locals.items() if name.isidentifier()}


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _test(report.nodeid.partition("::")[0])["message"] = _message(report)


def pytest_runtest_logreport(report: Any) -> None:
    """Under xdist, this is all that the first process learns."""
    test = _test(report.nodeid)
    if report.failed:
        test.setdefault("message", _message(report))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    tests = {name_of(nodeid, terminalreporter.config): test for nodeid, test in _tests.items()}
    with open(_NOTES, "a", encoding="utf-8", errors="replace") as file:
        file.write(json.dumps({"tests": tests, "not_run": _state["not_run"]}, ensure_ascii=False) + "\n")


def _test(nodeid: str) -> Any:
    return _tests.setdefault(nodeid, {})


def _shown(value: Any) -> str:
    try:
        text = repr(value)
    except Exception:
        text = f"<{type(value).__name__}>"
    if not isinstance(value, (str, bytes)):
        text = _MODULE_IN_REPR.sub(r"\1", re.sub(r" at 0x[0-9a-f]+", "", text))
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def _message(report: Any) -> str:
    """Gives what was raised or asserted, without the source lines and the traceback that pytest puts round it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(report.longrepr)
    message = crash.message if crash else "\n".join(re.findall(r"^E {1,7}(.*)", text, re.M)) or text[-300:]
    return str(message)[:_LONGEST_MESSAGE] or "failed"


def _note_changed_line() -> None:
    _state["test"]["runs_changed_line"] = True


def _compile_with_notes(loader: Any, data: Any, path: Any, **options: Any) -> Any:
    """Compiles a changed file with a call before each statement on a changed line. Tracing would be far slower."""
    lines = set(_PLAN["lines"].get(str(path)[len(_STARTER) :], ()))
    if not lines:
        return _compile(loader, data, path, **options)
    tree = ast.parse(data)
    for function in [node for node in ast.walk(tree) if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]:
        for node in list(ast.walk(function)):
            for part in ("body", "orelse"):
                if isinstance(getattr(node, part, None), list):
                    setattr(node, part, list(_with_notes(getattr(node, part), lines)))
    return _compile(loader, ast.fix_missing_locations(tree), path, **options)


def _with_notes(body: Any, lines: Any) -> Any:
    for statement in body:
        inner = getattr(statement, "body", None)
        last = inner[0].lineno - 1 if inner else getattr(statement, "end_lineno", statement.lineno)
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if not is_docstring and lines.intersection(range(statement.lineno, last + 1)):
            call = ast.Call(ast.Name("_scar_note_changed_line", ast.Load()), [], [])
            yield ast.copy_location(ast.Expr(call), statement)
        yield statement


_compile = SourceFileLoader.source_to_code
if _PLAN["lines"]:
    vars(builtins)["_scar_note_changed_line"] = _note_changed_line
    SourceFileLoader.source_to_code = _compile_with_notes  # type: ignore[method-assign, assignment]
