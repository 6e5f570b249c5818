"""Versioned formats. A database's version is the number of migrations applied to it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.db.errors import NewerFormatError
from workbench.db.sql import Sql


class Migration(NamedTuple):
    name: str
    statements: Sequence[str]


def read_migrations(beside: str, name: str) -> list[Migration]:
    """Each begins at a line `-- migration: NAME`, and blank lines part its statements."""
    _, *parts = Path(beside).with_name(name).read_text("utf-8").split("\n-- migration: ")
    split = (part.strip().split("\n\n") for part in parts)
    return [Migration(title, statements) for title, *statements in split]


def format_version(sql: Sql, migrations: Sequence[Migration], *, what: str) -> int:
    """Read the version, and refuse one that is newer than `migrations`. This writes nothing."""
    if (version := sql.format()) > len(migrations):
        raise NewerFormatError(
            f"{what} has format {version}, but this version of Workbench reads formats up to "
            f"{len(migrations)}. Upgrade Workbench to open it; nothing was changed."
        )
    return version


def is_readable(sql: Sql, migrations: Sequence[Migration]) -> bool:
    """As it is. A migration without statements only keeps earlier releases out."""
    return not any(migration.statements for migration in migrations[sql.format() :])


def migrate(sql: Sql, migrations: Sequence[Migration], *, what: str) -> None:
    """Apply the migrations that are missing, all or none. `what` names the database in errors."""
    if format_version(sql, migrations, what=what) < len(migrations):
        with sql.transaction():
            # Read it again: another process may have migrated while we waited for the lock.
            done = format_version(sql, migrations, what=what)
            for number, (name, statements) in enumerate(migrations[done:], done + 1):
                sql.migrate(number, name, [s.replace("{serial}", sql.serial) for s in statements])
