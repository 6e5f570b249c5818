"""The code and the settings that a function or an agent reaches, to tell later that they differ."""

import dis
import functools
import inspect
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.machinery import PathFinder
from pathlib import Path, PurePath
from types import CodeType, FunctionType
from typing import Any

from workbench.util.callers import is_library
from workbench.values.classes import field_names
from workbench.values.fingerprint import fingerprint
from workbench.values.limits import MIB
from workbench.values.secrets.names import kind_of
from workbench.values.tallies import tallies_of

Named = tuple[str, Any]

_MOST_VISITED = 50_000
_MOST_WALKED = 100
_FILE_NAME = re.compile(r".{1,1000}\.\w{1,10}")
_SPECIAL_MEMBERS = ("__init__", "__call__", "__doc__", "__pydantic_fields__")
# Where frameworks keep prompts, models and tools. The rest of their objects is mostly clients.
_FRAMEWORKS_OWN = frozenset(
    {"instructions", "_instructions", "_system_prompts", "description", "template"}
    | {"model", "model_name", "_model_name", "model_settings", "_settings"}
    | {"tools", "_function_toolset", "_tools_by_name", "function", "func"}
    | {"nodes", "bound", "afunc", "_invoke_tool_impl"}
)


def reached_from(*roots: Named, stored: Mapping[str, str] = {}) -> dict[str, str]:
    """A short hash for each variable, attribute and function, by name. It is alike in any process.

    A text that names a file, or one of the hashes in `stored`, brings that too. It leaves out
    secrets, tallies, the code of libraries and the environment.
    """
    words: defaultdict[str, list[str]] = defaultdict(list)
    waiting, seen = deque(roots), dict[int, Any]()
    while waiting and len(seen) < _MOST_VISITED:
        name, value = waiting.popleft()
        with suppress(Exception):  # A proxy may raise at any touch.
            if isinstance(value, str | PurePath):
                if not kind_of(name):
                    words[name].append(text := str(value))
                    if content := stored.get(text) or _file_hash(text):
                        words[PurePath(text).name].append(content)
            elif isinstance(value, int | float | None):
                words[name].append(str(value))
            elif id(value) not in seen:
                seen[id(value)] = value  # Or its id could become another's.
                waiting += list(_parts(name, value))
    joined = {name: "\0".join(own).encode(errors="replace") for name, own in words.items()}
    return {name: sha256(data).hexdigest()[:8] for name, data in joined.items()}


def _file_hash(text: str) -> str | None:
    if not (_FILE_NAME.fullmatch(text) and (path := Path(text)).is_file()):
        return None
    with path.open("rb") as file:
        return sha256(b"%d %b" % (path.stat().st_size, file.read(MIB))).hexdigest()


def _parts(name: str, value: Any) -> Iterator[Named]:
    if isinstance(value, CodeType):
        yield name, " ".join((value.co_code.hex(), *value.co_names))
        yield name, value.co_consts
    elif isinstance(value, list | tuple | dict) and len(value) <= _MOST_WALKED:
        yield name, len(value)
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if not (isinstance(key, str) and isinstance(item, str) and kind_of(key)):
                # Apart, so that a counter in a dict does not hide a prompt beside it.
                is_named = isinstance(key, str) and key.isidentifier()
                yield from ((name, key), (f"{name}[{key!r}]" if is_named else name, item))
    elif isinstance(value, functools.partial):
        yield from ((name, value.func), (name, value.args), *value.keywords.items())
    elif isinstance(value, staticmethod | classmethod) or inspect.ismethod(value):
        yield from ((name, value.__func__), (name, getattr(value, "__self__", None)))
    elif isinstance(value, FunctionType):
        yield from _of_function(name, inspect.unwrap(value))
    elif isinstance(value, type):
        yield name, value.__qualname__
        for kind in (each for each in value.__mro__ if not is_library(each.__module__)):
            for key, member in vars(kind).items():
                if key in _SPECIAL_MEMBERS or not key.startswith("__"):
                    yield f"{kind.__name__}.{key}", member
    elif not inspect.ismodule(value):
        yield from _of_object(name, value)


def _of_object(name: str, value: Any) -> Iterator[Named]:
    kind, held = type(value), getattr(value, "__dict__", {})
    if kind.__module__.startswith("workbench."):
        return
    yield name, kind
    if not is_library(kind.__module__) or field_names(kind):
        keys = [*(field_names(kind) or held), *sorted(_FRAMEWORKS_OWN.intersection(held))]
    elif not (keys := sorted(_FRAMEWORKS_OWN.intersection(held))):
        is_data = kind.__eq__ is not object.__eq__ or kind.__module__ == "enum"  # type: ignore[comparison-overlap]
        yield name, fingerprint(value) if is_data else getattr(value, "__name__", None)
        yield name, getattr(value, "__wrapped__", None) or getattr(value, "fget", None)
    for key in dict.fromkeys(keys):
        if key != "id":  # A message gets a random one.
            yield f"{kind.__name__}.{key}", getattr(value, key, None)


def _of_function(name: str, function: Any) -> Iterator[Named]:
    if not isinstance(function, FunctionType):
        yield name, function
        return
    code, own = function.__code__, function.__qualname__.rpartition("<locals>.")[2]
    yield name, own
    # A library's too, since that is where a graph's nodes have their prompts.
    held = []
    for key, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            held.append((key, cell.cell_contents))
    if is_library(function.__module__ or ""):
        yield from held
        return
    yield own, (code, function.__defaults__, function.__kwdefaults__)
    yield from ((each, _source_of(each)) for each in _imports(code))
    tallies = tallies_of(code)
    for key, value in [*held, *(_resolved(e, function.__globals__) for e in _global_paths(code))]:
        if (key, None) not in tallies:
            counted = [part for each, part in tallies if each == key and type(value) is dict]
            yield key, {k: v for k, v in value.items() if k not in counted} if counted else value


@functools.lru_cache(1024)
def _imports(code: CodeType) -> list[str]:
    steps = dis.get_instructions(code)
    return [step.argval for step in steps if step.opname == "IMPORT_NAME" and step.argval]


def _source_of(module: str) -> str | None:
    """The hash of its file, which is found without importing it."""
    spec, folders = None, None
    for part in module.split("."):
        if not (spec := PathFinder.find_spec(part, folders)):
            return None
        folders = spec.submodule_search_locations or []
    return _file_hash(spec.origin) if spec and spec.origin else None


def _resolved(path: tuple[str, ...], names: dict[str, Any]) -> Named:
    """As far as it leads through the user's own modules, as `prompts.SYSTEM` does."""
    value, length = names.get(path[0]), 1
    while length < len(path) and inspect.ismodule(value) and not is_library(value.__name__):
        value, length = vars(value).get(path[length]), length + 1
    return ".".join(path[:length]), value


@functools.lru_cache(1024)
def _global_paths(code: CodeType) -> list[tuple[str, ...]]:
    """Each global that it reads, with the attributes that it takes of that."""
    paths: list[tuple[str, ...]] = []
    is_open = False
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            paths.append((step.argval,))
            is_open = True
        elif is_open and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            paths[-1] += (step.argval,)
        else:
            is_open &= step.opname == "EXTENDED_ARG"
    inner = (_global_paths(each) for each in code.co_consts if isinstance(each, CodeType))
    return list(dict.fromkeys([*paths, *(path for own in inner for path in own)]))
