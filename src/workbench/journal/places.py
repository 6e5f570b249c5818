"""Places in the user's code: where a span was made, and where an error was raised."""

import functools
import inspect
import linecache
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from traceback import walk_tb
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

from msgspec.structs import replace

from workbench.journal.records import Place
from workbench.util.callers import is_library
from workbench.values.limits import Limits
from workbench.values.snapshot import cut_text, valid_text

Step = tuple[FrameType, int]
"""A frame of a traceback, and its line."""

cell_ids: dict[int, str] = {}
"""The front end's id of each cell that has run, by its execution count."""

_MOST_SITES, _MOST_ERRORS, _DECORATOR_LINES = 10_000, 20, 50
_LINE = Limits(value_bytes=240)
_DEFINITION = re.compile(r"\s*(async\s+)?def\s")
_LITERAL = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1?""")
_INSTALLED = re.compile(r".*/(?=(site|dist)-packages/)")
# What lies above these started the event loop, and not the task that it is running.
_LOOPS = ("asyncio.events", "asyncio.base_events", "asyncio.runners")


class _Site(NamedTuple):
    role: Literal["user", "library", "plumbing", "loop"]
    place: Place | None
    code: CodeType
    """So that no other gets its id. Code is slow to hash, and equal across files."""


_sites: dict[tuple[int, int], _Site] = {}
"""By the id of the code, and an instruction's offset: -1 for its `def`, and less for a line."""


def calling_place() -> Place | None:
    """The line that called the caller of this. If that is Workbench's, the user's nearest one."""
    try:
        frame: FrameType | None = sys._getframe(2)  # noqa: SLF001
        is_direct = True
        while frame:
            role, place, _ = _sites.get((id(frame.f_code), frame.f_lasti)) or _site(
                frame.f_code, frame.f_globals, frame.f_lasti, frame.f_lineno
            )
            if role == "user" or role == "loop" or (is_direct and place):
                return place
            frame, is_direct = frame.f_back, False
    except Exception:  # Such as at the limit of recursion.
        return None
    return None


def defining_place(function: Any) -> Place | None:
    """The `def` line of what a call of it runs."""
    with suppress(Exception):
        while isinstance(function := inspect.unwrap(function), functools.partial):
            function = function.func
        if not inspect.isroutine(function):
            function = inspect.unwrap(type(function).__call__)
        code = function.__code__
        site = _sites.get((id(code), -1)) or _site(code, function.__globals__, -1, _def_line(code))
        return site.place
    return None


def failing_steps(error: BaseException) -> list[Step]:
    """The user's frames that an error went through, outermost first, or else a library's."""
    found: list[Step] = []
    for each in islice(_origins(error), _MOST_ERRORS):
        steps = [(step, _site_of(step).role) for step in walk_tb(each.__traceback__)]
        if own := [step for step, role in steps if role == "user"]:
            return own
        found = found or [step for step, role in steps if role == "library"][-1:]
    return found


def place_of(step: Step) -> Place | None:
    place, function = _site_of(step).place, step[0].f_code.co_name
    return replace(place, function=function) if place and function != "<module>" else place


def _origins(error: BaseException) -> Iterator[BaseException]:
    """A group only gathers errors, and a framework may raise its own in place of a tool's."""
    if isinstance(error, BaseExceptionGroup):
        yield from _origins(error.exceptions[0])
    behind: BaseException | None = error
    while behind is not None:
        yield behind
        behind = behind.__cause__


def _site_of(step: Step) -> _Site:
    frame, line = step
    # Not by the frame's offset, which moves on while it handles the error.
    key = -2 - (line or 0)
    return _sites.get((id(frame.f_code), key)) or _site(frame.f_code, frame.f_globals, key, line)


def _site(code: CodeType, namespace: dict[str, Any], key: int, line: int | None) -> _Site:
    module, file = str(namespace.get("__name__")), code.co_filename
    package = module.partition(".")[0]
    if module in _LOOPS:
        site = _Site("loop", None, code)
    elif package == "workbench" or package in sys.stdlib_module_names or not line:
        site = _Site("plumbing", None, code)
    elif (place := _place(file, line, is_of_failure=key < -1)).source or not file.startswith("<"):
        is_installed = is_library(module) or _INSTALLED.match(f"/{place.file}")
        site = _Site("library" if is_installed else "user", place, code)
    else:
        # Generated code, such as a dataclass's, or a program that has no file.
        site = _Site("library", place, code)
    if len(_sites) >= _MOST_SITES:
        _sites.clear()
    _sites[id(code), key] = site
    return site


def _def_line(code: CodeType) -> int:
    """Its first line is that of its first decorator."""
    first = code.co_firstlineno
    linecache.checkcache(code.co_filename)
    lines = linecache.getlines(code.co_filename)[first - 1 : first + _DECORATOR_LINES]
    numbers = (number for number, text in enumerate(lines, first) if _DEFINITION.match(text))
    return first if code.co_name == "<lambda>" else next(numbers, first)


def _place(file: str, line: int, *, is_of_failure: bool) -> Place:
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()
    # A literal may be a password, or a prompt that is not to be recorded. A traceback has its own.
    source = cut_text(text if is_of_failure else _LITERAL.sub(r"\1…\1", text), _LINE)
    if (cell := _cell_of(file)) is not None:
        return Place(line, source, cell=cell, cell_id=cell_ids.get(cell))
    return Place(line, source, file if file.startswith("<") else valid_text(_short_path(file)))


def _cell_of(file: str) -> int | None:
    shell = ipython.get_ipython() if (ipython := sys.modules.get("IPython")) else None
    named = shell and shell.compile.format_code_name(file)
    return int(count[0]) if named and (count := re.search(r"\d+", named[1])) else None


def _short_path(file: str) -> str:
    """It never spells out the home folder, since runs are shared."""
    path = Path(file).absolute()
    if installed := _INSTALLED.match(path.as_posix()):
        return path.as_posix()[installed.end() :]
    here, home = Path.cwd(), Path.home()
    if path.is_relative_to(home) and not (path.is_relative_to(here) and here.is_relative_to(home)):
        return f"~/{path.relative_to(home).as_posix()}"
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
