"""`workbench init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.console import out


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")],
    catalogue: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="An export of FAIRsharing, for the standards adviser."),
    ] = None,
) -> None:
    """Write a working site for the agent harness, with four demonstration agents."""
    from workbench.harness.site.scaffold import init_site

    init_site(folder, catalogue=catalogue)
    out.print(f"Wrote a site in {folder}. Its evaluation cases are model-labelled.")
    if catalogue is None:
        out.print("Its catalogue of standards is model-compiled, and is not FAIRsharing's.")
    out.print(
        f"\n  cd {shlex.quote(str(folder))}\n  workbench agents\n"
        "  workbench invoke --agent example.hello --input samples/hello.salutation.json\n"
        "  workbench eval\n  workbench serve"
    )
