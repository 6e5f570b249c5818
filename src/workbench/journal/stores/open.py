"""From what the user names to a store."""

import os
import re

from workbench.db.address import is_postgres_url
from workbench.db.errors import StoreError
from workbench.journal.stores.base import LastingStore
from workbench.journal.stores.sqlite import SqliteStore
from workbench.values.paths import expanded

StoreLocation = str | os.PathLike[str]

# libpq's other way to name a database, which would become a folder, password and all.
_CONNECTION_SETTINGS = re.compile(
    r"\s*(host|hostaddr|port|dbname|user|password|service) *=.* \w+ *="
)


def default_store() -> str:
    """What `%load_ext workbench` and the commands use."""
    return os.environ.get("WORKBENCH_STORE") or ".workbench"


def open_store(
    location: StoreLocation, *, create: bool = True, even_if_away: bool = False
) -> LastingStore:
    """With `create=False`, a place that holds no store is an error and stays as it is.

    `even_if_away` is for a writer, which can spool until the store's server is back.
    """
    text = os.fspath(location)
    if is_postgres_url(text):
        from workbench.journal.postgres.store import PostgresStore

        return PostgresStore(text.strip(), create=create, even_if_away=even_if_away)
    # The rest of a URL may hold a password.
    scheme, is_url, _ = text.partition("://")
    if is_url:
        raise StoreError(f"A store is a folder or a postgresql:// URL, and not {scheme}://.")
    if text.lower().startswith(("postgres:/", "postgresql:/")):
        raise StoreError("A PostgreSQL URL begins with postgresql://. Give it as text, not a Path.")
    if _CONNECTION_SETTINGS.match(text):
        raise StoreError("Name a PostgreSQL store by its URL: postgresql://user@host:port/name.")
    if not text.strip():
        raise StoreError("A store is a folder or a postgresql:// URL, and its name is empty.")
    return SqliteStore(expanded(text).resolve(), create=create)
