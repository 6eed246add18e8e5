"""Whether a verifier parses. Nothing here runs it."""

from runner.cases.case import CodingCase
from runner.errors import CaseFault
from runner.languages import shell
from runner.languages.python import syntax as python_syntax
from runner.sandbox.sandbox import Job, Sandbox
from runner.text import bytes_of, one_line
from runner.tree import File
from runner.verify.job import place, run_in_image, spec_of


def verifier_problem(case: CodingCase, sandbox: Sandbox | None) -> str | None:
    """One line if the verifier does not parse. The image has the last word, as its Python or bash may be newer."""
    name, source = case.verifier.name, bytes_of(case.verifier.text)
    error = python_syntax.syntax_error(source) if name.endswith(".py") else shell.syntax_error(source)
    if error is None:
        return None
    return problem_in_image(case, name, source, sandbox) if sandbox else does_not_parse(case, name, error)


def problem_in_image(case: CodingCase, path: str, source: bytes, sandbox: Sandbox) -> str | None:
    """One line if a file of the verifier's does not parse, by the image's parser. `path` is as in /case."""
    if path.endswith(".py"):
        parser: tuple[str, ...] = python_syntax.SYNTAX_COMMAND
    else:
        parser = ("bash", *shell.syntax_flags(source))
    try:
        outcome = run_in_image(case, Job((*parser, "source"), spec_of(case), fixed={"source": File(source)}), sandbox)
    except CaseFault as fault:
        return str(fault)
    error = shell.first_syntax_error(outcome.log) if outcome.exit_code else None
    return error and does_not_parse(case, path, error)


def does_not_parse(case: CodingCase, path: str, error: str) -> str:
    """The message for a verifier's syntax error. `error` is `LINE: CAUSE`."""
    line, _, cause = error.partition(": ")
    return f"{place(case, f'{path}:{line}')}: the verifier does not parse: {one_line(cause)}"
