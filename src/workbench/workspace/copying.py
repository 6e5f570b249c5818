"""Copies a workspace from one place to another, with every version as it is."""

import os
from collections.abc import Callable, Iterator
from contextlib import closing

from workbench.journal.copying import Copier, copiers
from workbench.journal.stores.layout import artifacts_in
from workbench.workspace.history import Tables, Version
from workbench.workspace.workspace import Workspace


def copy_artifacts(
    source: str | os.PathLike[str],
    target: str | os.PathLike[str],
    progress: Callable[[int, int], object] | None = None,
) -> int:
    """Copy all of it or nothing, and return the number of versions. Each is a folder or a URL.

    The target has to be empty, or equal to the source.
    """

    def copy(tables: Tables) -> int:
        versions = tables.all_versions()

        def contents() -> Iterator[bytes]:
            for done, version in enumerate(versions, 1):
                yield tables.data(version)
                if progress:
                    progress(done, len(versions))

        if versions and _facts(writing.read(Tables.all_versions) or []) != _facts(versions):
            writing.fill(zip(versions, contents(), strict=True))
        return len(versions)

    # Opening a workspace makes versions of the edits that its files have had.
    with (
        closing(Workspace(source).storage) as reading,
        closing(Workspace(target).storage) as writing,
    ):
        return reading.read(copy) or 0


def _facts(versions: list[Version]) -> list[Version]:
    return [version._replace(artifact=0) for version in versions]


copiers.register("versions")(
    Copier(copy_artifacts, artifacts_in, "The artifacts are the same in both")
)
