"""`workbench worker`."""

import logging
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.console import err


def worker(
    config: Annotated[Path, typer.Option(help="The deployment's YAML, JSON or TOML file.")],
    check: Annotated[
        bool, typer.Option("--check", help="Make the start-up checks, and exit.")
    ] = False,
) -> None:
    """Run agents' commands from a shared queue. Telemetry goes to stdout, as lines of JSON."""
    from workbench.execution.audit import telemetry
    from workbench.execution.backend import DEPLOYED, ExecutionBackend
    from workbench.execution.config import load_deployment
    from workbench.execution.worker import Worker
    from workbench.sandbox import choose_provider

    deployment = load_deployment(config)
    chosen, settings = deployment.sandbox, deployment.config.execution_workspaces.worker
    options = {"image": chosen.image} if chosen.provider == "docker" else {}
    provider = choose_provider(chosen.provider, **options)
    with closing(ExecutionBackend.of(deployment)) as backend:
        backend.objects.check()
        if check:
            err.print("The configuration, the sandbox, the database and the file root all work.")
            return
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
        telemetry.addHandler(logging.StreamHandler(sys.stdout))
        telemetry.setLevel(logging.INFO)
        telemetry.propagate = False
        stop = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stop.set())
        running = Worker(backend, {DEPLOYED: provider}, settings)
        try:
            at_once = f"{settings.concurrency} at a time"
            err.print(f"Worker {running.id} runs commands in {provider.name}, {at_once}.")
            stop.wait()
        finally:
            running.stop()
        err.print("Stopped.")
