"""What a request is about, and which paths it may name."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from workbench.errors import WorkbenchError


class OutsideRootError(WorkbenchError):
    """A request named a path that the server does not serve."""


@dataclass(frozen=True)
class Target:
    root: Path
    runtime_folder: Path
    notebook: Path | None
    connection_file: Path | None
    """Of the notebook's kernel, if this server runs it."""
    store: Path | str = field(repr=False)
    """The one that was named, or else the one to look for if no kernel announces any.

    A URL comes only from whoever started the server, never from a request.
    """

    @classmethod
    def of_store(cls, store: Path | str) -> Self:
        folder = store if isinstance(store, Path) else Path.cwd()
        return cls(folder.parent, folder, None, None, store)

    @classmethod
    def within(
        cls,
        root: Path,
        runtime_folder: Path,
        *,
        notebook: str | None = None,
        store: str | None = None,
        connection_file: Path | None = None,
    ) -> Self:
        # The server's start loads nothing of the journal.
        from workbench.db.address import is_postgres_url

        root = root.resolve()
        if store is not None:
            return cls(root, runtime_folder, None, None, inside(root, store))
        shared = url if is_postgres_url(url := os.environ.get("WORKBENCH_STORE")) else None
        if notebook is None:
            return cls(root, runtime_folder, None, None, shared or inside(root, ".workbench"))
        # As for the file browser, a link under the root may lead to a notebook elsewhere.
        path = root / notebook
        if "\0" in notebook or ".." in path.parts or not path.is_relative_to(root):
            raise _refusal(notebook)
        return cls(
            root, runtime_folder, path, connection_file, shared or path.parent / ".workbench"
        )


def inside(root: Path, path: str | Path) -> Path:
    """`path` with its links followed, if that is under `root`."""
    try:
        found = (root / path).resolve()
    except (OSError, RuntimeError, ValueError):
        raise _refusal(path) from None
    if not found.is_relative_to(root):
        raise _refusal(path)
    return found


def _refusal(path: str | Path) -> OutsideRootError:
    return OutsideRootError(f"{str(path)!r} is not under this Jupyter server's root folder.")
