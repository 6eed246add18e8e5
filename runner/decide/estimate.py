"""What `scar decide --dry-run` says: the calls that a decision takes, and their cost."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from runner.cases.case import Case
from runner.cases.prompt import messages_for
from runner.decide.forecast import likely_calls, power
from runner.decide.terms import Question
from runner.decide.wording import what_it_can_see
from runner.display.document import Block, Paragraph, Table
from runner.models.usage import Usage, cost
from runner.reports.context import ReportContext
from runner.reports.summary import cost_of
from runner.runs.options import RunOptions
from runner.solvers.agent_model import split_name
from runner.text import counted
from runner.workspace import Workspace

_LEVELS = ("least", "likely", "most")
_CHARS_A_TOKEN = 4
_REPLY_TOKENS = 1000


@dataclass(frozen=True)
class Estimate:
    calls: dict[str, dict[str, int]]
    """By model: the least, the likely and the most."""
    cost_a_call: dict[str, float | None]
    most_steps: dict[str, int]
    """For each model that is inside an agent: the model calls that one of its "calls" may take."""
    stored: int
    """The baseline's tries that need no call."""

    def totals(self) -> dict[str, Any]:
        prices = {model: each for model, each in self.cost_a_call.items() if each is not None}
        calls = {level: sum(its[level] for its in self.calls.values()) for level in _LEVELS}
        costs = {level: round(sum(self.calls[m][level] * prices[m] for m in prices), 6) for level in _LEVELS}
        return {"calls": calls, "cost": costs if prices.keys() == self.calls.keys() else None}


def estimate(
    question: Question,
    cases: Sequence[Case],
    context: ReportContext,
    options: RunOptions,
    workspace: Workspace,
    stored: Sequence[int],
) -> Estimate:
    """Estimates a decision's calls and cost. `stored` counts the baseline's tries, for each case that has any."""
    rule, terms = question.rule, question.terms
    rounds = dict(zip(_LEVELS, (rule.repeat, likely_calls(rule) / len(cases), rule.max_repeats), strict=True))

    def calls_of(model: str, level: str) -> int:
        saved = sum(min(count, rounds[level]) for count in stored) if model == terms.baseline else 0
        return round(len(cases) * rounds[level] - saved) * (1 + options.feedback if level == "most" else 1)

    calls = {model: {level: calls_of(model, level) for level in _LEVELS} for model in terms.asked}
    costs = {model: _cost_a_call(model, cases, context) for model in terms.asked}
    most_steps = {model: options.max_steps for model in terms.asked if split_name(model, workspace)[1]}
    return Estimate(calls, costs, most_steps, sum(stored))


def _cost_a_call(model: str, cases: Sequence[Case], context: ReportContext) -> float | None:
    """What a call is likely to cost: by the model's earlier rows, or else by its prices and the prompts' lengths."""
    prices = context.prices.get(model)
    rows = (row for run in context.history for row in run.of(model).regular)
    at_todays_prices = (cost_of(replace(row, cost=None), prices) or row.own_cost for row in rows)
    if known := [each for each in at_todays_prices if each is not None]:
        return statistics.mean(known)
    chars = statistics.mean(sum(len(str(each.get("content"))) for each in messages_for(case)) for case in cases)
    return cost(Usage(round(chars / _CHARS_A_TOKEN), _REPLY_TOKENS), prices)


def estimate_json(question: Question, it: Estimate) -> dict[str, Any]:
    about: dict[str, Any] = {"terms": question.terms.to_json(), "cases": len(question.families)}
    about |= {"cost_a_call": it.cost_a_call, "most_steps": it.most_steps, "stored_tries": it.stored}
    return about | it.totals() | {"power": None if question.rule.goal else power(question.rule)}


def estimate_blocks(question: Question, it: Estimate) -> Iterator[Block]:
    terms, totals = question.terms, it.totals()
    stored = f" as stored in run {terms.stored_run}" if terms.stored_run else ""
    further = "" if question.rule.goal else " of those that look worse"
    yield Paragraph(
        f"{terms.candidate} against {terms.baseline}{stored}, on {counted(len(question.families), 'case')}: "
        f"{counted(terms.repeat, 'round')} of each, and up to {terms.max_repeats}{further}."
    )
    if it.stored:
        yield Paragraph(f"{terms.baseline} has {counted(it.stored, 'stored try', 'stored tries')}, which come first.")
    rows = [["calls", *(f"{count:,}" for count in totals["calls"].values())]]
    if totals["cost"]:
        rows.append(["cost, USD", *map(_dollars, totals["cost"].values())])
    yield Table(["", "at least", "likely", "at most"], rows)
    yield Paragraph('"Likely" is for two models that are alike. Each case that is really worse takes more.')
    if it.most_steps:
        steps = counted(max(it.most_steps.values()), "model call")
        yield Paragraph(f"In an agent, each of these calls is a whole try, of up to {steps} (--max-steps).")
    yield from _notes_on_cost(it)
    if not question.rule.goal:
        yield Paragraph(f"What it can see: {what_it_can_see(question.rule)}.")


def _dollars(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else f"{amount:.2g}"


def _notes_on_cost(it: Estimate) -> Iterator[Block]:
    unpriced = [model for model, each in it.cost_a_call.items() if each is None]
    if names := " or ".join(model for model in unpriced if model not in it.most_steps):
        yield Paragraph(f"The cost is not known: neither prices in scar.toml nor earlier rows give it for {names}.")
    if names := " or ".join(model for model in unpriced if model in it.most_steps):
        yield Paragraph(f"The cost of {names} is not known: only an earlier run with prices can give an agent's.")
    if not unpriced:
        yield Paragraph(
            f"The cost goes by a model's earlier rows, or else by replies of {_REPLY_TOKENS:,} tokens. "
            "--max-cost sets a limit."
        )
