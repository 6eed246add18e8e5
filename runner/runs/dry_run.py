"""What `--dry-run` prints: each different prompt that a run would send. No model is opened."""

from collections.abc import Iterator, Sequence

from runner.cases.case import Case, CodingCase
from runner.cases.prompt import Messages, messages_for
from runner.runs.edit_formats import formats_of_models
from runner.runs.plan import RunPlan
from runner.solvers.agent import agent_prompt
from runner.solvers.agent_model import split_name
from runner.workspace import Workspace


def prompts_of(cases: Sequence[Case], plan: RunPlan, workspace: Workspace) -> Iterator[tuple[str, Messages]]:
    """The prompts that the plan would send, each with its case's name."""
    alone = [plan.stored.ids.get(name, name) for name in plan.models if not split_name(name, workspace)[1]]
    has_agent = len(alone) < len(plan.models)
    formats = formats_of_models(alone, plan.options, workspace) if alone or not has_agent else []
    for case in cases:
        if not isinstance(case, CodingCase):
            yield case.name, messages_for(case)
            continue
        for edit_format in formats:
            yield case.name, messages_for(case, edit_format)
        if has_agent:
            yield case.name, ({"role": "user", "content": agent_prompt(case)},)
