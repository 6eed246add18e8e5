"""Stale cases, for the terminal and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from runner.cases.case import Case
from runner.display.phrases import some
from runner.display.terminal import styled
from runner.retire.stale import Action, StaleCase, Staleness, StaleThresholds
from runner.text import counted, one_line, shown

_WORDS = {
    Action.RETIRE: ("retire it", "green"),
    Action.RERUN: ("rerun it", "cyan"),
    Action.MEND: ("fix it", "yellow"),
}
_VERBS = {Action.RETIRE: "retire", Action.RERUN: "rerun", Action.MEND: "fix"}
_LONGEST_LINE = 2000


def item_text(item: StaleCase, *, commands: bool = True) -> str:
    words, colour = _WORDS[item.action]
    if item.action is Action.RETIRE and not item.safe:
        words = "retire it, or freeze it"
    lines = [f"{styled(one_line(item.case.name), bold=True)}: {styled(words, colour)}"]
    lines += [f"  {sign.rule}: {one_line(sign.evidence, _LONGEST_LINE)}" for sign in item.signs]
    lines.append(styled(f"  {item.signs[0].advice}", dim=True))
    if commands:
        lines.append(f"  next: {item.signs[0].command}")
    return "\n".join(lines)


def summary(items: Sequence[StaleCase], cases: Sequence[Case], staleness: Staleness, limits: StaleThresholds) -> str:
    """Sums up the listing, with what could not be told, so that an empty list is not taken for a fresh suite."""
    actions = [item.action for item in items]
    counts = ", ".join(f"{actions.count(action):,} to {_VERBS[action]}" for action in Action if action in actions)
    lines = [f"{counted(len(cases), 'case')}: {counts or 'nothing is stale'}."]
    models = staleness.last_models
    if len(models) == limits.models:
        lines.append(f"The last to answer: {some(models)}.")
    elif cases:
        known = f"verdicts of only {counted(len(models), 'model')} ({some(models)})" if models else "no model's verdict"
        lines.append(f"results/ has {known}; it takes {counted(limits.models, 'model')} to call a case solved.")
    if models and (unknown := [case.name for case in cases if not staleness.has_evidence(case)]):
        lines.append(f"No model's verdict at the current hash: {some(unknown)}.")
    if Action.RETIRE in actions:
        lines.append("`scar retire --stale` offers each in turn.")
    return "\n".join(lines)


def item_json(item: StaleCase) -> dict[str, object]:
    return {
        "case": item.case.name,
        "kind": item.case.kind,
        "path": shown(item.case.path),
        "case_hash": item.case.hash,
        "action": item.action,
        "safe_to_retire": item.safe,
        "command": item.signs[0].command,
        "signs": [asdict(sign) for sign in item.signs],
        "models": [asdict(score) for score in item.scores],
    }
