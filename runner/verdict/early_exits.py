"""The verifier's Python and Node processes that starter code ended with status 0.

The scripts in runner/inside/ write a line for each: the process, its program and the place, with tabs between. A later
line with no place takes it back, as after an `exec` that failed.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

from runner.failures import Reason
from runner.languages.sources import Sources
from runner.text import lossy_text, one_line
from runner.verdict.rules import with_note
from runner.verdict.verdict import Verdict

EarlyExits = Mapping[str, str]
"""By program, where it was ended, such as `starter/app.py:3`."""


def read_exits(records: bytes, sources: Sources) -> EarlyExits:
    lines = (line.split("\t") for line in lossy_text(records).split("\n"))
    latest = {fields[0]: fields[1:] for fields in lines if len(fields) == 3}
    return {
        program: place.removeprefix("/case/")
        for program, place in latest.values()
        if place and not sources.is_own(place.rpartition(":")[0])
    }


def with_early_exit(verdict: Verdict, exits: EarlyExits, meant_to_exit: Collection[str]) -> Verdict:
    """Makes the verdict `early-exit` if starter code cut one of the verifier's programs short.

    A program that a control's code ended too is meant to end so, as one is that calls a command's `main`.
    """
    cut_short = [program for program in exits if program not in meant_to_exit]
    if not cut_short or verdict.reason not in (None, Reason.CHECK_FAILED):
        return verdict
    program, place = one_line(cut_short[0]), one_line(exits[cut_short[0]])
    note = f"starter code ({place}) ended the verifier's process ({program}) with exit status 0"
    return replace(verdict, reason=Reason.EARLY_EXIT, log=with_note(verdict.log, note))
