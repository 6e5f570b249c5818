"""`workbench eval`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.console import err, out
from workbench.cli.harness import shared
from workbench.cli.output import print_json, progress_bar
from workbench.cli.store_option import StoreOption
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.harness.evaluation.report import Evaluation

_STYLES = {"REGRESSION": "red", "miss": "yellow"}


def evaluate(
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="Case files or folders. By default evals/."),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="ID", help="Run the files on this agent. Without files, only its own."
        ),
    ] = None,
    baseline: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="By default baselines/NAME.json, beside the case file."),
    ] = None,
    save: Annotated[
        bool, typer.Option("--save-baseline", help="Accept these scores as the baseline.")
    ] = False,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail on any miss, even one that the baseline has.")
    ] = False,
    concurrency: Annotated[int, typer.Option(metavar="N", min=1, help="Cases at once.")] = 4,
    as_json: shared.JsonOption = False,
    profile: shared.ProfileOption = None,
    acting_for_id: shared.ActingForIdOption = None,
    acting_for_name: shared.ActingForNameOption = None,
    store: StoreOption = None,
) -> None:
    """Score the site's agents on their cases. Exits with 1 on a regression."""
    from workbench.harness.evaluation.inspect_process import InspectProcess
    from workbench.harness.evaluation.planning import plan_evaluation
    from workbench.harness.evaluation.running import carry_out
    from workbench.util.awaiting import run_sync

    site = shared.site_here(profile, acting_for_id, acting_for_name)
    plan = plan_evaluation(Path(), files or None, agent, baseline)
    if baseline and not save and plan.suites[0].baseline is None:
        raise WorkbenchError(f"There is no baseline {baseline}. --save-baseline writes it.")
    with (
        InspectProcess(site.folder) as inspect,
        progress_bar() as bar,
        shared.open_conductor(site, store) as conductor,
    ):
        task = bar.add_task("Evaluating", total=sum(len(s.cases.cases) for s in plan.suites))
        found = run_sync(
            carry_out(plan, conductor, inspect, concurrency, lambda: bar.advance(task))
        )
    if as_json:
        print_json(found.to_json())
    else:
        _print(found)
    refused = strict and bool(found.misses)
    if save and refused:
        err.print("No baseline was saved, since --strict allows no miss.")
    elif save:
        for path in found.save_baseline():
            err.print(shared.printable(f"Saved {path}"))
    elif any(suite.baseline is None for suite in found.suites):
        err.print(
            "Without a baseline, any miss fails. To accept these scores, add --save-baseline."
        )
    if refused or (found.orphans if save else not found.passed):
        raise typer.Exit(1)


def _print(found: Evaluation) -> None:
    for line in shared.printable(repr(found)).split("\n"):
        plain = None if line.startswith(" ") else "bold"
        out.print(line, style=_STYLES.get(line.strip().partition("  ")[0], plain))
