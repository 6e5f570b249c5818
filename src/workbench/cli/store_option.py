"""`--store`, for the commands that need a store to be there already."""

from contextlib import AbstractContextManager, closing
from typing import Annotated

import typer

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
