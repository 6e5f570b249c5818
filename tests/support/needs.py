"""What a test needs from outside the checkout. Without it the test skips, or fails in CI."""

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

ROOT = Path(__file__).resolve().parents[2]


def missing(what: str) -> NoReturn:
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing, and CI skips nothing", pytrace=False)
    pytest.skip(f"{what} is missing")


def shared(*parts: str) -> Path:
    """A path in the `shared` folder beside the checkout, as in `shared("data", "traces")`."""
    path = ROOT.parent.joinpath("shared", *parts)
    return path if path.exists() else missing(str(Path("..", "shared", *parts)))


def python_of(environment: str) -> Path:
    """One that was made beforehand, in the folder that WORKBENCH_TEST_ENVIRONMENTS names."""
    python = Path(os.environ.get("WORKBENCH_TEST_ENVIRONMENTS", ""), environment, "bin", "python")
    if not python.exists():
        missing(f"The environment {environment} under WORKBENCH_TEST_ENVIRONMENTS")
    return python


def program(*names: str) -> str:
    """The path of the first of these programs that is on PATH."""
    return next(filter(None, map(shutil.which, names)), None) or missing(names[0])
