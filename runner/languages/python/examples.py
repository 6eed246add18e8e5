"""Turns a failing test into what a person would put in a ticket: the code to run, what came, and what was expected.

The test passes under the solution, so what it asserts is what the solution gave.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from runner.languages.python.syntax import parse

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_LONGEST_DEFINITION = 25
_MOST_LINES_OF_SET_UP = 40
_EXPECTATIONS: dict[type, str] = {
    ast.Eq: "{}",
    ast.Is: "{}",
    ast.NotEq: "anything but {}",
    ast.IsNot: "anything but {}",
    ast.In: "in {}",
    ast.NotIn: "not in {}",
    ast.Lt: "less than {}",
    ast.LtE: "at most {}",
    ast.Gt: "more than {}",
    ast.GtE: "at least {}",
}
_MIRRORED: dict[type, type] = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
"""What an operator becomes when its two sides change places."""
_UNITTEST = {
    "assertEqual": "{0} == {1}",
    "assertNotEqual": "{0} != {1}",
    "assertIs": "{0} is {1}",
    "assertIsNone": "{0} is None",
    "assertIsNotNone": "{0} is not None",
    "assertIn": "{0} in {1}",
    "assertNotIn": "{0} not in {1}",
    "assertTrue": "{0}",
    "assertFalse": "not ({0})",
    **dict.fromkeys(("assertListEqual", "assertDictEqual", "assertTupleEqual", "assertSetEqual"), "{0} == {1}"),
}


@dataclass(frozen=True)
class Failure:
    """How a test failed on the starter. Values are as `repr` gives them."""

    message: str = ""
    line: int | None = None
    """In the test's own function. None if it never got that far."""
    compared: tuple[str, ...] = ()
    """The two sides of the last comparison that an assertion found false."""
    parameters: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Example:
    code: str
    now: str | None
    """None where only the failure's message tells."""
    expected: str
    checks_more: bool
    """The test goes on to check what is not shown."""


def example_of(test: str, sources: Sequence[bytes], failure: Failure) -> Example | None:
    """`test` is as pytest names it in its file. `sources` are that file, and the conftest.py files above it."""
    modules = [module for module in map(parse, sources) if module]
    scopes = _scopes_of(test.partition("[")[0].split("::"), modules[0]) if modules else []
    if not scopes or not isinstance(function := scopes[-1], _Function):
        return None
    steps = list(_steps(function.body, failure))
    if not steps:
        return None
    failed_at = _failing_step(steps, failure.line)
    checks = [number for number, step in enumerate(steps) if number >= failed_at and _is_check(step)]
    last_shown = checks[0] if checks else failed_at
    set_up = [step for step in steps[:last_shown] if not isinstance(step, ast.Assert)]
    last, now, expected = _outcome(steps[last_shown], failure)
    definitions = _definitions([*set_up, *last], modules, scopes[:-1], failure.parameters)
    code = "\n".join(map(ast.unparse, [*definitions, *set_up, *last]))
    return Example(code, now, expected, checks_more=len(checks) > 1)


def _scopes_of(names: list[str], module: ast.Module) -> list[ast.stmt]:
    """The classes that hold a test, and then its function. Empty if it is not written there."""
    scopes: list[ast.stmt] = []
    body = module.body
    for name in names:
        found = [node for node in body if isinstance(node, _Function | ast.ClassDef) and node.name == name]
        if not found:
            return []
        scopes.append(found[-1])
        body = found[-1].body
    return scopes


def _holds(node: ast.stmt, line: int | None) -> bool:
    return line is not None and node.lineno <= line <= (node.end_lineno or node.lineno)


