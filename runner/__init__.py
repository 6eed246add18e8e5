"""Replay your own incidents against a new model, in a sandbox.

The names in `__all__` are the Python API. Every other module and name may change.
"""

import importlib
from typing import TYPE_CHECKING

__version__ = "0.1.0"

__all__ = [
    "Case",
    "CodingCase",
    "ContractCase",
    "FailureMode",
    "InputError",
    "Model",
    "ModelFault",
    "Reply",
    "Request",
    "Row",
    "Run",
    "RunOptions",
    "ScarError",
    "load_cases",
    "read_results",
    "run_cases",
]

if TYPE_CHECKING:
    from runner.api import load_cases, read_results, run_cases
    from runner.cases.case import Case, CodingCase, ContractCase
    from runner.errors import InputError, ModelFault, ScarError
    from runner.failures import FailureMode
    from runner.models.model import Model, Reply, Request
    from runner.results.read import Run
    from runner.results.row import Row
    from runner.runs.options import RunOptions
else:
    _HOMES = ("errors", "failures", "cases.case", "models.model", "runs.options", "results.read", "results.row", "api")

    def __getattr__(name: str) -> object:
        """Imports a public name on first use, since every start of the command line passes through this module."""
        for home in _HOMES if name in __all__ else ():
            if hasattr(module := importlib.import_module(f"runner.{home}"), name):
                return getattr(module, name)
        raise AttributeError(f"module 'runner' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
