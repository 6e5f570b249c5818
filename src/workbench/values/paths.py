"""Paths as users give them."""

import os
from pathlib import Path


def expanded(path: str | os.PathLike[str]) -> Path:
    """As in a shell: `~name` stays as it is if there is no such user, where `Path` would raise."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
