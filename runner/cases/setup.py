"""A case's setup.sh, which starts its services before the verifier and before an agent."""

from runner.cases.case import CodingCase
from runner.text import lossy_bytes
from runner.tree import Tree

SCRIPT = "setup.sh"
FOLDER = "setup/"


def setup_files(case: CodingCase) -> Tree:
    """The set-up script, and its data in setup/. Empty if it is a helper that the case runs in its own way."""
    if SCRIPT not in case.helpers:
        return {}
    own = {path: file for path, file in case.helpers.items() if path == SCRIPT or path.startswith(FOLDER)}
    others = [file.data for path, file in (*case.helpers.items(), *case.hidden.items()) if path not in own]
    recipe = [case.build_context["Dockerfile"].data] if case.build_context else []
    texts = [lossy_bytes(case.verifier.text), *others, *recipe]
    lines = (line for text in texts if SCRIPT.encode() in text for line in text.splitlines())
    is_run_by_the_case = any(SCRIPT.encode() in line.partition(b"# ")[0] for line in lines)
    return {} if is_run_by_the_case else own
