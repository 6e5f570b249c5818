"""One user's saved tools: a SQLite file, which several sessions may have open at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from workbench.db.errors import NewerFormatError
from workbench.db.migrations import read_migrations
from workbench.db.sql import Row, Sql
from workbench.db.sqlite_files import SqliteFile
from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.models import GeneratedToolSpec, PersistedTool
from workbench.util.permissions import make_private_folder

_MIGRATIONS = read_migrations(__file__, "library.sql")


class Saved(NamedTuple):
    tool: PersistedTool
    spec: GeneratedToolSpec


class Library:
    def __init__(self, path: Path) -> None:
        make_private_folder(path.parent)
        self._file = SqliteFile(path, _MIGRATIONS, str(path), busy_seconds=30)
        self.tools()

    @contextmanager
    def _transaction(self) -> Iterator[Sql]:
        try:
            with self._file.transaction(write=True) as db:
                yield db
        except (sqlite3.Error, NewerFormatError) as error:
            raise ToolSandboxError(f"The tool library can't be used: {error}") from error

    def tools(self) -> list[PersistedTool]:
        """The latest version of each."""
        with self._transaction() as db:
            rows = db.rows("SELECT *, max(version) FROM tools GROUP BY name ORDER BY name")
            return [_saved(row).tool for row in rows]

    def find(self, name: str) -> Saved | None:
        with self._transaction() as db:
            return _latest(db, name)

    def save(
        self, spec: GeneratedToolSpec, agent_id: str | None, invocations: int
    ) -> tuple[PersistedTool, bool]:
        """The tool's latest version, and whether this call added it."""
        with self._transaction() as db:
            latest = _latest(db, spec.name)
            if latest and latest.tool.implementation_hash == spec.implementation_hash:
                return latest.tool, False
            row = (
                *(spec.name, latest.tool.version + 1 if latest else 1, spec.model_dump_json()),
                *(spec.implementation_hash, datetime.now(UTC).isoformat(), agent_id, invocations),
            )
            db.rows("INSERT INTO tools VALUES (?, ?, ?, ?, ?, ?, ?)", *row)
            added = _latest(db, spec.name)
            assert added
            return added.tool, True

    def count_call(self, spec: GeneratedToolSpec) -> bool:
        """Count a success, if this is the code of the tool's latest version, and say if it is."""
        with self._transaction() as db:
            latest = _latest(db, spec.name)
            if latest is None or latest.tool.implementation_hash != spec.implementation_hash:
                return False
            count = "UPDATE tools SET invocation_count = invocation_count + 1"
            db.rows(f"{count} WHERE name = ? AND version = ?", spec.name, latest.tool.version)
            return True

    def forget(self, name: str, version: int | None) -> int:
        """How many versions were deleted."""
        delete = "DELETE FROM tools WHERE name = ? AND version = coalesce(?, version) RETURNING 1"
        with self._transaction() as db:
            return len(db.rows(delete, name, version))


def _latest(db: Sql, name: str) -> Saved | None:
    row = db.row("SELECT * FROM tools WHERE name = ? ORDER BY version DESC LIMIT 1", name)
    return _saved(row) if row else None


def _saved(row: Row) -> Saved:
    spec = GeneratedToolSpec.model_validate_json(row["spec"])
    return Saved(PersistedTool.model_validate({**dict(spec), **dict(row)}), spec)
