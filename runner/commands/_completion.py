"""What Tab offers. A workspace that cannot be read offers nothing, and no error."""

import contextlib
from collections.abc import Callable, Iterable
from typing import Any

import click
from click.shell_completion import CompletionItem

from runner.cases.find import cases_by_name
from runner.errors import ScarError
from runner.workspace import Workspace

Completer = Callable[[click.Context, click.Parameter, str], list[Any]]


def _offering(words: Callable[[Workspace], Iterable[str]], *, paths: bool) -> Completer:
    def complete(context: click.Context, parameter: click.Parameter, typed: str) -> list[Any]:
        with contextlib.suppress(ScarError):
            if found := sorted({word for word in words(Workspace.find()) if word.startswith(typed)}):
                return [word for word in found if word.isprintable()]
        return [CompletionItem(typed, type="file")] if paths else []

    return complete


def _case_names(workspace: Workspace, *, retired: bool) -> Iterable[str]:
    return (name for name, case in cases_by_name(workspace).items() if case.retired is retired)


def _run_ids(workspace: Workspace) -> Iterable[str]:
    return (path.stem for path in workspace.results.glob("*.jsonl"))


cases = _offering(lambda workspace: _case_names(workspace, retired=False), paths=True)
retired_cases = _offering(lambda workspace: _case_names(workspace, retired=True), paths=True)
models = _offering(lambda workspace: ("reference", *workspace.settings.table("models").values), paths=False)
runs = _offering(_run_ids, paths=True)
