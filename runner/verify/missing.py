"""What a case itself lacks, by the log of a control. No model wrote that, so it is believed."""

import re
from collections.abc import Iterable

from runner.cases.case import CodingCase
from runner.languages.lacks import Lack
from runner.languages.shell import LOOKS_FOR_A_TOOL
from runner.languages.sources import Sources
from runner.sandbox.sandbox import Sandbox
from runner.text import lossy_bytes, one_line
from runner.verdict.needs import Need, needs_in
from runner.verdict.rules import plain
from runner.verify.job import MEND, has_program, place, sources_of, spec_of

_READ_ONLY = "is read-only, or not executable; the verifier may write only under /tmp and in starter/"


def needs_shown_by(log: str, case: CodingCase) -> list[Need]:
    """What a log says was not there.

    A verifier that looks for a tool says in words of its own that it is not there, so any mention may mean that.
    """
    sought = dict.fromkeys(LOOKS_FOR_A_TOOL.findall(case.verifier.text))
    mentioned = set(re.findall(r"[\w+-]+", log))
    return [*needs_in(plain(log)), *(Need(Lack.SOUGHT_TOOL, tool) for tool in sought if tool in mentioned)]


def what_the_case_lacks(case: CodingCase, needs: Iterable[Need], sandbox: Sandbox) -> str | None:
    """One line on the first of these needs that is the verifier's own, and not a part of the bug or the task."""
    for need in needs:
        if need.lack is Lack.SOUGHT_TOOL:
            if has_program(need.name, spec_of(case), sandbox):
                continue
            need = Need(Lack.TOOL, need.name)
        if message := _explained(need, case):
            return message
    return None


def _explained(need: Need, case: CodingCase) -> str | None:
    sources = sources_of(case, case.starter)
    if need.lack is Lack.SYNTAX:
        path = sources.path_of(need.name)
        return f"{place(case, path)}: the verifier does not parse" if path in sources.own else None
    if need.lack is Lack.INLINE_SYNTAX:
        line = _own_line_with(need.name, sources)
        return line and f"{place(case, line)}: {one_line(need.name)} does not parse"
    if need.lack is Lack.WRITABLE:
        # A verifier may take a right away on purpose, to see how the code copes.
        line = None if _own_line_with("chmod", sources) else _own_line_with(need.name.rpartition("/")[2], sources)
        return line and f'{place(case, line)}: "{need.name}" {_READ_ONLY}'
    if need.lack is not Lack.TOOL and _may_be_the_task(need.name, case):
        return None
    line = _own_line_with(need.name, sources)
    return line and f'{place(case, line)}: the image has no {need.lack} "{need.name}"; {MEND}'


def _may_be_the_task(name: str, case: CodingCase) -> bool:
    """Whether the prompt or the starter has a module of this name, which a patch may then be meant to supply."""
    first = re.split(r"[./]", name.removeprefix("-l"))[0]
    parts = {part for path in case.starter for part in path.split("/")}
    return first in re.findall(r"\w+", case.prompt) or not parts.isdisjoint((first, f"{first}.py", f"{first}.js"))


def _own_line_with(text: str, sources: Sources) -> str | None:
    """`FILE:LINE` of the first place where the verifier's own files hold this text."""
    whole = re.compile(rb"(?<!\w)%b(?!\w)" % re.escape(lossy_bytes(text)))
    for path in sorted(sources.own):
        data = sources.files[path].data
        if found := whole.search(data):
            line = data.count(b"\n", 0, found.start()) + 1
            return f"{path}:{line}"
    return None
