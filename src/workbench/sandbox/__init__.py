"""Running one command under limits, with a host folder as its `/workspace`.

provider = choose_provider("bubblewrap")
outcome = await provider.arun(Command.bash("ls", folder), on_output=print)

To add a provider, subclass `Provider`, name it in `choosing.py`, and add it to
`tests/sandbox/test_conformance.py`.
"""

from workbench.sandbox.choosing import PROVIDER_NAMES, choose_provider
from workbench.sandbox.command import (
    WORKSPACE,
    Command,
    Ending,
    Limits,
    Outcome,
    SandboxError,
    SandboxUnavailableError,
    Stream,
)
from workbench.sandbox.provider import Provider

__all__ = [
    "PROVIDER_NAMES",
    "WORKSPACE",
    "Command",
    "Ending",
    "Limits",
    "Outcome",
    "Provider",
    "SandboxError",
    "SandboxUnavailableError",
    "Stream",
    "choose_provider",
]
