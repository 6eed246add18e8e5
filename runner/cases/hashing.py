"""The hashes that rows carry. Stored results are compared by them, so what goes into one never changes."""

import hashlib
import json
import unicodedata

from runner.cases.case import Case, CodingCase, ContractCase
from runner.tree import Tree, digest


def hash_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def tree_hash(tree: Tree) -> str:
    """Hashes a tree with its paths in NFC, since macOS may spell an accented name otherwise than Linux does."""
    return digest({unicodedata.normalize("NFC", path): file for path, file in tree.items()})


def judging_hash(case: Case) -> str:
    """A hash of the case's hash and of what that leaves out, although a verdict or its controls depend on it."""
    if not isinstance(case, CodingCase):
        return hash_of(case.hash, float(case.timeout) if isinstance(case, ContractCase) else None)
    parts = (case.hash, float(case.timeout), case.memory, case.empty_folders, case.solution, case.starter_passes)
    return hash_of(*parts, case.culprit) if case.culprit else hash_of(*parts)
