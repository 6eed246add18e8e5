"""Which edit format an attempt asks for: the flag, then the model's table, then `[run]`, then a diff."""

from collections.abc import Iterable

from runner.cases.case import Case, CodingCase
from runner.edit_format import NAMES, SETTING, EditFormat
from runner.models.model import Model
from runner.models.settings import named_models
from runner.models.stored import Reference, Replay
from runner.runs.options import RunOptions
from runner.solvers.agent_model import AgentModel
from runner.workspace import Workspace


def format_to_ask(model: Model, case: Case, repeat: int, options: RunOptions, workspace: Workspace) -> EditFormat:
    """The edit format to ask for. A solution.patch is a diff, and a replayed row keeps the format it was asked in."""
    if not isinstance(case, CodingCase) or isinstance(model, Reference | AgentModel):
        return EditFormat.DIFF
    if isinstance(model, Replay) and (recorded := model.format_of(case.name, repeat)):
        return recorded
    return usual_format(model, options, workspace)


def usual_format(model: Model, options: RunOptions, workspace: Workspace) -> EditFormat:
    return _chosen(getattr(model, SETTING, None), options, workspace)


def formats_of_models(names: Iterable[str], options: RunOptions, workspace: Workspace) -> list[EditFormat]:
    """Each format that these models would be asked for, once. No model is opened, so none needs its endpoint."""
    tables = named_models(workspace.settings)
    own_formats = [tables[name].choice(SETTING, NAMES) if name in tables else None for name in names]
    return list(dict.fromkeys(_chosen(own, options, workspace) for own in own_formats or [None]))


def _chosen(models_own: str | None, options: RunOptions, workspace: Workspace) -> EditFormat:
    for_all_models = workspace.settings.table("run").choice(SETTING, NAMES)
    return EditFormat(options.edit_format or models_own or for_all_models or EditFormat.DIFF)
