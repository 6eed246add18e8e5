"""Runs a case's setup.sh before the patch is there, so that its failure can never be the model's."""

from dataclasses import replace

from runner import inside
from runner.cases.case import CodingCase
from runner.cases.setup import SCRIPT
from runner.errors import CaseFault
from runner.hints import hint
from runner.sandbox import layout
from runner.sandbox.sandbox import Job, Outcome
from runner.text import bytes_of, last_lines
from runner.tree import File, overlay
from runner.verify.job import place

_WRAPPER = ".scar/with_setup.sh"


def after_setup(job: Job, case: CodingCase, mark: str) -> Job:
    """The same job, but begun on the untouched starter, with the set-up. `mark` is empty for a person's shell."""
    written = {path: job.starter[path] for path in job.changed}
    removed = case.starter.keys() - job.starter.keys()
    replaced = "".join(f"{path}\0" for path in sorted({*written, *removed}))
    patched = [layout.CaseEntry(f"{layout.STARTER}/{path}", file) for path, file in written.items()]
    own = {_WRAPPER: inside.script("with_setup.sh")}
    if replaced:
        own[".scar/replaced"] = File(bytes_of(replaced))
        own[".scar/patched.tar"] = File(b"".join(layout.pack(patched)))
    return replace(
        job,
        command=("bash", f"{layout.CASE}/{_WRAPPER}", mark, *job.command),
        fixed=overlay(job.fixed, own),
        starter=case.starter,
        changed=frozenset(),
        watch=(*job.watch, f"{mark} (?:ready|failed)"),
    )


def verifiers_part(outcome: Outcome, case: CodingCase, mark: str) -> Outcome:
    """The outcome with the set-up's part of the log cut off. Raises CaseFault unless the set-up went well."""
    so_far, ready, rest = outcome.log.partition(f"{mark} ready\n")
    if ready:
        return replace(outcome, log=rest)
    _, failed, whole = so_far.partition(f"{mark} failed ")
    raise setup_fault(case, outcome.exit_code, whole.partition("\n")[2] if failed else so_far)


def setup_fault(case: CodingCase, exit_code: int | None, log: str) -> CaseFault:
    if exit_code is None:
        cause = f"it did not end within {case.timeout:g} s; start its servers in the background, or raise `timeout`"
    else:
        cause = f"it exited with status {exit_code}; try it with `{hint('shell', case.name)}`"
    end = last_lines(log, 3)
    return CaseFault(f"{place(case, SCRIPT)}: {cause}" + (f". The log ends: {end}" if end else ""), log=log)
