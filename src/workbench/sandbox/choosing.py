"""Providers by name."""

import sys
from importlib import import_module
from typing import Any

from workbench.sandbox.command import SandboxUnavailableError
from workbench.sandbox.provider import Provider

PROVIDER_NAMES = ("bubblewrap", "docker", "local")


def choose_provider(sandbox: str | Provider | None = None, **options: Any) -> Provider:
    """The named provider, checked to work here. It blocks, and never falls back to another.

    The default is bubblewrap. Docker takes the options `image` and `client`.
    """
    if sys.platform == "win32":
        raise SandboxUnavailableError("Sandboxes need Linux or macOS. On Windows, use WSL.")
    if isinstance(sandbox, Provider):
        return sandbox
    name = "bubblewrap" if sandbox is None else sandbox
    if name not in PROVIDER_NAMES:
        raise SandboxUnavailableError(
            f"There is no sandbox named {name!r}. Choose from: {', '.join(PROVIDER_NAMES)}."
        )
    module = import_module(f"workbench.sandbox.{name}")
    provider: Provider = getattr(module, f"{name.title()}Provider")(**options)
    provider.check()
    return provider
