"""The harness's part of the table of commands."""

import typer

from workbench.cli.harness.agents import agents
from workbench.cli.harness.approve import approve
from workbench.cli.harness.audit import lint, verify
from workbench.cli.harness.evaluate import evaluate
from workbench.cli.harness.init import init
from workbench.cli.harness.invoke import invoke

PANEL = "Agent harness"


def add_harness_commands(app: typer.Typer) -> None:
    for command in (init, agents, invoke, approve, lint, verify):
        app.command(rich_help_panel=PANEL)(command)
    app.command("eval", rich_help_panel=PANEL)(evaluate)
