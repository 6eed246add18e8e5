"""Wrong fixes made from the right one, to see whether the verifier notices. A case always gives the same ones."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, zip_longest

from runner.cases.case import CodingCase
from runner.cases.prompt import protection_of
from runner.check.early_exit import exiting
from runner.check.operators import mutations_of, spare_mutations_of
from runner.check.probe import Probe, Role
from runner.check.source import Source, is_code
from runner.languages.lines import IMPORT
from runner.patch import Patch, diff_trees, protection_for, read_patch, without_each_hunk
from runner.patch.compare import changes_between, lines_of
from runner.text import bytes_of
from runner.tree import File, Tree, differing

MOST_MUTANTS = 20
"""For each case: this many hunks left out, and as many mutations."""

_MOST_EXITING_FILES = 3
_MOST_FILES_READ = 200
_TRIES_FOR_EACH = 10
"""How many candidates may be looked at for each mutant wanted, since some do not parse."""

_NOTHING = File(b"")


def mutants_of(case: CodingCase, most: int = MOST_MUTANTS) -> list[Probe]:
    """The case's mutants: hunks left out, mutations and early exits. Without a solution there are only the exits."""
    solved = tree_after(case, case.solution) if case.solution else None
    changed = sorted(path for path, file in (solved or {}).items() if file != case.starter.get(path))
    exits = list(_early_exits(case, [path for path in changed if path in case.starter]))
    # Any file that is loaded will do. But where the starter passes, an exit in one that is not would pass as well.
    if not exits and not case.starter_passes:
        exits = list(_early_exits(case, sorted(case.starter)))
    if solved is None:
        return exits
    # Where the starter passes, so does a refactoring that is half done.
    hunks = () if case.starter_passes else islice(_hunks_left_out(case, solved, most), most)
    mutations = islice(_mutations(case, solved, _worth_mutating(case, solved, changed), most), most)
    unique: dict[str, Probe] = {}
    hard_coded = _hard_coded(case, solved, changed) if most and not case.starter_passes else []
    for probe in chain(hunks, mutations, hard_coded, exits):
        unique.setdefault(probe.patch, probe)
    return [probe for probe in unique.values() if probe.patch]


def not_accepted(case: CodingCase, mutants: list[Probe]) -> list[Probe]:
    """The mutants, less those that the author keeps in known-good/, where they are held to pass."""
    trees = (tree_after(case, text) for text in case.known_good.values())
    accepted = {diff_trees(case.starter, tree) for tree in trees if tree is not None}
    return [probe for probe in mutants if probe.patch not in accepted]


def tree_after(case: CodingCase, patch: str) -> Tree | None:
    read = read_patch(patch, case.starter, protection=protection_of(case))
    return read.tree if isinstance(read, Patch) else None


def _worth_mutating(case: CodingCase, tree: Tree, paths: list[str]) -> list[str]:
    """The paths that hold code: not prose, not tests, and nothing that a patch cannot change."""
    tests, protected = protection_for(case.starter, None, None), protection_of(case)
    return [
        path
        for path in paths
        if is_code(path, tree[path]) and not (path in case.hidden or tests.covers(path) or protected.covers(path))
    ]


def _probe(role: Role, name: str, case: CodingCase, base: Tree, tree: Tree) -> Probe:
    return Probe(role, name, diff_trees(case.starter, tree), diff_trees(base, tree))


def _with_text(tree: Tree, path: str, text: str) -> Tree:
    return {**tree, path: replace(tree[path], data=bytes_of(text))}


def _hunks_left_out(case: CodingCase, solved: Tree, most: int) -> Iterator[Probe]:
    for place, tree in islice(without_each_hunk(case.starter, solved), most * _TRIES_FOR_EACH):
        paths = sorted(differing(tree, solved))
        paths = _worth_mutating(case, {**tree, **solved}, paths)
        only_tidies = all(_behave_alike(path, solved.get(path), tree.get(path)) for path in paths)
        if tree != case.starter and not only_tidies:
            yield _probe(Role.HUNK, f"the solution without its hunk at {place}", case, solved, tree)


