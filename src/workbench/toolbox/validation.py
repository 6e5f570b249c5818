"""Refusing generated code before it runs. This catches mistakes; the sandbox is what confines."""

import ast
import re
from collections.abc import Collection, Iterator

from workbench.toolbox.errors import ValidationError
from workbench.toolbox.runtime.tool_process import compile_body, parse_body

MAX_CODE_CHARACTERS = 256 * 1024
BUILT_IN_TOOLS = ("execute_python", "list_persisted_tools", "promote_tool", "forget_tool")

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
