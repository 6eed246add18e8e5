"""What is worth saying of a case that loads, before any money is spent on it."""

from collections.abc import Iterator

from runner.cases.case import Case, CodingCase
from runner.text import one_line


def warnings_about(case: Case) -> Iterator[str]:
    """The warnings about a case. Each is one line, which names a file in the case's folder but not the case."""
    if not isinstance(case, CodingCase):
        return
    for key, glob in case.unmatched_globs:
        yield f'case.toml: "{one_line(glob)}" in `{key}` matches no file of the starter'
