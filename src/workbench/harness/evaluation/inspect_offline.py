"""Starts the program that runs Inspect AI, with no network and none of Inspect's plug-ins."""

import importlib.metadata
import os
import sys
from typing import Any

_NETWORK = frozenset(
    ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
)


def refuse_network() -> None:
    """For the rest of the process, whatever a later release of Inspect may try."""

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _NETWORK:
            raise PermissionError("An evaluation gives Inspect AI no network.")

    if os.name == "posix":  # Elsewhere an event loop has to connect to itself.
        sys.addaudithook(audit)


def hide_plug_ins() -> None:
    """Inspect loads all that are installed, and some upload every log. It has no switch for it."""
    installed = importlib.metadata.entry_points

    def entry_points(**wanted: str) -> Any:
        return () if wanted.get("group") == "inspect_ai" else installed(**wanted)

    importlib.metadata.entry_points = entry_points  # type: ignore[assignment]


if __name__ == "__main__":
    refuse_network()
    hide_plug_ins()
    from workbench.harness.evaluation.inspect_tasks import main

    main()
