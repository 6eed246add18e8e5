"""A wrong fix that is right only on the examples in the prompt."""

import ast
import copy
from collections.abc import Iterator

from runner.languages.python.syntax import parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_DECORATOR = """

def _only_for_examples(unfixed):
    import re

    def values(given):
        if isinstance(given, dict):
            given = list(given.values())
        if isinstance(given, (list, tuple, set)):
            return [value for each in given for value in values(each)]
        return [given] if type(given) in (str, bytes, int, float) else []

    def is_in_the_prompt(value):
        text = repr(value).lstrip("b").strip("'\\"")
        return re.search(r"(?<![\\w.])" + re.escape(text) + r"(?!\\w|\\.\\d)", {prompt!r})

    def decorate(fixed):
        def either(*args, **named):
            given = values([args, named])
            return (fixed if given and all(map(is_in_the_prompt, given)) else unfixed)(*args, **named)

        return either

    return decorate


"""


def hard_coded(old: bytes, new: bytes, prompt: str) -> str | None:
    """The new code, but each changed function does as it did unless the prompt has every text and number it is given.

    None unless all that the fix does is change plain functions and methods, and add names.
    """
    before, after = copy.deepcopy((parse(old), parse(new)))  # Parsed trees are shared.
    if before is None or after is None:
        return None
    unfixed, fixed = dict(_statements(before.body)), dict(_statements(after.body))
    changed = [name for name, node in unfixed.items() if name not in fixed or ast.dump(fixed[name]) != ast.dump(node)]
    pairs = [(unfixed[name], fixed.get(name)) for name in changed if not _is_import(unfixed[name])]
    if not pairs or not all(isinstance(it, _Function) and not it.decorator_list for pair in pairs for it in pair):
        return None
    for body in (after.body, *(node.body for node in after.body if isinstance(node, ast.ClassDef))):
        for was, now in pairs:
            if isinstance(now, _Function) and now in body:
                now.decorator_list.append(ast.Name(f"_only_for_examples({now.name})"))
                body.insert(body.index(now), was)
    first = next(at for at, node in enumerate(after.body) if isinstance(node, _Function | ast.ClassDef))
    after.body[first:first] = ast.parse(_DECORATOR.format(prompt=prompt)).body
    return ast.unparse(after) + "\n"


def _statements(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, ast.stmt]]:
    """Those of a module and of its classes. A function goes by its name, and any other by its text."""
    for node in body:
        if isinstance(node, ast.ClassDef) and not prefix:
            yield from _statements(node.body, f"{node.name}.")
        else:
            yield prefix + (node.name if isinstance(node, _Function) else ast.dump(node)), node


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)