def _steps(body: list[ast.stmt], failure: Failure) -> Iterator[ast.stmt]:
    """A test's statements. Of a loop or a branch in which it failed, only that turn: the others are kept back."""
    for node in body:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            continue
        has_failed_inside = _holds(node, failure.line) and node.lineno != failure.line
        if has_failed_inside and isinstance(node, ast.For):
            names = [name.id for name in ast.walk(node.target) if isinstance(name, ast.Name)]
            yield from (_assignment(name, failure.variables.get(name, "...")) for name in names)
            yield from _steps(node.body, failure)
        elif has_failed_inside and isinstance(node, ast.If):
            is_in_body = any(_holds(each, failure.line) for each in node.body)
            yield from _steps(node.body if is_in_body else node.orelse, failure)
        elif isinstance(node, ast.With) and not _raises(node) and any(map(_is_check, node.body)):
            yield from (_entering(item) for item in node.items if "subTest" not in ast.unparse(item))
            yield from _steps(node.body, failure)
        else:
            yield _as_assert(node)


def _written(text: str) -> ast.expr:
    """An expression that unparses as this text, which need not be Python."""
    return ast.Name(text)


def _assignment(name: str, value: str) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], _written(value), lineno=0, end_lineno=0)


def _entering(item: ast.withitem) -> ast.stmt:
    if item.optional_vars:
        return ast.Assign([item.optional_vars], item.context_expr, lineno=0, end_lineno=0)
    return ast.Expr(item.context_expr, lineno=0, end_lineno=0)


def _as_assert(node: ast.stmt) -> ast.stmt:
    """Rewrites unittest's common assertions as plain ones. One whose values go by keyword or `*` stays as it is."""
    match node:
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method), args=args)) if method in _UNITTEST:
            values = [f"({ast.unparse(each)})" for each in args]
            if len(values) >= _UNITTEST[method].count("{") and not any(isinstance(it, ast.Starred) for it in args):
                text = _UNITTEST[method].format(*values)
                return ast.copy_location(ast.Assert(ast.parse(text, mode="eval").body), node)
    return node


def _raises(node: ast.stmt) -> ast.Call | None:
    """The call of `pytest.raises` or `assertRaises` that a `with` statement makes."""
    match node:
        case ast.With(items=[ast.withitem(context_expr=ast.Call(args=[_, *_]) as call)]):
            return call if "raises" in ast.unparse(call.func).lower() else None
    return None


def _is_check(node: ast.stmt) -> bool:
    return isinstance(_as_assert(node), ast.Assert) or _raises(node) is not None


def _failing_step(steps: Sequence[ast.stmt], line: int | None) -> int:
    """Finds the step that holds the line. Failing that, it takes the first check, or else the last step."""
    holding = [number for number, step in enumerate(steps) if _holds(step, line)]
    checks = [number for number, step in enumerate(steps) if _is_check(step)]
    return next(iter(holding + checks), len(steps) - 1)


def _outcome(step: ast.stmt, failure: Failure) -> tuple[list[ast.stmt], str | None, str]:
    """The last lines to show, what they give now, and what is expected of them."""
    if call := _raises(step):
        assert isinstance(step, ast.With)
        patterns = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg == "match")]
        message = "".join(f", with a message that matches {_value(each, failure)}" for each in patterns)
        now = "no error" if "DID NOT RAISE" in failure.message or "not raised" in failure.message else None
        return step.body, now, f"it raises {_value(call.args[0], failure)}{message}"
    if not isinstance(step, ast.Assert):
        return [step], None, "it runs to its end"
    failed_here = failure.message.startswith(("assert ", "AssertionError")) and _holds(step, failure.line)
    match step.test:
        case ast.Compare(left=left, ops=[operator], comparators=[right]):
            return _comparison(left, operator, right, failure.compared if failed_here else (), failure)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return [ast.Expr(operand)], "true" if failed_here else None, "false"
    return [ast.Expr(step.test)], "false" if failed_here else None, "true"


def _comparison(
    left: ast.expr, operator: ast.cmpop, right: ast.expr, values: tuple[str, ...], failure: Failure
) -> tuple[list[ast.stmt], str | None, str]:
    """Shows the side that the code works out, and words the other as what is expected of it."""
    left_now, right_now = values or (None, None)
    expected_is_on_left = _is_given(left, failure) and not _is_given(right, failure)
    if not expected_is_on_left:
        return [ast.Expr(left)], left_now, _EXPECTATIONS[type(operator)].format(_value(right, failure))
    if isinstance(operator, ast.In | ast.NotIn):
        verb = "holds" if isinstance(operator, ast.In) else "does not hold"
        return [ast.Expr(right)], right_now, f"it {verb} {_value(left, failure)}"
    mirrored = _MIRRORED.get(type(operator), type(operator))
    return [ast.Expr(right)], right_now, _EXPECTATIONS[mirrored].format(_value(left, failure))


