"""The files of an exported task's /tests: the case, and scar's own judge."""

import importlib.metadata
import json
from pathlib import Path

import runner
from runner.cases.case import CodingCase
from runner.cases.folder import Folder
from runner.export.judge import CASE_FOLDER, SETTINGS_FILE
from runner.text import bytes_of
from runner.tree import File, Tree

JUDGES_PYTHON = "/scar-python"
"""Where the verifier's image is not the default one: a Python for the judge, with the libraries that it needs."""

_TEST_SH = f"""\
#!/bin/sh
cd /tests/judge || exit
main='import sys; sys.path.insert(0, "/tests/judge"); from runner.export.judge import main; main()'
[ -d {JUDGES_PYTHON} ] || exec /usr/bin/python3 -IBS -X utf8 -c "$main"
exec {JUDGES_PYTHON}/so/ld-linux* --library-path {JUDGES_PYTHON}/so {JUDGES_PYTHON}/bin/python3 -IBS -X utf8 -c "$main"
"""
_JUDGE = (
    *("*.py", "cases/*.py", "inside/*.*", "languages/**/*.py", "patch/**/*.py", "sandbox/*.py", "verdict/*.py"),
    *("verify/*.py", "models/model.py", "solvers/litter.py", "solvers/snapshot.py", "export/judge.py"),
    "export/container.py",
)
_LIBRARIES = ("pathspec", "unidiff")
"""All that the judge imports beside Python's own. Both are pure Python."""
_SETTINGS = (
    *("timeout", "memory", "network", "show", "protect", "expect_log", "reads_json", "strict", "apply"),
    *("starter_passes", "empty_folders"),
)
_NOT_FOR_JUDGING = ("origin.md", "known-good/", "known-bad/", "known-suspects/")


def verifier_files(case: CodingCase) -> Tree:
    files = {path: file for path, file in Folder.read(case.path).files.items() if not path.startswith(_NOT_FOR_JUDGING)}
    if case.solution is not None:
        files["solution.patch"] = File(bytes_of(case.solution))  # With paths that hold wherever the case lies.
    return {
        "test.sh": File(_TEST_SH.encode(), executable=True),
        SETTINGS_FILE: File(json.dumps({name: getattr(case, name) for name in _SETTINGS}, indent=2).encode()),
        **under(CASE_FOLDER, files),
        **under("judge", _judge()),
    }


def under(folder: str, tree: Tree) -> Tree:
    return {f"{folder}/{path}": file for path, file in tree.items()}


def _judge() -> Tree:
    package = Path(runner.__file__).parent
    paths = {str(path.relative_to(package.parent)): path for glob in _JUDGE for path in package.glob(glob)}
    for library in _LIBRARIES:
        for file in importlib.metadata.files(library) or ():
            if file.suffix == ".py" or "licenses" in file.parts:
                paths[str(file)] = Path(file.locate())
    return {name: File(path.read_bytes()) for name, path in paths.items()}
