"""What every store checks before it renames or deletes a run."""

from workbench.db.errors import RunNotFoundError
from workbench.errors import WorkbenchError
from workbench.journal.stores.base import RunInfo
from workbench.values.snapshot import valid_text

NAME_CHARACTERS = 200


class RunNameError(WorkbenchError, ValueError):
    """A run can't have that name."""


class RunInUseError(WorkbenchError):
    """The run is still being written."""


def checked_name(name: str) -> str:
    name = name.strip()
    if not name:
        raise RunNameError("A run's name can't be empty.")
    if len(name) > NAME_CHARACTERS:
        raise RunNameError(
            f"A run's name has at most {NAME_CHARACTERS} characters, and this has {len(name):,}."
        )
    return valid_text(name)


def no_such_run(run_id: str) -> RunNotFoundError:
    return RunNotFoundError(f"No run has the id {run_id!r}.")


def check_deletable(run_id: str, info: RunInfo | None) -> None:
    if info is None:
        raise no_such_run(run_id)
    if info.status == "running":
        raise RunInUseError(f"The run {info.name!r} is still running, so it can't be deleted.")
