"""`workbench invoke`."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.harness import shared
from workbench.cli.store_option import StoreOption


def invoke(
    agent: Annotated[str, typer.Option(metavar="ID", help="As `workbench agents` lists it.")],
    input_file: Annotated[Path, typer.Option("--input", metavar="FILE", help="A JSON object.")],
    input_type: Annotated[
        str | None, typer.Option(metavar="CLASS", help="For an input without schema_class.")
    ] = None,
    requirement: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="A requirement it serves. Repeatable.")
    ] = None,
    profile: shared.ProfileOption = None,
    acting_for_id: shared.ActingForIdOption = None,
    acting_for_name: shared.ActingForNameOption = None,
    store: StoreOption = None,
) -> None:
    """Run an agent under the site's policy, and print the envelope. Exits with 3 if it failed."""
    from workbench.harness.runtime.requests import read_input
    from workbench.util.awaiting import run_sync

    site = shared.site_here(profile, acting_for_id, acting_for_name)
    document = read_input(input_file)
    with shared.open_conductor(site, store) as conductor:
        asked = conductor.invoke(
            agent, document, input_type=input_type, requirement_ids=requirement or ()
        )
        shared.report(run_sync(asked), profile)
