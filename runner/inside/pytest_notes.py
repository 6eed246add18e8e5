"""A pytest plugin for `scar new`, which keeps the tests to a time budget and notes what a prompt is drafted from.

That is each failure's message, and the calls that a test makes. It is no part of the case that is written.
"""

import functools
import gc
import inspect
import json
import os
import re
import signal
import sys
from typing import Any

import pytest
from left_out import name_of  # type: ignore[import-not-found]

_NOTES = "/run/lock/.scar-pytest-notes"
_LONGEST_MESSAGE = 1500
_MANY = 200
_MOST_CALLS = 200
_LONGEST_VALUE = 200
_MODULE_IN_REPR = re.compile(r"(<(?:function |bound method |class ')?)(?:(?:\w+|<locals>)\.)+(?=[\w<])")
"""It would name the file to fix."""
_STARTER = "/case/starter/"
_TESTS_OWN = re.compile(r"/(?:tests?/|test_[^/]*$|[^/]*_tests?\.py$|tests?\.py$|conftest\.py$)")

with open(os.path.join(os.path.dirname(__file__), "pytest_notes.json"), encoding="utf-8") as _file:
    _PLAN = json.load(_file)

_tests: Any = {}
_spent = [0.0]
"""Seconds, on tests that the commit did not change."""


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True


def pytest_collection_modifyitems(config: Any, items: Any) -> None:
    """Keeps only the traced tests, if any. In a long list the changed tests' neighbours go first: time may run out."""
    if _PLAN["traced"]:
        items[:] = [item for item in items if name_of(item.nodeid, config) in _PLAN["traced"]]
    changed = [at for at, item in enumerate(items) if _is_changed(item.nodeid)]
    if _PLAN["seconds"] and changed and len(items) > _MANY:
        order = sorted(range(len(items)), key=lambda at: min(abs(at - other) for other in changed))
        items[:] = [items[at] for at in order]


def pytest_runtest_setup(item: Any) -> None:
    if _PLAN["seconds"] and _spent[0] > _PLAN["seconds"] and not _is_changed(item.nodeid):
        _test(item.nodeid)["late"] = True
        pytest.skip("out of time")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Any:
    def stop(*_: Any) -> None:
        _test(item.nodeid)["late"] = True
        pytest.skip("out of time")

    is_timed = _PLAN["seconds"] and not _is_changed(item.nodeid)
    if is_timed:
        signal.signal(signal.SIGALRM, stop)
        signal.setitimer(signal.ITIMER_REAL, max(1, _PLAN["seconds"]))
    if _PLAN["traced"]:
        sys.settrace(_tracer(_test(item.nodeid)["calls"]))
    yield
    if _PLAN["traced"]:
        sys.settrace(None)
    if is_timed:
        signal.setitimer(signal.ITIMER_REAL, 0)


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _test(report.nodeid)["message"] = _message(report)


def pytest_runtest_logreport(report: Any) -> None:
    test = _test(report.nodeid)
    _spent[0] += 0 if _is_changed(report.nodeid) else report.duration
    if report.failed:
        test["message"] = test["message"] or _message(report)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    notes = {name_of(nodeid, terminalreporter.config): test for nodeid, test in _tests.items()}
    with open(_NOTES, "a", encoding="utf-8", errors="replace") as file:
        file.write(json.dumps(notes, ensure_ascii=False) + "\n")


def _test(nodeid: str) -> Any:
    return _tests.setdefault(nodeid, {"message": "", "late": False, "calls": []})


def _tracer(calls: Any) -> Any:
    """Notes each call that a test makes into the project's, and what came of it."""

    inside = [False]

    def on_call(frame: Any, event: str, argument: Any) -> Any:
        code = frame.f_code
        if inside[0] or not code.co_filename.startswith(_STARTER) or _TESTS_OWN.search(code.co_filename):
            return None
        if len(calls) >= _MOST_CALLS:
            return None
        inside[0] = True
        call = [_call_in(frame), "never returns"]
        # pytest shows values in its messages, and an import runs a module.
        is_incidental = code.co_name.startswith("<") or (code.co_name == "__repr__" and not _is_in_a_test(frame.f_back))
        if not is_incidental:
            calls.append(call)
        gives = "yields" if code.co_flags & inspect.CO_GENERATOR else "returns"
        raised = [""]

        def on_event(frame: Any, event: str, argument: Any) -> Any:
            if event == "exception":
                raised[0] = f"raises {_shown(argument[1])}"
            elif event == "line":  # It was caught, or is being cleaned up after.
                is_handling = sys.exc_info()[0] is not None
                raised[0] = raised[0] if is_handling else ""
            elif event == "return":
                inside[0] = False
                call[1] = raised[0] if raised[0] and argument is None else f"{gives} {_shown(argument)}"
            return on_event

        return on_event

    return on_call


def _is_in_a_test(frame: Any) -> bool:
    return frame is not None and frame.f_code.co_filename.startswith(_STARTER)


def _call_in(frame: Any) -> str:
    code = frame.f_code
    names, rest, keywords, values = inspect.getargvalues(frame)
    function = code.co_name
    if names[:1] == ["self"]:
        names, receiver = names[1:], values.get("self")
        function = type(receiver).__name__ if function == "__init__" else f"{_shown(receiver)}.{function}"
    defaults = _defaults_of(code)
    given = [name for name in names if name not in defaults or values.get(name) is not defaults[name]]
    arguments = [f"{name}={_shown(values.get(name))}" for name in given]
    arguments += [_shown(value) for value in values.get(rest or "", ())]
    arguments += [f"{name}={_shown(value)}" for name, value in values.get(keywords or "", {}).items()]
    return f"{function}({', '.join(arguments)})"


@functools.lru_cache(maxsize=None)  # noqa: UP033 - The image's Python may be older than `cache`.
def _defaults_of(code: Any) -> Any:
    """The default arguments of the code's function. A frame does not know its function, so that is looked for."""
    for function in filter(inspect.isfunction, gc.get_referrers(code)):
        positional = code.co_varnames[: code.co_argcount]
        defaults = function.__defaults__ or ()
        first = len(positional) - len(defaults)
        return {
            **{positional[first + at]: value for at, value in enumerate(defaults)},
            **(function.__kwdefaults__ or {}),
        }
    return {}


def _shown(value: Any) -> str:
    try:
        text = repr(value)
    except Exception:
        text = f"<{type(value).__name__}>"
    if not isinstance(value, (str, bytes)):
        text = _MODULE_IN_REPR.sub(r"\1", re.sub(r" at 0x[0-9a-f]+", "", text))
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def _is_changed(name: str) -> bool:
    return name.partition("[")[0].rpartition("/")[2] in _PLAN["changed"]


def _message(report: Any) -> str:
    """What was raised or asserted, without the source lines and the traceback that pytest puts round it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(report.longrepr)
    message = crash.message if crash else "\n".join(re.findall(r"^E {1,7}(.*)", text, re.M)) or text[-300:]
    return str(message)[:_LONGEST_MESSAGE] or "failed"
