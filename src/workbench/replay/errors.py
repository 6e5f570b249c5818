"""What stops a replay or a recording."""

from workbench.calls.errors import Halt


class ReplayError(Halt):
    """A run can't be replayed as asked, or a recorded value can't be rebuilt."""


class ReplayMiss(ReplayError):
    """A call that the recorded run has no answer for."""

    def __init__(self, message: str, *, name: str = "", nearest: str | None = None) -> None:
        super().__init__(message)
        self.name = name
        """Of the call."""
        self.nearest = nearest
        """The id of the most similar recorded call, which `fork_at` takes."""


class BudgetExceeded(Halt):
    """A model call was refused, because the run has spent its budget or its cost is unknown."""


class RecordedError(Exception):
    """Stands in for a recorded error whose class is not loaded in this process."""


class ReplayWarning(UserWarning):
    """What a replay served is not exactly what the call gave."""
