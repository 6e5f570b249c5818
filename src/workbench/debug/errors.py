"""What a debugger raises."""

from workbench.calls.errors import Aborted as Aborted
from workbench.errors import WorkbenchError


class PauseError(WorkbenchError, ValueError):
    """That can't be done with the pause, which stays as it was."""
