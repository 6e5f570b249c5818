"""Refusing generated code before it runs. This catches mistakes; the sandbox is what confines."""

import ast
import re
from collections.abc import Collection, Iterator
from typing import Any

from workbench.toolbox.errors import ValidationError
from workbench.toolbox.runtime.tool_process import compile_body, parse_body

MAX_CODE_CHARACTERS = 256 * 1024
BUILT_IN_TOOLS = ("execute_python", "list_persisted_tools", "promote_tool", "forget_tool")

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_NAMES = frozenset(
    {
        *("eval", "exec", "compile", "open", "input", "breakpoint", "globals", "locals", "vars"),
        *("dir", "type", "super", "getattr", "setattr", "delattr", "hasattr", "__import__"),
        *("__build_class__", "__builtins__"),
    }
)
_ATTRIBUTES = frozenset(
    f"__{name}__"
    for name in (
        *("class", "bases", "subclasses", "mro", "globals", "builtins", "import", "loader"),
        *("spec", "code", "closure", "getattribute", "reduce", "reduce_ex", "dict"),
        *("init_subclass", "init", "new"),
    )
)


def validate_name(name: str) -> None:
    if name in BUILT_IN_TOOLS:
        raise ValidationError(f"{name!r} is the name of a built-in tool")
    if not re.fullmatch(r"[A-Za-z0-9_.-]{1,128}", name):
        raise ValidationError(
            f"A tool's name is 1 to 128 ASCII letters, digits, '_', '.' or '-', not {name[:200]!r}"
        )


def validate_code(code: str, allowed_imports: Collection[str]) -> None:
    """Raises `ValidationError`, with every problem and its line."""
    if len(code) > MAX_CODE_CHARACTERS:
        raise ValidationError(f"The code is longer than {MAX_CODE_CHARACTERS:,} characters")
    problems: set[tuple[int, str]] = set()
    try:
        body = parse_body(code)
        for node in ast.walk(body):
            for problem in _problems(node, allowed_imports):
                problems.add((getattr(node, "lineno", 1), problem))
        compile_body(body)
        problems.update(_unused_work(body))
    except SyntaxError as error:
        problems.add((error.lineno or 1, f"syntax error: {error.msg}"))
    except (ValueError, RecursionError, MemoryError) as error:
        problems.add((1, f"syntax error: {str(error) or 'it is nested too deeply'}"))
    if problems:
        lines = re.split(r"\r\n?|\n", code)
        numbers = sorted({number for number, _ in problems if 0 < number <= len(lines)})
        raise ValidationError(
            "\n".join(f"line {number}: {problem}" for number, problem in sorted(problems)),
            "\n".join(lines[number - 1] for number in numbers),
        )


def validate_arguments(args: dict[str, Any], schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, SchemaError, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    kind = validators.validator_for(schema, Draft202012Validator)
    try:
        kind.check_schema(schema)
        # An empty registry, or a `$ref` would be fetched.
        error = exceptions.best_match(kind(schema, registry=Registry()).iter_errors(args))
    except (SchemaError, Unresolvable, RecursionError) as problem:
        why = getattr(problem, "message", None) or str(problem)
        raise ValidationError(f"The tool's parameters are no JSON Schema: {why[:500]}") from None
    if error:
        where = error.json_path.replace("$", "args", 1)
        raise ValidationError(f"{where} does not fit the tool's parameters: {error.message[:500]}")


def _unused_work(module: ast.Module) -> Iterator[tuple[int, str]]:
    """Code that ends on something it then drops would succeed with None."""
    (tool,) = (each for each in module.body if isinstance(each, ast.FunctionDef))
    if _returns(tool):
        return
    defined = {each.name: each for each in tool.body if isinstance(each, _FUNCTIONS)}
    used = {node.id for node in ast.walk(tool) if isinstance(node, ast.Name)}
    advice = "The code is the body of a function: it reads `args`, and must `return` its result"
    match tool.body[-1]:
        case ast.Expr(value=ast.Call(func=ast.Name(id=name))) as last if name in defined:
            if _returns(defined[name]):
                yield last.lineno, f"what {name}() returns is dropped. {advice}"
        case last if defined.keys() - used:
            name = next(each for each in reversed(defined) if each not in used)
            yield defined[name].lineno, f"{name}() is defined, but never called. {advice}"
        case ast.Assign(targets=[ast.Name()]) | ast.ClassDef() as last:
            yield last.lineno, f"nothing is returned. {advice}"


def _returns(function: ast.AST) -> bool:
    inner = (each for each in ast.iter_child_nodes(function) if not isinstance(each, _FUNCTIONS))
    return any(isinstance(each, ast.Return) or _returns(each) for each in inner)


def _problems(node: ast.AST, allowed: Collection[str]) -> Iterator[str]:
    modules: list[str] = []
    names: list[str] = []
    keys: list[ast.expr | None] = []
    attributes: list[object] = []
    match node:
        case ast.Import():
            modules = [alias.name for alias in node.names]
        case ast.ImportFrom():
            module = "." * node.level + (node.module or "")
            names = [alias.name for alias in node.names]
            attributes = [*names]
            if not all(f"{module}.{name}" in allowed for name in names):
                modules = [module]
        case ast.Name():
            names = [node.id]
        case ast.Attribute():
            attributes = [node.attr]
        case ast.MatchClass():
            attributes = [*node.kwd_attrs]
        case ast.Subscript():
            keys = [node.slice]
        case ast.Dict():
            keys = node.keys
        case ast.Call(func=ast.Attribute(attr="get" | "pop" | "setdefault")):
            keys = [*node.args[:1]]
    attributes += [key.value for key in keys if isinstance(key, ast.Constant)]
    for module in modules:
        if not any(f"{module}.".startswith(f"{name}.") for name in allowed if name):
            yield f"import of {module!r} is not allowed"
    yield from (f"{name!r} is not allowed" for name in names if name in _NAMES)
    yield from (f"{name!r} is not allowed" for name in attributes if name in _ATTRIBUTES)
