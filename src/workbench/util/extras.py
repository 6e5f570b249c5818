"""Saying which extra to install when one of its libraries is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from workbench.errors import WorkbenchError


class MissingExtraError(WorkbenchError, ImportError):
    """A feature's libraries are not installed."""


@contextmanager
def needs(extra: str, feature: str) -> Iterator[None]:
    """Wrap the imports of an extra's libraries."""
    try:
        yield
    except MissingExtraError:
        raise
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the package {error.name}, which is not installed. In the folder of "
            f"Workbench's source, run: pip install '.[{extra}]'",
            name=error.name,
        ) from error
