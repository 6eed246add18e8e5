"""Where the files that ship with scar are: its code, the default Dockerfile, the example cases and CI recipes."""

import os
from functools import cache
from pathlib import Path

from runner.tree import File, digest


def bundled(name: str) -> Path:
    """The path of bundled data: inside the package in a wheel, and at the top level in a checkout."""
    package = Path(__file__).parent
    inside = package / "_bundled"
    return (inside if inside.is_dir() else package.parent) / name


@cache
def code_digest() -> str:
    """A hash of the package's code, for whatever is remembered of its work: two commits may bear one version number."""
    package = Path(__file__).parent
    code = {}
    for folder, folders, names in os.walk(package):
        folders[:] = [name for name in folders if name not in ("_bundled", "__pycache__")]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            code[str(path.relative_to(package))] = File(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest(code)
