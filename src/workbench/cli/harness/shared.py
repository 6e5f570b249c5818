"""The options and the output that the harness's commands share."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.console import err
from workbench.cli.output import print_json

if TYPE_CHECKING:
    from workbench.harness.records.invocation import Invocation
    from workbench.harness.runtime.conductor import Conductor
    from workbench.harness.site.loading import Site

FAILED = 3
"""The exit code for a failed envelope. 1 is for an error that stored nothing, and 2 for usage."""

ProfileOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The policy. By default $DD_PROFILE, else the site's."),
]
ActingForIdOption = Annotated[
    str | None, typer.Option(metavar="IRI", help="The principal. By default $DD_PRINCIPAL_ID.")
]
ActingForNameOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Their name. By default $DD_PRINCIPAL_NAME.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def site_here(profile: Path | None, acting_for_id: str | None, acting_for_name: str | None) -> Site:
    from workbench.harness.site.loading import load_site

    return load_site(profile=profile, acting_for_id=acting_for_id, acting_for_name=acting_for_name)


@contextmanager
def open_conductor(site: Site, store: str | None) -> Iterator[Conductor]:
    """A conductor whose runs go to the store."""
    from workbench.harness.runtime.conductor import Conductor
    from workbench.journal.journal import Journal
    from workbench.journal.stores.open import default_store, open_store

    # That address leads to a server, which would not know this process's tokens.
    site = replace(site, settings=site.settings | {"DD_HARNESS_URL": ""})
    journal = Journal(open_store(default_store() if store is None else store))
    with closing(journal), Conductor(site, workbench=journal) as conductor:
        yield conductor


def printable(text: object) -> str:
    """An agent's words, without the characters that a terminal obeys."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def report(invocation: Invocation, profile: Path | None) -> None:
    """The envelope on standard output, and the rest on standard error."""
    print_json(invocation.envelope)
    failed = invocation.status == "failed"
    err.print(printable(repr(invocation)), style="red" if failed else None)
    folder = invocation.folder
    err.print(
        f"run: {folder.relative_to(Path.cwd()) if folder.is_relative_to(Path.cwd()) else folder}"
    )
    if invocation.waiting:
        # Or it would resume under the site's default policy, which may be laxer.
        same = f" --profile {shlex.quote(str(profile))}" if profile else ""
        err.print(f"To decide: workbench approve {invocation.id}{same} [--deny]")
    if failed:
        raise typer.Exit(FAILED)
