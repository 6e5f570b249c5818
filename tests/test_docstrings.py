"""Runs the `Example:` of each public docstring, as a notebook with `wb` defined would."""

import ast
import asyncio
import inspect
import re
import textwrap
from unittest import mock

import pytest

import workbench
from workbench.integrations.base import integrations
from workbench.integrations.catalog import install_integrations
from workbench.plots.store_plots import StorePlots

EXAMPLE = re.compile(r"^Example:\n((?:(?: {4}.*)?\n?)+)", re.MULTILINE)


def documented():
    public = {name: getattr(workbench, name) for name in workbench._PUBLIC_NAMES}
    for name, value in (public | {"Workbench.plot": StorePlots}).items():
        yield name, value
        if inspect.isclass(value):
            for member in vars(value):
                if not member.startswith("_"):
                    yield f"{name}.{member}", getattr(value, member)


def example_in(docstring):
    found = EXAMPLE.search(inspect.cleandoc(docstring))
    return found and re.sub(r"^```.*$", "", textwrap.dedent(found[1]), flags=re.MULTILINE)


EXAMPLES = {
    name: example
    for name, value in documented()
    if isinstance(value.__doc__, str) and (example := example_in(value.__doc__))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = compile(EXAMPLES[name], name, "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    install_integrations()
    with mock.patch.dict(integrations), workbench.Workbench(store=".workbench") as wb:
        if inspect.iscoroutine(outcome := eval(code, {"__name__": "__main__", "wb": wb})):
            asyncio.run(outcome)


def test_the_main_calls_have_arguments_and_an_example():
    full = {
        name
        for name, value in documented()
        if name.startswith(("Workbench.", "Run.", "Experiment."))
        and name in EXAMPLES
        and "Args:" in value.__doc__
    }
    assert len(full) >= 25
    assert {"Run.diff", "Run.at", "Run.export"} <= full
    assert {f"Workbench.{n}" for n in ("show", "span", "trace", "effect", "instrument")} <= full


def test_an_example_ends_at_the_next_section():
    docstring = "Adds.\n\n    Example:\n        a = 1\n\n        b = 2\n\n    Raises:\n        X"
    assert example_in(docstring).split() == ["a", "=", "1", "b", "=", "2"]
