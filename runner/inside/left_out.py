"""A pytest plugin, written by `scar new`, that leaves out the tests and files in left_out.json beside it.

pytest's own --deselect goes by prefix: leaving out test_parse would take test_parse_empty with it.
"""

import json
import os
from typing import Any

_STARTER = "/case/starter"

with open(os.path.join(os.path.dirname(__file__), "left_out.json"), encoding="utf-8") as _file:
    # A name has … for a part that changes from run to run. Then the test goes with all of its parameters.
    _LEFT_OUT = {name.partition("[")[0] if "…" in name else name for name in json.load(_file)}


def name_of(nodeid: str, config: Any) -> str:
    """A test's name, with its file's path from the starter's top, whatever pytest takes for its root."""
    file, separator, test = nodeid.partition("::")
    root = getattr(config, "rootpath", None) or config.rootdir
    return os.path.relpath(os.path.join(str(root), file), _STARTER) + separator + test


def pytest_configure(config: Any) -> None:
    files = [os.path.join(_STARTER, name) for name in _LEFT_OUT if "::" not in name]
    config.option.ignore = [*(config.option.ignore or ()), *files]


def pytest_collection_modifyitems(config: Any, items: Any) -> None:
    def is_left_out(item: Any) -> bool:
        name = name_of(item.nodeid, config)
        return name in _LEFT_OUT or name.partition("[")[0] in _LEFT_OUT

    config.hook.pytest_deselected(items=[item for item in items if is_left_out(item)])
    items[:] = [item for item in items if not is_left_out(item)]
