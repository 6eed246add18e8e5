"""The flags that `scar new` and `scar mine` share."""

from collections.abc import Callable

import click

from runner.authoring.drafts import CutOptions
from runner.authoring.recipe import Recipe
from runner.commands._flags import Declared, flags
from runner.declared import Amount


def cutting_options(function: Callable[..., None]) -> Callable[..., None]:
    budget = f"CPU time for the project's other tests (default {CutOptions.other_tests})."
    options = (
        flags(Recipe),
        click.option("--other-tests", type=Declared(Amount), metavar="SECONDS", help=budget),
        click.option("--draft-with", metavar="MODEL", help="Have this model write the prompt, from the changed tests."),
    )
    for option in reversed(options):
        function = option(function)
    return function