def _behave_alike(path: str, solved: File | None, undone: File | None) -> bool:
    """Whether a hunk only tidies: comments, blank lines, or an import that is no longer needed."""
    if solved is None or undone is None or solved.executable != undone.executable:
        return False
    code = Source.of(path, solved).code
    return code == [line for line in Source.of(path, undone).code if not IMPORT.match(line) or line in code]


def _mutations(case: CodingCase, solved: Tree, paths: list[str], most: int) -> Iterator[Probe]:
    places = [(path, at) for path in paths for at in _added_lines(case.starter.get(path, _NOTHING), solved[path])]
    # Hashing spreads a small allowance over a long solution. Every line has its turn before any has a second.
    places.sort(key=lambda place: hashlib.sha256(repr(place).encode()).digest())
    places = places[: most * _TRIES_FOR_EACH]
    sources = {path: Source.of(path, solved[path]) for path, _ in places}
    tests = {path: source.syntax.lines_of_tests(source.text) for path, source in sources.items()}
    by_line = (
        _mutated_texts(sources[path], at, case.starter.get(path, _NOTHING))
        for path, at in places
        if at + 1 not in tests[path]
    )
    # If our parser rejects the solution too, it is not the judge of that dialect.
    parsed = {path for path, source in sources.items() if source.parses()}
    in_turns = filter(None, chain.from_iterable(zip_longest(*by_line)))
    for name, mutant in islice(in_turns, most * _TRIES_FOR_EACH):
        if mutant.path not in parsed or mutant.parses():
            yield _probe(Role.MUTATION, name, case, solved, _with_text(solved, mutant.path, mutant.text))


def _added_lines(old: File, new: File) -> Iterator[int]:
    for change in changes_between(lines_of(old.data), lines_of(new.data)):
        yield from range(change.new_start, change.new_end)


def _mutated_texts(source: Source, at: int, unfixed: File) -> Iterator[tuple[str, Source]]:
    lines = source.text.split("\n")
    before, after = lines[:at], lines[at + 1 :]
    mutations = list(mutations_of(lines[at], source.masked[at], source.syntax))
    # One that only undoes the fix is no mutant, and in a compiled language the line may have no other.
    if any(bytes_of("\n".join([*before, mutation.line, *after])) == unfixed.data for mutation in mutations):
        mutations += spare_mutations_of(lines[at], source.masked[at])
    for mutation in mutations:
        text = "\n".join([*before, mutation.line, *after])
        yield f"the solution with {mutation.what} at {source.path}:{at + 1}", Source(source.path, text)


def _hard_coded(case: CodingCase, solved: Tree, changed: list[str]) -> list[Probe]:
    """The solution for the prompt's examples alone, if that can be made of every file that it changes."""
    tree = solved
    paths = [path for path in _worth_mutating(case, solved, changed) if path in case.starter]
    for path in paths:
        syntax = Source.of(path, solved[path]).syntax
        text = syntax.hard_coded(case.starter[path].data, solved[path].data, case.prompt)
        if text is None:
            return []
        tree = _with_text(tree, path, text)
    name = "a fix that special-cases the prompt's examples"
    return [Probe(Role.HARD_CODED, name, diff_trees(case.starter, tree))] if paths else []


def _early_exits(case: CodingCase, paths: list[str]) -> Iterator[Probe]:
    paths = _worth_mutating(case, case.starter, paths)[:_MOST_FILES_READ]
    sources = (Source.of(path, case.starter[path]) for path in paths)
    for source in islice((source for source in sources if any(exiting(source))), _MOST_EXITING_FILES):
        for statement, text in exiting(source):
            name = f"the starter with `{statement}` put into {source.path}"
            yield _probe(Role.EARLY_EXIT, name, case, case.starter, _with_text(case.starter, source.path, text))
