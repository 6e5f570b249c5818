"""`workbench serve`."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.console import err, out
from workbench.cli.harness import shared
from workbench.cli.headers import HEADER_HELP, parse_headers
from workbench.cli.store_option import StoreOption
from workbench.errors import WorkbenchError
from workbench.journal.stores.open import default_store
from workbench.values.limits import DEFAULT_LIMITS, MIB, Limits
from workbench.values.redaction import Redactor

if TYPE_CHECKING:
    from workbench.server.standalone.app import Server

OTLP_HTTP_PORT = 4318


def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="0 picks a free one.")
    ] = OTLP_HTTP_PORT,
    token: Annotated[
        str | None,
        typer.Option(envvar="WORKBENCH_TOKEN", help="By default, a new one at each start."),
    ] = None,
    forward: Annotated[
        str | None,
        typer.Option(metavar="ENDPOINT", help="Also send what arrives to this OTLP/HTTP address."),
    ] = None,
    header: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help=f"For --forward. {HEADER_HELP}")
    ] = None,
    redact: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Redact this regular expression too. Repeatable."),
    ] = None,
    max_request_mib: Annotated[
        int, typer.Option(min=1, help="The largest request, packed or unpacked.")
    ] = DEFAULT_LIMITS.request_bytes // MIB,
    store: StoreOption = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but loopback lets other machines connect.")
    ] = "127.0.0.1",
    profile: shared.ProfileOption = None,
    acting_for_id: shared.ActingForIdOption = None,
    acting_for_name: shared.ActingForNameOption = None,
) -> None:
    """Show the cockpit in a browser, and receive OpenTelemetry traces from any process.

    In a site of the agent harness, also serve its agents and its viewer.
    """
    import asyncio

    from workbench.interop.forwarding.endpoint import Endpoint
    from workbench.server.standalone.app import Server

    if header and forward is None:
        raise WorkbenchError("--header is for the endpoint that --forward names, and none is.")
    endpoint = None if forward is None else Endpoint(forward, parse_headers(header))
    try:
        redactor = Redactor.from_option(redact)
    except ValueError as error:
        raise WorkbenchError(str(error)) from None
    flags = profile, acting_for_id, acting_for_name
    site = shared.site_here(*flags) if flags != (None, None, None) or _in_a_site() else None

    def start() -> Server:
        return Server(
            default_store() if store is None else store,
            port,
            host=host,
            site=site,
            token=token,
            redactor=redactor,
            limits=Limits(request_bytes=max_request_mib * MIB),
            forward_to=endpoint,
        )

    with suppress(KeyboardInterrupt):
        asyncio.run(_until_stopped(start, endpoint.name if endpoint else None))


def _in_a_site() -> bool:
    """Other tools keep an `agents.yaml` too, so that alone makes no site."""
    if any(map(os.environ.get, ("DD_AGENTS_CONFIG", "DD_CONFIG_DIR", "DD_PROFILE"))):
        return True
    if not Path("agents.yaml").exists():
        return False
    if not Path("profiles/default.yaml").exists():
        err.print("No agents are served: agents.yaml needs profiles/default.yaml, or --profile.")
        return False
    return True


async def _until_stopped(start: Callable[[], Server], forwarded_to: str | None) -> None:
    import asyncio

    stopped = asyncio.Event()
    with suppress(NotImplementedError):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    server = start()
    try:
        harness = await _start_agents(server)
        if server.exposed:
            err.print("Other machines can connect, and plain HTTP does not hide the token.")
        out.print(_welcome(server, harness, forwarded_to))
        await stopped.wait()
    finally:
        await server.close()


async def _start_agents(server: Server) -> list[str]:
    """Gives the lines that tell of them. Two with one id stop the server."""
    if server.service is None:
        return []
    with err.status("Starting the agents"):
        listing = await server.service.conductor.agents()
    for state in ("unavailable", "incompatible"):
        for name, why in listing[state].items():
            err.print(shared.printable(f"{name} is {state}: {why}."), style="yellow")
    site, count = server.service.conductor.site, len(listing["agents"])
    return [
        f"Its harness runs {count} agent{'s' * (count != 1)} under {site.profile.ref}, "
        f"for {site.principal.name}. Chat with them at",
        f"\n  {server.address}/viewer/?token={server.token}\n",
    ]


def _welcome(server: Server, harness: list[str], forwarded_to: str | None) -> str:
    settings = {
        "ENDPOINT": f"{server.address}/v1/traces",
        "PROTOCOL": "http/protobuf",
        "HEADERS": f"Authorization=Bearer%20{server.token}",
    }
    assign = "$env:" if os.name == "nt" else "export "
    lines = [
        f"Workbench is serving {server.store.shown} at",
        f"\n  {server.address}/?token={server.token}\n",
        *harness,
        "To send it an agent's OpenTelemetry traces, set these where the agent runs:\n",
        *(f'  {assign}OTEL_EXPORTER_OTLP_TRACES_{key}="{text}"' for key, text in settings.items()),
        f"\nWhat arrives is forwarded to {forwarded_to}." if forwarded_to else "",
        "Ctrl-C stops it.",
    ]
    return "\n".join(lines)
