"""Runs notebooks under nbval, as a user's CI would."""

import subprocess
import sys
from pathlib import Path

from tests.support.environment import isolated_environment


def validate(folder: Path, *arguments: str, cells: int) -> None:
    """All of that many cells must give their saved outputs."""
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", *arguments],
        cwd=folder,
        env=isolated_environment(folder / "home"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert f" {cells} passed" in done.stdout
