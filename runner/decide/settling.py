"""The commands that would settle an undecided gate."""

from runner.decide.findings import Findings
from runner.decide.rule import DecidingRule
from runner.decide.terms import MOST_REPEATS
from runner.hints import hint

_TRIES_OF_A_BASELINE = 10


def decide_command(it: Findings) -> str:
    """The same question, with both models asked for what it lacks."""
    terms, context = it.terms, it.comparison.context
    if terms.baseline != terms.candidate:
        return hint("decide", terms.baseline, terms.candidate, options=terms.flags)
    if it.run:
        return renew_baseline(it)
    stored = f"{context.name_of(it.sides['baseline'].run)}#{terms.baseline}"
    return hint("decide", stored, terms.candidate, options=terms.flags)


def renew_baseline(it: Findings) -> str:
    """For a model that is set against its own stored run."""
    file = it.comparison.context.outside.get(it.sides["baseline"].run.path, "baseline.jsonl")
    return hint("run", options=("-m", it.terms.baseline, "--repeat", str(_TRIES_OF_A_BASELINE), "--out", file))


def more_tries(it: Findings) -> str | None:
    """Of those that ran out."""
    terms = it.terms
    if not it.run or (terms.stored_run and it.standing.rounds < terms.max_repeats):
        return decide_command(it)
    if terms.max_repeats == MOST_REPEATS:
        return None
    return f"{it.resume} --max-repeats {min(MOST_REPEATS, max(2 * terms.max_repeats, DecidingRule.max_repeats))}"
