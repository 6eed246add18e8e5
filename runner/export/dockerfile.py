"""A Dockerfile for a case's image that needs no image of scar's."""

import re

from runner.bundled import bundled
from runner.cases.case import CodingCase
from runner.sandbox.docker.build_context import DEFAULT_NAME, dockerfile_of, names_default, pinned
from runner.sandbox.docker.images import is_default
from runner.text import read_text

_FROM = re.compile(r"(?im)^[ \t]*FROM\s")


def dockerfile_for(case: CodingCase, default_image: str | None, first_stage: str = "") -> str:
    """The case's Dockerfile. With no ready `default_image`, that image is a first stage, built from its own recipe."""
    if case.build_context is not None:
        own = dockerfile_of(case.build_context).rstrip() + "\n"
    else:
        own = f"FROM {DEFAULT_NAME if is_default(case.image) else case.image}\n"
    own = _with_stage(own, first_stage)
    if not names_default(own):
        return own
    if default_image:
        return pinned(own, default_image)
    return _with_stage(pinned(own, DEFAULT_NAME), _default_stage() + "\n")


def _with_stage(dockerfile: str, stage: str) -> str:
    """Puts a stage just before the first FROM, since an ARG that a FROM uses must stand before every stage."""
    first = _FROM.search(dockerfile)
    start = first.start() if first else 0
    return dockerfile[:start] + stage + dockerfile[start:]


def _default_stage() -> str:
    lines = [line for line in read_text(bundled("Dockerfile")).splitlines() if line and not line.startswith("#")]
    recipe = re.sub(r"\bBASE\b", "SCAR_BASE", "\n".join(lines))  # The case may have a BASE of its own.
    return re.sub(r"(?m)^FROM .*", rf"\g<0> AS {DEFAULT_NAME}", recipe) + "\n"
