"""The static checks of solution.patch, known-good/ and known-bad/."""

from collections.abc import Iterator

from runner.cases.case import Apply, CodingCase
from runner.cases.giveaway import lines_given_away
from runner.cases.prompt import protection_of, shown_files
from runner.check.finding import Finding, Level
from runner.check.probe import Probe, Role
from runner.patch import Patch, Rejection, read_patch
from runner.text import counted, one_line
from runner.tree import differing

_REMAKE = "make it again with `git diff` against today's starter/"


def usable_probes(case: CodingCase) -> list[Probe]:
    """The author's patches, less those that are already known never to reach the verifier."""
    return [
        probe
        for probe in _authors_probes(case)
        if all(finding.level is not Level.UNSOUND for finding in _reaches_verifier(case, probe))
    ]


def patches_reach_the_verifier(case: CodingCase) -> Iterator[Finding]:
    for probe in _authors_probes(case):
        yield from _reaches_verifier(case, probe)


def patches_are_taken_whole(case: CodingCase) -> Iterator[Finding]:
    for name, paths in case.outside_starter.items():
        message = f"{name} changes files outside starter/, and those changes are left out: {_listed(list(paths))}"
        yield Finding(Level.WARNING, "patch-partly-dropped", message, "give `git diff` the path of starter/")
    for name, paths in case.only_named.items():
        message = f"{name} has only an `Only in` line, which changes nothing, for {_listed(list(paths))}"
        yield Finding(Level.WARNING, "patch-partly-dropped", message, "make it again with `diff -ruN`")


def _authors_probes(case: CodingCase) -> list[Probe]:
    return [
        *([] if case.solution is None else [Probe(Role.SOLUTION, "solution.patch", case.solution)]),
        *(Probe(Role.KNOWN_GOOD, name, text) for name, text in case.known_good.items()),
        *(Probe(Role.KNOWN_BAD, name, text) for name, text in case.known_bad.items()),
    ]


def _reaches_verifier(case: CodingCase, probe: Probe) -> Iterator[Finding]:
    """Checks that a patch applies and, unless it is known to be bad, that it has an effect.

    A known-bad patch that no longer applies does fail, but shows nothing of the verifier by it.
    """
    patch = _read(case, probe.patch)
    if isinstance(patch, Rejection):
        if case.apply is not Apply.VERBATIM or not probe.patch.strip():
            message = f"{probe.name} does not apply ({patch.reason}): {one_line(patch.detail)}"
            yield Finding(Level.UNSOUND, "patch-does-not-apply", message, _REMAKE)
    elif case.strict and patch.repairs:
        message = f"{probe.name} needs repairs ({', '.join(patch.repairs)}), and the case is strict"
        yield Finding(Level.UNSOUND, "patch-does-not-apply", message, _REMAKE)
    elif probe.role is not Role.KNOWN_BAD:
        yield from _has_effect(case, probe.name, patch)


def no_patch_is_good_and_bad(case: CodingCase) -> Iterator[Finding]:
    right: dict[str, str] = {}
    for probe in _authors_probes(case):
        patch = _read(case, probe.patch)
        if not isinstance(patch, Patch) or not patch.diff:
            continue
        if probe.role is not Role.KNOWN_BAD:
            right.setdefault(patch.diff, probe.name)
        elif patch.diff in right:
            message = f"{probe.name} makes the same change as {right[patch.diff]}"
            yield Finding(Level.UNSOUND, "both-good-and-bad", message, "decide which it is, and delete the other")


def _has_effect(case: CodingCase, name: str, patch: Patch) -> Iterator[Finding]:
    changed = _changed(case, patch)
    if all(path in case.hidden for path in changed):
        message = f"{name} changes only protected or hidden files ({_listed([*patch.dropped, *changed])})"
        mend = "the verifier never sees that: narrow `protect` in case.toml, or take the file out of hidden/"
        yield Finding(Level.UNSOUND, "patch-has-no-effect", message, mend)
    # A solution may well bring tests. It is the case's own `protect` that may be a mistake.
    elif name == "solution.patch" and (dropped := set(patch.dropped) - protection_of(case).changed_by_solution):
        message = f"{name} changes protected files, and those changes are dropped: {_listed(sorted(dropped))}"
        yield Finding(Level.WARNING, "patch-partly-dropped", message, "take them out, or narrow `protect` in case.toml")


def solution_is_within_reach(case: CodingCase) -> Iterator[Finding]:
    """Warns if the solution changes a file that is not shown, as a model cannot write a hunk for unseen lines."""
    patch = _read(case, case.solution or "")
    if not isinstance(patch, Patch) or case.show is None:
        return
    visible = shown_files(case).keys() | case.hidden.keys()
    unseen = [path for path in _changed(case, patch) if path in case.starter and path not in visible]
    if unseen:
        message = f"solution.patch changes {_listed(unseen)}, whose text the model is not shown"
        yield Finding(Level.WARNING, "solution-out-of-sight", message, "add it to `show` in case.toml")


def prompt_withholds_the_fix(case: CodingCase) -> Iterator[Finding]:
    if given := lines_given_away(case, case.prompt):
        message = f"prompt.md holds {counted(len(given), 'line')} of the solution, such as `{one_line(given[0], 80)}`"
        yield Finding(Level.WARNING, "prompt-gives-the-fix", message, "give the symptom and the requirements instead")


def _read(case: CodingCase, text: str) -> Patch | Rejection:
    return read_patch(text, case.starter, protection=protection_of(case))


def _changed(case: CodingCase, patch: Patch) -> list[str]:
    return sorted(differing(case.starter, patch.tree))


def _listed(paths: list[str]) -> str:
    return one_line(", ".join(paths), 200)
