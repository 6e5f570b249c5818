"""`--store`, for the commands that need a store to be there already."""

from contextlib import AbstractContextManager, closing
from itertools import pairwise
from typing import Annotated

import typer

from workbench.db.address import is_postgres_url
from workbench.errors import WorkbenchError
from workbench.journal.stores.base import LastingStore
from workbench.journal.stores.open import default_store, open_store

StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="STORE",
        help="A folder or a postgresql:// URL. By default $WORKBENCH_STORE, else ./.workbench.",
        show_default=False,
    ),
]


def existing_store(location: str | None) -> AbstractContextManager[LastingStore]:
    return closing(open_store(default_store() if location is None else location, create=False))


def refuse_misplaced_url(arguments: list[str]) -> None:
    """A usage error, or one about a file, would repeat the URL with its password."""
    if arguments[:1] == ["copy"] and sum(not each.startswith("-") for each in arguments) <= 3:
        return
    for before, argument in pairwise(["", *arguments]):
        option, _, value = (
            argument.partition("=") if argument[:2] == "--" else (before, "", argument)
        )
        if is_postgres_url(value) and option != "--store":
            raise WorkbenchError(
                "A store's URL goes after --store, or is one of the two arguments of copy."
            )
