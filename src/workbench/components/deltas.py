"""Changes to a component's data. `js/src/views/ui/deltas.ts` does the same in the browser."""

from copy import deepcopy
from typing import Any, Literal, get_args

DeltaOp = Literal["replace", "merge", "append", "remove"]


def check_delta(op: object, path: object) -> None:
    if op not in get_args(DeltaOp):
        raise ValueError(f"There is no op {op!r}. Choose replace, merge, append or remove.")
    if not isinstance(path, str):
        raise ValueError(f"A path is dotted text, such as 'tasks.0.status', not {path!r}.")


def apply_delta(data: Any, *, op: DeltaOp, path: str = "", value: Any = None) -> Any:
    """A changed copy of a component's `data`. A path that leads nowhere is a `ValueError`."""
    return change(deepcopy(data), op, path, deepcopy(value))


def change(data: Any, op: Any, path: Any, value: Any) -> Any:
    """In place, so that a long stream of appends takes linear time. Returns the root."""
    check_delta(op, path)
    if not path:
        return {} if op == "remove" else _changed(data, op, path, value)
    *above, last = path.split(".")
    parent = data
    for name in above:
        key = _key(parent, name, path)
        parent = parent.get(key) if isinstance(parent, dict) else parent[key]
    key = _key(parent, last, path)
    old = parent.get(key) if isinstance(parent, dict) else parent[key]
    if op != "remove":
        parent[key] = _changed(old, op, path, value)
    elif isinstance(parent, list) or key in parent:
        del parent[key]
    return data


def _key(parent: Any, name: str, path: str) -> Any:
    if isinstance(parent, dict):
        return name
    if isinstance(parent, list) and name.isascii() and name.isdigit() and int(name) < len(parent):
        return int(name)
    raise ValueError(f"The path '{path}' leads nowhere at '{name}'.")


def _changed(old: Any, op: DeltaOp, path: str, value: Any) -> Any:
    if op == "merge" and isinstance(old, dict) and isinstance(value, dict):
        old.update(value)
        return old
    if op != "append":
        return value
    if old is None:
        return [value]
    if isinstance(old, list):
        old.append(value)
        return old
    if isinstance(old, str) and isinstance(value, str):
        return old + value
    raise ValueError(f"Nothing can be appended at '{path}'.")
