"""Lists what the manual shows: `python -m tests.compatibility.surface` adds it to the pins."""

import argparse
import enum
import inspect
import json
import re
from collections import defaultdict
from pathlib import Path

import typer.main

import workbench
from tests.support.api_reference import IN_FULL
from tests.support.needs import ROOT
from workbench.cli.app import app
from workbench.notebook.line_magic import SUBCOMMANDS
from workbench.server import handlers
from workbench.server.standalone import app as standalone
from workbench.server.standalone import harness
from workbench.testing import plugin

PINS = Path(__file__).with_name("surface.txt")
PUBLIC_DUNDERS = re.compile(r"__(a?enter|a?iter|call|contains|getitem|len)__")
LINE = re.compile(r"(\w+)(?:\.(\w+))?(?:\((?:(\d+): )?(\w+)=?\))?")
METHODS = ("get", "post", "put", "patch", "delete")


def ours(value):
    return (getattr(value, "__module__", None) or "").startswith("workbench")


def parameters(name, function):
    """A parameter's position is part of its line, and `=` says that it can be left out."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return
    for index, each in enumerate(p for p in found if p.name not in ("self", "cls")):
        if each.name.startswith("_") or each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            continue
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{name}({each.name})"
        # Nobody counts their way to a model's fifth field.
        if each.kind is not each.KEYWORD_ONLY and (index < 4 or each.default is each.empty):
            yield f"{name}({index}: {each.name})"
        if each.default is not each.empty:
            yield f"{name}({each.name}=)"


def members(name, cls):
    if issubclass(cls, enum.Enum):
        yield from (f"{name}.{member}" for member in cls.__members__)
        return
    if issubclass(cls, BaseException):
        yield from (f"{name} < {base.__name__}" for base in cls.__mro__[1:-2])
    for owner in filter(ours, cls.__mro__):
        # What it inherits from another public class is pinned there.
        base = owner.__name__.partition("[")[0]
        is_public = base in workbench._PUBLIC_NAMES and getattr(workbench, base) in owner.__mro__
        if owner is not cls and is_public:
            yield f"{name} < {base}"
            break
        for member in {*vars(owner), *inspect.get_annotations(owner)} - {"model_config"}:
            if not member.startswith("_") or PUBLIC_DUNDERS.fullmatch(member):
                yield f"{name}.{member}"
                if inspect.isroutine(value := getattr(cls, member, None)) and member[0] != "_":
                    yield from parameters(f"{name}.{member}", value)


def manual_code():
    """All that the manual and the tutorials set as code, but for the generated API reference."""
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    text = "\n".join(page.read_text("utf-8") for page in pages if page.name != "api.md")
    cells = (
        cell
        for path in ROOT.glob("notebooks/*.ipynb")
        for cell in json.loads(path.read_bytes())["cells"]
    )
    code = re.findall(r"(?s)```.*?```|`[^`]+`", text)
    return "\n".join([*code, *("".join(c["source"]) for c in cells if c["cell_type"] == "code")])


def shown_names():
    """A member or a parameter counts if the manual uses it, or the reference lists it."""
    code, reference = manual_code(), (ROOT / "docs" / "reference" / "api.md").read_text("utf-8")
    used, passed = set(re.findall(r"[.`](\w+)", code)), defaultdict(set)
    for called, arguments in re.findall(r"(?=\b(\w+)\(((?:[^()]|\([^()]*\))*))", code + reference):
        passed[called] |= {
            *re.findall(r"(\w+)=", arguments),
            *re.findall(r"\w+", arguments)[:4],
            "0",
        }
    listed = dict(re.findall(r"(?m)^- `(?:await )?(\w+)(.*)", reference))
    for line in python_names():
        owner, member, position, parameter = LINE.fullmatch(line.split(" <")[0]).groups()
        if " <" in line:
            is_shown = line.split()[-1] in used
        elif parameter:
            is_shown = not passed[member or owner].isdisjoint((parameter, position))
        else:
            in_reference = f"`{member}`" in listed.get(owner, "") or (
                owner in IN_FULL and member in listed
            )
            is_shown = not member or member.startswith("__") or member in used or in_reference
        if is_shown:
            yield line


def python_names():
    for name in workbench._PUBLIC_NAMES:
        value = getattr(workbench, name)
        if hasattr(value, "model_rebuild"):
            value.model_rebuild()  # A model that is built on first use has no signature till then.
        yield name
        yield from parameters(name, value)
        if inspect.isclass(value):
            yield from members(name, value)
    with workbench.Workbench() as wb:
        yield from (f"Workbench.{name}" for name in vars(wb) if not name.startswith("_"))


def commands(name="workbench", command=None):
    command = command or typer.main.get_command(app)
    yield f"$ {name}"
    for each in command.params:
        yield from (f"$ {name} {flag}" for flag in (*each.opts, *each.secondary_opts))
    for word, below in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", below)


def magics():
    for name, subcommand in SUBCOMMANDS.items():
        parser = argparse.ArgumentParser(add_help=False)
        subcommand.add_arguments(parser)
        yield f"%workbench {name}"
        for action in parser._actions:
            words = [*action.option_strings, *(action.choices or ())] or [action.dest]
            yield from (f"%workbench {name} {word}" for word in words)


def pytest_flags():
    flags = []

    class Parser:
        def getgroup(self, *_):
            return self

        def addoption(self, *names, **_):
            flags.extend(f"$ pytest {name}" for name in names)

        def addini(self, name, *_, **__):
            flags.append(f"$ pytest -o {name}")

    plugin.pytest_addoption(Parser())
    return flags


def routes():
    tables = {"jupyter": handlers.routes("/"), "serve": standalone.routes(None) + harness.routes()}
    for server, table in tables.items():
        for path, handler, *_ in table:
            for method in METHODS:
                if getattr(handler, method).__name__ != "_unimplemented_method":
                    yield f"{server}: {method.upper()} {path}"


def surface(names=shown_names):
    return {*names(), *commands(), *magics(), *pytest_flags(), *routes()}


def pinned():
    return set(PINS.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    PINS.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface())), encoding="utf-8")
