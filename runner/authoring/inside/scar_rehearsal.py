"""A pytest plugin that tells `scar new` how each test went. It is no part of the case that is written."""

import base64
import json
import re
import zlib
from typing import Any

_LONGEST_MESSAGE = 1500

_tests: Any = {}


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _tests[report.nodeid] = {"passed": False, "failure": _message(report), "seconds": 0}


def pytest_runtest_logreport(report: Any) -> None:
    test = _tests.setdefault(report.nodeid, {"passed": False, "failure": None, "seconds": 0})
    test["seconds"] += report.duration
    if report.failed:
        test.update(passed=False, failure=test["failure"] or _message(report))
    elif report.when == "call" and report.passed and not test["failure"]:
        test["passed"] = True


def pytest_terminal_summary(terminalreporter: Any) -> None:
    packed = base64.b64encode(zlib.compress(json.dumps(_tests).encode())).decode()
    terminalreporter.write_line("\nscar-rehearsal " + packed)


def _message(report: Any) -> str:
    """What was raised or asserted, without the source lines and the traceback that pytest puts round it."""
    crash = getattr(report.longrepr, "reprcrash", None)
    text = str(report.longrepr)
    message = crash.message if crash else "\n".join(re.findall(r"^E {1,7}(.*)", text, re.M)) or text[-300:]
    return str(message)[:_LONGEST_MESSAGE] or "failed"
