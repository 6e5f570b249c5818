"""`workbench forward`."""

from contextlib import closing
from typing import Annotated

import typer

from workbench.cli.console import out
from workbench.cli.headers import HEADER_HELP, parse_headers
from workbench.cli.output import progress_bar
from workbench.cli.redact_option import RedactOption, redactor_for
from workbench.cli.store_option import StoreOption, existing_store
from workbench.journal.reader import Reader
from workbench.widgets.wording import one_line


def forward(
    run: Annotated[str, typer.Argument(help="The run's name, its id, or the start of its id.")],
    endpoint: Annotated[str, typer.Argument(help="The address of an OTLP/HTTP receiver.")],
    header: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help=HEADER_HELP)
    ] = None,
    redact: RedactOption = None,
    store: StoreOption = None,
) -> None:
    """Send a run's spans to an OpenTelemetry endpoint."""
    from workbench.interop.forwarding.endpoint import Endpoint
    from workbench.interop.forwarding.stored import forward_run

    with (
        closing(Endpoint(endpoint, parse_headers(header))) as to,
        existing_store(store) as opened,
        progress_bar() as bar,
    ):
        reader, task = Reader(opened), bar.add_task("Sending", total=None)
        info = reader.find(run)
        sent = forward_run(
            reader,
            info,
            to,
            lambda done, total: bar.update(task, completed=done, total=total),
            redactor_for(redact),
        )
    out.print(f"Sent {sent:,} span{'s' * (sent != 1)} of {one_line(info.name)} to {to.name}.")
