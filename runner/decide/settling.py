"""The commands that would settle an undecided gate."""

from runner.decide.findings import Findings
from runner.decide.rule import DecidingRule
from runner.decide.terms import MOST_REPEATS
from runner.hints import hint
from runner.results.sides import is_same_side

_TRIES_OF_A_BASELINE = 10
_NOT_REPEATED = frozenset(
    ("margin", "better", "accept", "repeat", "max_repeats", "false_holds", "fresh", "by_name", "diffs", "agent")
)
"""The terms give the first of these. The rest do not change the question."""


def decide_command(it: Findings) -> str:
    """The command that puts the same question, with both models asked for what it lacks."""
    terms, context = it.terms, it.comparison.context
    targets = [target for selection in it.selections for target in selection.targets]
    if terms.baseline != terms.candidate:
        return hint("decide", terms.baseline, terms.candidate, *targets, options=_options(it))
    if not it.run:
        stored = f"{context.name_of(it.sides['baseline'].run)}#{terms.baseline}"
        return hint("decide", stored, terms.candidate, *targets, options=_options(it))
    if is_same_side(it.sides["baseline"].run, it.sides["candidate"].run):
        return _renew_baseline(it)
    before = f"{terms.baseline}-before"
    command = hint("decide", before, terms.candidate, *targets, options=_options(it))
    return f"{command}  # once scar.toml has the baseline's set-up under the first name"


def _options(it: Findings) -> list[str]:
    words = it.terms.flags
    for selection in it.selections:
        for flag, values in (("-k", selection.names), ("--family", selection.families), ("--slice", selection.slices)):
            words += [word for value in values for word in (flag, value)]
    for name, value in it.options.items():
        if name not in _NOT_REPEATED and value is not None and value is not False:
            flag = f"--{name.replace('_', '-')}"
            words += [flag] if value is True else [flag, str(value).removesuffix(".0")]
    return words


def _renew_baseline(it: Findings) -> str:
    """The command that stores a new baseline, for a model that is set against its own stored run."""
    file = it.comparison.context.outside.get(it.sides["baseline"].run.path, "baseline.jsonl")
    command = hint("run", options=("-m", it.terms.baseline, "--repeat", str(_TRIES_OF_A_BASELINE), "--out", file))
    return f"{command}  # this takes today's level for the baseline, with any loss in it"


def more_tries(it: Findings) -> str | None:
    """The command that gives more tries once they have run out. None if the run has the most that it may."""
    terms = it.terms
    if not it.run or (terms.stored_run and it.standing.rounds < terms.max_repeats):
        return decide_command(it)
    if terms.max_repeats == MOST_REPEATS:
        return None
    return f"{it.resume} --max-repeats {min(MOST_REPEATS, max(2 * terms.max_repeats, DecidingRule.max_repeats))}"
