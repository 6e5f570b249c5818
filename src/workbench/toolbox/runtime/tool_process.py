"""The process of one call. It runs as a script, with nothing but the standard library.

The request comes on stdin. All that the tool prints goes to stdout, and the answer to stderr.
"""

import ast
import builtins
import json
import os
import sys
from types import CodeType
from typing import Any

FILENAME = "<tool>"
BUILTINS = (
    *("abs", "all", "any", "ascii", "bin", "bool", "bytearray", "bytes", "callable", "chr"),
    *("complex", "dict", "divmod", "enumerate", "filter", "float", "format", "frozenset", "hash"),
    *("hex", "int", "isinstance", "issubclass", "iter", "len", "list", "map", "max", "min"),
    *("next", "oct", "ord", "pow", "print", "range", "repr", "reversed", "round", "set", "slice"),
    *("sorted", "str", "sum", "tuple", "zip"),
    # The statements `import` and `class` call these. Code that names them is refused.
    *("__import__", "__build_class__"),
)


def parse_body(code: str) -> ast.Module:
    """The code as a function. Indenting its text instead would change its multi-line strings."""
    code = code.removeprefix("\ufeff")
    first = next((line for line in code.splitlines() if line.strip()[:1] not in ("", "#")), "")
    indented = first[:1].isspace()
    try:
        tree = ast.parse(f"if True:\n{code}" if indented else code, FILENAME)
    except SyntaxError as error:
        error.lineno = (error.lineno or 1) - indented
        raise
    if indented:
        ast.increment_lineno(tree, -1)
    module = ast.parse("def tool(args): pass")
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body = tree.body or function.body
    return module


def compile_body(module: ast.Module) -> CodeType:
    return compile(module, FILENAME, "exec", dont_inherit=True)


def _call(request: dict[str, Any]) -> object:
    shown = {
        name: value
        for name, value in vars(builtins).items()
        if name in BUILTINS or (isinstance(value, type) and issubclass(value, Exception))
    }
    namespace: dict[str, Any] = {"__builtins__": shown, "__name__": "__main__"}
    module = parse_body(request["code"])
    used = {node.id for node in ast.walk(module) if isinstance(node, ast.Name)}
    for name in request["allowed_imports"]:
        if (top := name.partition(".")[0]) in used:
            try:
                namespace[top] = __import__(name)
            except ModuleNotFoundError as error:
                # The code may only have a variable of that name, or handle the failure itself.
                if error.name != top:
                    raise
    exec(compile_body(module), namespace)
    return namespace["tool"](request["args"])


def _describe(error: BaseException, allowed_imports: list[str]) -> str:
    where, frames = "", error.__traceback__
    while frames:
        if frames.tb_frame.f_code.co_filename == FILENAME:
            where = f" (line {frames.tb_lineno})"
        frames = frames.tb_next
    if isinstance(error, NameError) and error.name in allowed_imports:
        error = ModuleNotFoundError(f"No module named {error.name!r}")
    message = str(error)[:4000]
    return f"{type(error).__name__}{': ' if message else ''}{message}{where}"


def _encode(**answer: object) -> bytes:
    return json.dumps(answer, ensure_ascii=False, allow_nan=False).encode(errors="replace")


def _answer(request: dict[str, Any]) -> bytes:
    try:
        output = _call(request)
        try:
            return _encode(output=output)
        except (TypeError, ValueError, RecursionError) as error:
            return _encode(error=f"The tool returned a value that is not JSON: {error}")
    except MemoryError:
        return b'{"out_of_memory": true}'
    except BaseException as error:
        return _encode(error=_describe(error, request["allowed_imports"]))


def main() -> None:
    import resource
    import site

    request = json.load(sys.stdin)
    seconds = request["cpu_seconds"]
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
    if confinement := request["confinement"]:
        import runpy

        runpy.run_path(confinement.pop("script"))["confine"](**confinement)
    channel = os.fdopen(os.dup(2), "wb")
    os.dup2(1, 2)
    site.addsitedir(request["packages"])
    channel.write(_answer(request))
    channel.flush()
    # Without waiting for threads that the tool left running.
    os._exit(0)


if __name__ == "__main__":
    main()
