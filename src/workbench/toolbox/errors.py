"""What can go wrong with generated tools."""

from workbench.errors import WorkbenchError
from workbench.sandbox.command import SandboxError


class ValidationError(WorkbenchError, ValueError):
    """Generated code was refused before it ran."""

    def __init__(self, reason: str, code_snippet: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.code_snippet = code_snippet


class ToolSandboxError(SandboxError):
    """A tool sandbox could not start, was not reached, or refused a request."""


class DockerSandboxError(ToolSandboxError):
    """The container could not be started."""


class DockerImageNotFoundError(DockerSandboxError):
    """The image has not been built."""


class SandboxWarning(UserWarning):
    """A sandbox works, but can't keep one of its promises on this machine."""
