"""The code of a cell, for running outside IPython's own loop over cells."""

import ast
import inspect
import tokenize
from io import StringIO
from types import CodeType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from workbench.util.awaiting import run_sync


class Body:
    """Compiled at once, so that a syntax error fails the cell itself."""

    def __init__(self, shell: InteractiveShell, source: str) -> None:
        self._namespaces = shell.user_global_ns, shell.user_ns
        python = shell.transform_cell(source)
        number = shell.displayhook.prompt_count
        # The blank line stands for the magic's, so that tracebacks count as the editor does.
        filename = shell.compile.cache(f"\n{python}", number, raw_code=f"\n{source}")
        module = shell.transform_ast(ast.parse(f"\n{python}", filename))
        last = ast.Expression(ast.Constant(None))
        quiet = _ends_with_semicolon(python)
        if module.body and isinstance(module.body[-1], ast.Expr) and not quiet:
            last = ast.Expression(module.body.pop().value)
        flags = shell.compile.flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        self._parts: list[CodeType] = [
            compile(module, filename, "exec", flags),
            compile(ast.fix_missing_locations(last), filename, "eval", flags),
        ]
        self.filename: str = filename
        self.awaits = any(map(_awaits, self._parts))

    def run(self) -> Any:
        """Returns the value of the last expression."""
        if self.awaits:
            return run_sync(self.run_async())
        return [eval(part, *self._namespaces) for part in self._parts][-1]

    async def run_async(self) -> Any:
        for part in self._parts:
            value = eval(part, *self._namespaces)
            if _awaits(part):
                value = await value
        return value


def _ends_with_semicolon(python: str) -> bool:
    tokens = tokenize.generate_tokens(StringIO(python).readline)
    words = [
        each.string for each in tokens if each.string.strip() and each.type != tokenize.COMMENT
    ]
    return words[-1:] == [";"]


def _awaits(code: CodeType) -> bool:
    return bool(code.co_flags & inspect.CO_COROUTINE)
