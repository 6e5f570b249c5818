"""The variables in which a function only keeps count, and which so are none of its settings."""

import ast
import functools
import inspect
import textwrap
from types import CodeType

_ADDERS = ("append", "extend", "add")


@functools.lru_cache(1024)
def tallies_of(code: CodeType) -> frozenset[tuple[str, object]]:
    """Each as a name and a key in it, or None for all of it.

    A log is only added to and measured. A history, whose items are read, is none.
    """
    try:
        nodes = list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(code)))))
    except (OSError, SyntaxError, TypeError):
        return frozenset()
    counters: set[tuple[str, object]] = set()
    logs, unread = set(), set[ast.AST]()
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(ast.Name(name) as log, method)) if method in _ADDERS:
                logs.add(name)
                unread.add(log)
            case ast.Call(ast.Name("len"), [measured]):
                unread.add(measured)
            case ast.AugAssign(ast.Name(name), ast.Add(), ast.Constant(int())):
                counters.add((name, None))
            case ast.AugAssign(ast.Subscript(ast.Name(name) as log, key), ast.Add(), step):
                if not isinstance(step, ast.Constant) or not isinstance(step.value, int):
                    continue
                if isinstance(key, ast.Constant):
                    counters.add((name, key.value))
                else:  # Any key may be the counter's, so one that is read may be a setting.
                    logs.add(name)
                    unread.add(log)
    read = {node.id for node in nodes if isinstance(node, ast.Name) and node not in unread}
    return frozenset(counters | {(name, None) for name in logs - read})
