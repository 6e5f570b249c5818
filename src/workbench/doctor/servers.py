"""Finds the environments that Jupyter servers run in, from their processes."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from jupyter_core.paths import jupyter_runtime_dir

from workbench.doctor.environment import Environment, environment_of


def server_of_this_kernel() -> Environment | None:
    """None under a host with a front end of its own, or if the server is on another machine."""
    if "JPY_SESSION_NAME" not in os.environ or "google.colab" in sys.modules:
        return None
    # A kernel may have been started through a wrapper, such as `uv run` or `conda run`.
    for parent in psutil.Process().parents():
        with suppress(psutil.Error):
            if "JPY_SESSION_NAME" not in parent.environ():
                return _environment(parent)
    return None


def running_servers() -> Iterator[Environment]:
    for note in sorted(Path(jupyter_runtime_dir()).glob("jpserver-*.json")):
        with suppress(psutil.Error, ValueError, FileNotFoundError):
            process = psutil.Process(int(note.stem.removeprefix("jpserver-")))
            # A server that was killed leaves its file, and another process may get its id.
            is_author = process.create_time() <= note.stat().st_mtime + 1
            if is_author and (found := _environment(process)):
                yield found


def _environment(process: psutil.Process) -> Environment | None:
    """Its `exe` would be the Python that a virtual environment links to."""
    variables, command = process.environ(), process.cmdline()
    name = variables.get("__PYVENV_LAUNCHER__") or (command[0] if command else "")
    if not Path(name).name.lower().startswith("python"):
        return None
    is_bare = Path(name).name == name
    python = (
        shutil.which(name, path=variables.get("PATH")) if is_bare else Path(process.cwd(), name)
    )
    return environment_of(str(python), variables) if python else None
