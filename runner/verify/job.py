"""What goes into the sandbox to verify one patch."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from runner import inside
from runner.cases.case import Apply, CodingCase
from runner.errors import CaseFault, SandboxFault
from runner.globs import matching
from runner.languages import TEST_FILES
from runner.languages.python.recorders import LAUNCHER_SCRIPTS
from runner.languages.sources import Sources
from runner.languages.test_results import SCRIPTS
from runner.patch import Patch, diff_trees
from runner.sandbox.sandbox import Build, Job, Outcome, Sandbox, Spec
from runner.text import bytes_of, lossy_bytes, one_line, shown
from runner.tree import File, Tree, differing, overlay
from runner.verdict import printed
from runner.verdict.marks import LAUNCHER, mark_pattern

CANDIDATE = "candidate.patch"
MEND = "add it with a Dockerfile in the case's folder, or name another image in case.toml"

# `git apply` and `patch` fail on empty input, and the verifier would stop there without judging the code.
_NO_CHANGE = {".scar-no-change": File(b"The patch changes nothing.\n")}
_ABSENT = 3
_HAS_PROGRAM = ("sh", "-c", f'command -v "$0" || exit {_ABSENT}')
_TESTS = (*TEST_FILES, "conftest.py", "run*test*")


def spec_of(case: CodingCase) -> Spec:
    image = case.image if case.build_context is None else Build.of(case.build_context)
    return Spec(image, case.memory, case.network)


def is_launched(case: CodingCase) -> bool:
    return case.verifier.name.endswith(".py")


def job_for(case: CodingCase, patch: Patch, reply: str, token: str) -> Job:
    """The job that runs the verifier on a patch. `token` is for the launcher's marks."""
    fixed = _verifier_files(case)
    starter = overlay(patch.tree, case.hidden)
    if case.apply is not Apply.RUNNER:
        unpatched = overlay(case.starter, case.hidden)
        candidate = {CANDIDATE: _candidate(case, reply, unpatched, starter)}
        fixed, starter = overlay(fixed, candidate), overlay(unpatched, candidate)
    job = Job(
        command=("bash", f"/case/{case.verifier.name}"),
        spec=spec_of(case),
        folder="/case/starter",
        fixed=fixed,
        starter=starter,
        changed=frozenset({*case.hidden, *differing(case.starter, starter)} & starter.keys()),
        empty_folders=case.empty_folders,
        timeout=case.timeout,
        watch=(*(printed.WATCH if case.reads_json else ()), *([case.expect_log] if case.expect_log else ())),
    )
    if not is_launched(case):
        return job
    return replace(
        job,
        command=("python3", f"/case/{LAUNCHER}", token, case.verifier.name),
        folder="/case",
        adds_files=True,  # It is the current folder, where checks and the code that they run put their output.
        fixed=overlay(fixed, scripts(LAUNCHER_SCRIPTS)),
        watch=(mark_pattern(token), *job.watch),
    )


def scripts(names: Mapping[str, str]) -> Tree:
    """Scripts for a job, from their paths in the folder for scripts and their names in runner/inside/."""
    return {f"{SCRIPTS}/{path}": inside.script(name) for path, name in names.items()}


def sources_of(case: CodingCase, tree: Tree) -> Sources:
    """The files as the verifier meets them once the starter has become `tree`, and which of them are its own."""
    tests = [path for path in _tests_among(tuple(case.starter), case.protect) if tree.get(path) == case.starter[path]]
    fixed = _verifier_files(case)
    starter = {f"starter/{path}": file for path, file in overlay(tree, case.hidden).items()}
    return Sources({**fixed, **starter}, frozenset([*fixed, *(f"starter/{path}" for path in (*tests, *case.hidden))]))


def run_in_image(case: CodingCase, job: Job, sandbox: Sandbox) -> Outcome:
    """Runs a job. An image without the job's interpreter is the case's fault, not the sandbox's."""
    try:
        return sandbox.run(job)
    except SandboxFault as fault:
        if fault.fatal or has_program(job.command[0], job.spec, sandbox):
            raise
        raise CaseFault(f'{place(case, case.verifier.name)}: the image has no "{job.command[0]}"; {MEND}') from None


def has_program(name: str, spec: Spec, sandbox: Sandbox) -> bool:
    return sandbox.run(Job((*_HAS_PROGRAM, name), spec)).exit_code != _ABSENT


def place(case: CodingCase, path: str) -> str:
    """A path in the sandbox's /case, perhaps with `:LINE`, as the case's author knows it."""
    inside = path.removeprefix("starter/")
    hidden = inside != path and inside.partition(":")[0] in case.hidden
    return one_line(shown(case.path / (f"hidden/{inside}" if hidden else path)), 1000)


@lru_cache(maxsize=16)
def _tests_among(paths: tuple[str, ...], protect: tuple[str, ...] | None) -> set[str]:
    """The paths that are tests. It is remembered, as one attempt asks this of its starter several times."""
    return matching(paths, (*_TESTS, *(protect or ())))


def _verifier_files(case: CodingCase) -> dict[str, File]:
    return {**case.helpers, case.verifier.name: replace(_file(case.verifier.text), executable=True)}


def _candidate(case: CodingCase, reply: str, before: Tree, after: Tree) -> File:
    if case.apply is Apply.VERBATIM and reply.strip():
        return _file(reply)
    # Made afresh, since the patch may have touched files that hidden/ has replaced.
    return _file(diff_trees(before, after) or diff_trees({}, _NO_CHANGE))


def _file(text: str) -> File:
    try:
        return File(bytes_of(text))
    except UnicodeEncodeError:  # JSON can carry half of a surrogate pair.
        return File(lossy_bytes(text))
