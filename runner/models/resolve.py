"""From the names that the user typed to models that can be asked. All bad input is found here, before any call."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from runner.cases.case import Case
from runner.errors import InputError
from runner.models.model import Model
from runner.models.settings import CommandSettings, ModelOptions, model_settings
from runner.models.stored import Reference, Replay
from runner.workspace import Workspace

__all__ = ["ModelOptions", "is_free", "open_models"]


@contextmanager
def open_models(
    names: Sequence[str],
    options: ModelOptions,
    workspace: Workspace,
    cases: Sequence[Case],
    environ: Mapping[str, str],
    ids: Mapping[str, str] = {},
) -> Iterator[list[Model]]:
    """A model for each name. `ids` gives the model behind a name that is only a label.

    On the way out, their connections are closed and their commands killed.
    """
    _require_fit(names)
    with ExitStack() as stack:
        models: list[Model] = []
        for label in names:
            name = ids.get(label, label)
            if name == "reference":
                models.append(Reference(cases))
            elif name.startswith("replay:"):
                models.append(Replay.open(name, cases))
            else:
                settings = replace(model_settings(name, options, workspace.settings, environ), name=label)
                # Each is imported when it is first used, so that a replay never pays for httpx.
                if isinstance(settings, CommandSettings):
                    from runner.models.command import CommandModel

                    models.append(stack.enter_context(closing(CommandModel(settings, environ))))
                else:
                    from runner.models.http.model import HttpModel

                    models.append(stack.enter_context(closing(HttpModel(settings, environ))))
        yield models


def is_free(model: Model) -> bool:
    """Whether its replies cost nothing and can be had again, so that losing one loses nothing."""
    return isinstance(model, Reference | Replay)


def _require_fit(names: Sequence[str]) -> None:
    if not names:
        raise InputError("no model given; pass -m MODEL (-m reference runs each case's own solution), or set MODEL_ID")
    for at, name in enumerate(names):
        if not name.strip():
            raise InputError("a model's name is empty; pass -m MODEL, and check the variable that should hold it")
        if name in names[:at]:
            raise InputError(f'the model "{name}" is given twice; give it once, and use --repeat to ask it again')
