"""The files of an exported task's /tests: the case's own, and the script that judges with them."""

import json
import posixpath
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from pathspec import GitIgnoreSpec

from runner import inside
from runner.cases.case import Apply, CodingCase
from runner.cases.folder import LITTER
from runner.cases.prompt import protection_of
from runner.cases.setup import setup_files
from runner.globs import is_glob
from runner.languages.python.shadows import RUNNERS
from runner.patch import Patch
from runner.sandbox.launch import AWAIT_FILTERS
from runner.sandbox.layout import ENVIRONMENT
from runner.solvers.snapshot import COMPILED, FOLDER_TAGS, MADE_BY_TOOLS
from runner.text import decode
from runner.tree import File, Tree
from runner.verdict.marks import LAUNCHER, mark_pattern
from runner.verify.job import job_for, sources_of

_TEST_SH = b"#!/bin/sh\ncd /tests && exec python3 -B -m scar_judge.exported_verify\n"


def verifier_files(case: CodingCase) -> Tree:
    unchanged = Patch(case.starter, "", 0)
    fixed = job_for(replace(case, apply=Apply.RUNNER), unchanged, "", "").fixed
    return {
        "test.sh": File(_TEST_SH, executable=True),
        "case.json": File(json.dumps(settings_of(case), indent=1).encode() + b"\n"),
        **{f"scar_judge/{name}": inside.script(name) for name in ("exported_verify.py", "exported_tree.py")},
        **under("case", fixed),
        **under("case/starter", case.starter),
        **under("hidden", case.hidden),
    }


def under(folder: str, tree: Tree) -> Tree:
    return {f"{folder}/{path}": file for path, file in tree.items()}


def settings_of(case: CodingCase) -> dict[str, Any]:
    sources = sources_of(case, case.starter)
    return {
        "verifier": case.verifier.name,
        "setup": bool(setup_files(case)),
        "applies_patch": case.apply is not Apply.RUNNER,
        "timeout": case.timeout,
        "expect_log": case.expect_log,
        "reads_json": case.reads_json,
        "traces": sources.traces,
        "await_filters": AWAIT_FILTERS if sources.has_filter else "",
        "empty_folders": case.empty_folders,
        "environment": ENVIRONMENT,
        "launcher": LAUNCHER,
        "mark": mark_pattern("TOKEN"),
        **_protection(case),
        **_litter(case.starter),
    }


def _protection(case: CodingCase) -> dict[str, Any]:
    protection = protection_of(case)
    return {
        "protected": protection.covered(),
        "exempt": sorted(protection.exempt),
        "globs": _as_regexes(protection.globs),
        "test_runners": sorted(RUNNERS) if protection.default else [],
        "library": sorted(protection.shadowable()) if protection.default else [],
    }


def _litter(starter: Tree) -> dict[str, Any]:
    ignored = {
        path.removesuffix(".gitignore"): _as_regexes(filter(is_glob, decode(file.data, "replace").splitlines()))
        for path, file in starter.items()
        if posixpath.basename(path) == ".gitignore"
    }
    return {
        "litter": f"{LITTER.pattern}|{MADE_BY_TOOLS.pattern}",
        "folder_tags": FOLDER_TAGS,
        "compiled": [start.hex() for start in COMPILED],
        "ignored": ignored,
    }


def _as_regexes(globs: Iterable[str]) -> list[tuple[str, bool]]:
    """Each with whether it includes or takes back. The task's image has no library that reads globs."""
    patterns = GitIgnoreSpec.from_lines(globs, backend="simple").patterns
    return [(pattern.regex.pattern, bool(pattern.include)) for pattern in patterns if pattern.regex]