def _is_given(node: ast.expr, failure: Failure) -> bool:
    """Whether the test states this side of a comparison, and does not work it out."""
    if isinstance(node, ast.Name):
        return node.id in failure.parameters or node.id.startswith(("expect", "want"))
    return not any(isinstance(each, ast.Name) for each in ast.walk(node))


def _value(node: ast.expr, failure: Failure) -> str:
    if isinstance(node, ast.Name) and _is_given(node, failure):
        return {**failure.variables, **failure.parameters}.get(node.id, node.id)
    return ast.unparse(node)


def _names_in(nodes: Sequence[ast.AST]) -> list[str]:
    """The names and the attributes of `self` that the code uses, each once."""
    names = []
    for node in (each for top in nodes for each in ast.walk(top)):
        match node:
            case ast.Attribute(value=ast.Name(id="self"), attr=attribute):
                names.append(f"self.{attribute}")
            case ast.Name(id=name):
                names.append(name)
    return list(dict.fromkeys(names))


def _definitions(
    code: Sequence[ast.stmt], modules: Sequence[ast.Module], classes: Sequence[ast.stmt], parameters: Mapping[str, str]
) -> list[ast.stmt]:
    """The parameters, fixtures, constants and helpers that the code uses, each before what uses it."""
    known = _defined_in([*reversed(modules), *classes]) | {
        name: [_assignment(name, it)] for name, it in parameters.items()
    }
    seen: set[str] = set()
    found: list[ast.stmt] = []

    def take(nodes: Sequence[ast.stmt]) -> None:
        for name in _names_in(nodes):
            if name in known and name not in seen:
                seen.add(name)
                take(known[name])
                lines = sum(ast.unparse(node).count("\n") + 1 for node in (*found, *known[name]))
                if name in parameters or lines <= _MOST_LINES_OF_SET_UP:
                    found.extend(known[name])

    take(code)
    return found


def _defined_in(scopes: Sequence[ast.AST]) -> dict[str, list[ast.stmt]]:
    known: dict[str, list[ast.stmt]] = {}
    for scope in scopes:
        prefix = "self." if isinstance(scope, ast.ClassDef) else ""
        for node in getattr(scope, "body", ()):
            if isinstance(node, ast.Assign):
                known |= {prefix + name: [node] for name in _names_in(node.targets)}
            elif isinstance(node, _Function | ast.ClassDef):
                known |= _defined_by(node, prefix)
    return known


def _defined_by(node: _Function | ast.ClassDef, prefix: str) -> dict[str, list[ast.stmt]]:
    if node.name in ("setUp", "setup_method"):
        assignments = [each for each in node.body if isinstance(each, ast.Assign)]
        return {name: [each] for each in assignments for name in _names_in(each.targets) if name != "self"}
    if (node.end_lineno or 0) - node.lineno > _LONGEST_DEFINITION or node.name.startswith("test"):
        return {}
    if any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list):
        return {node.name: _fixture(node)}
    is_checker = any(_is_check(each) for each in ast.walk(node) if isinstance(each, ast.stmt))
    return {} if is_checker else {prefix + node.name: [node]}


def _fixture(node: _Function | ast.ClassDef) -> list[ast.stmt]:
    """Its statements, up to the one that gives its value."""
    steps: list[ast.stmt] = []
    for step in _steps(node.body, Failure()):
        match step:
            case ast.Return(value=ast.expr() as value) | ast.Expr(value=ast.Yield(value=ast.expr() as value)):
                if ast.unparse(value) != node.name:
                    steps.append(ast.Assign([ast.Name(node.name, ast.Store())], value, lineno=0))
                break
        if not _is_check(step):
            steps.append(step)
    return steps
