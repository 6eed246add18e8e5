"""The hashes that rows carry. Stored results are compared by them, so what goes into one never changes."""

import hashlib
import json
import unicodedata

from runner.tree import Tree, digest


def hash_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def tree_hash(tree: Tree) -> str:
    """macOS may spell an accented name with other code points than Linux does."""
    return digest({unicodedata.normalize("NFC", path): file for path, file in tree.items()})
