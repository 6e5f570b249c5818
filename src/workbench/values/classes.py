"""Finding the class that a stored name stands for, without importing or calling anything."""

import dataclasses
import inspect
import sys
import typing
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

_found: dict[str, type] = {}


def name_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def field_names(kind: type) -> list[str] | None:
    """The declared fields of a dataclass, Pydantic model or msgspec struct."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    declared = getattr(kind, "__pydantic_fields__", getattr(kind, "__struct_fields__", None))
    return None if declared is None else list(declared)


class Classes:
    """Those that a function's return annotation leads to come first, then those loaded."""

    def __init__(self, function: Callable[..., Any] | None = None) -> None:
        self._function = function

    @cached_property
    def annotated(self) -> dict[str, type]:
        found: dict[str, type] = {}
        pending = [_hints(self._function).get("return")] if self._function else []
        while pending:
            hint = pending.pop()
            pending += typing.get_args(hint)
            kind = typing.get_origin(hint) or hint
            if isinstance(kind, type) and kind.__qualname__ not in found:
                found[kind.__qualname__] = kind
                pending += _hints(kind).values()
        return found

    def find(self, name: str) -> type | None:
        module, _, qualname = name.partition(":")
        return self.annotated.get(qualname) or _in_module(module, qualname) or _anywhere(name)


def _hints(owner: Any) -> dict[str, Any]:
    # An annotation may name what is imported only for type checking, or local to a function.
    with suppress(Exception):
        return typing.get_type_hints(owner)
    return dict(getattr(owner, "__annotations__", {}))


def _in_module(module: str, qualname: str) -> type | None:
    owner: object = sys.modules.get(module)
    for part in qualname.split("."):
        # Statically, since a module's `__getattr__` may import.
        owner = inspect.getattr_static(owner, part, None)
    return owner if isinstance(owner, type) else None


def _anywhere(name: str) -> type | None:
    """A class made in a function, or one of a script that has since become a module."""
    module, _, qualname = name.partition(":")
    # A function makes its classes anew on each call, so only the others are remembered.
    if name in _found:
        return _found[name]
    alike = [kind for kind in _all_classes() if kind.__qualname__ == qualname]
    same = [kind for kind in alike if kind.__module__ == module]
    moved = [kind for kind in alike if _may_have_moved(module, kind.__module__)]
    newest = next(reversed(same or moved), None)
    if newest and same and "<locals>" not in qualname and module != "__main__":
        _found[name] = newest
    return newest


def _may_have_moved(*modules: str) -> bool:
    """Workbench's own classes change modules between releases."""
    return "__main__" in modules or all(each.startswith("workbench.") for each in modules)


def _all_classes() -> Iterator[type]:
    """The subclasses of one base come in the order of their making."""
    seen: set[int] = set()
    pending: list[type] = [object]
    while pending:
        subclasses: list[type] = type.__subclasses__(pending.pop())
        for kind in subclasses:
            if id(kind) not in seen:
                seen.add(id(kind))
                pending.append(kind)
                yield kind
