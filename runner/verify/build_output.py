"""What a verifier builds in the starter. A patch's own copy of that could pass for built, whatever the source says."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.languages.test_results import SCRIPTS
from runner.sandbox.sandbox import Job, Outcome
from runner.text import text_of
from runner.tree import all_folders, differing, folders_of, overlay
from runner.verify.job import scripts

_LISTER = "list_written.sh"
_LIST = "/run/lock/.scar-written"
_ENTRY = re.compile(r"^([0-9a-f]{64})  \./(.+)$", re.M)

Written = Mapping[str, str]
"""The files that a verifier wrote in the starter, each with its SHA-256."""


def listing_written(job: Job) -> Job:
    lister = scripts({_LISTER: _LISTER})
    return replace(job, fixed=overlay(job.fixed, lister), collect=(*job.collect, f"$(sh /case/{SCRIPTS}/{_LISTER})"))


def written_in(outcome: Outcome) -> Written:
    return {path: digest for digest, path in _ENTRY.findall(text_of(outcome.files.get(_LIST, b"")))}


def build_output(case: CodingCase, on_starter: Written, on_solution: Written | None) -> frozenset[str]:
    """The files that the verifier makes under the solution, or the folders that it makes for them."""
    if on_solution is None:
        return frozenset(on_starter.keys() - case.starter.keys() - case.hidden.keys())
    solved = protection_of(case).solved
    given = differing(case.starter, solved) | case.hidden.keys()
    folders = all_folders([*solved, *case.hidden])
    output = set()
    for path in on_solution.keys() - given:
        if path not in case.starter:
            output.add(next((folder for folder in folders_of(path) if folder not in folders), path))
        # One that is checked in counts if it follows the source. A file that is only touched or formatted does not.
        elif on_solution[path] not in (on_starter.get(path), hashlib.sha256(case.starter[path].data).hexdigest()):
            output.add(path)
    return frozenset(output)
