"""What a debugger raises."""

from workbench.calls.errors import Halt
from workbench.errors import WorkbenchError


class Aborted(Halt):
    """A paused call was aborted, or nobody decided in time. Later calls in its trace are too."""


class PauseError(WorkbenchError, ValueError):
    """That can't be done with the pause, which stays as it was."""
