"""What a case's verifier imports, as far as its files tell."""

import re

from runner.cases.case import CodingCase
from runner.patch.shadows import shadowable

_REACHES_STARTER = re.compile(r"sys\.path|PYTHONPATH|cwd ?=|chdir|cd ")


def shadowable_in(case: CodingCase) -> frozenset[str]:
    """The library modules that a patch to this case may not add."""
    script = case.verifier.text
    # check.py runs beside the starter, so nothing there shadows its imports unless it goes in.
    inside = case.verifier.name != "check.py" or _REACHES_STARTER.search(script)
    own = [file.data for path, file in (*case.helpers.items(), *case.hidden.items()) if path.endswith((".py", ".sh"))]
    scripts = [script.encode(errors="replace"), *own]
    others = [file.data for tree in (case.starter, case.hidden, case.helpers) for file in tree.values()]
    return shadowable(scripts if inside else (), [*scripts, *others], case.prompt)
