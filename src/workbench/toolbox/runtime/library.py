"""One user's saved tools: a SQLite file, which several sessions may have open at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from workbench.db.sqlite import connect
from workbench.permissions import make_private_folder
from workbench.toolbox.errors import ToolSandboxError
from workbench.toolbox.models import GeneratedToolSpec, PersistedTool

FORMAT = 1
_TABLE = """
    CREATE TABLE tools (
        name TEXT NOT NULL,
        version INTEGER NOT NULL,
        spec TEXT NOT NULL,
        implementation_hash TEXT NOT NULL,
        promoted_at TEXT NOT NULL,
        promoted_from_agent TEXT,
        invocation_count INTEGER NOT NULL,
        PRIMARY KEY (name, version)
    )
"""


class Saved(NamedTuple):
    tool: PersistedTool
    spec: GeneratedToolSpec


class Library:
    def __init__(self, path: Path) -> None:
        self._path = path
        make_private_folder(path.parent)
        with self._transaction() as db:
            (found,) = db.execute("PRAGMA user_version").fetchone()
            if found > FORMAT:
                raise ToolSandboxError(
                    f"The tool library {path} has format {found}, and this release reads up to "
                    f"{FORMAT}. Upgrade Workbench."
                )
            if not found:
                db.execute(_TABLE)
                db.execute(f"PRAGMA user_version = {FORMAT}")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(connect(self._path, busy_seconds=30)) as db, db:
                db.row_factory = sqlite3.Row
                db.execute("BEGIN IMMEDIATE")
                yield db
        except sqlite3.Error as error:
            raise ToolSandboxError(f"The tool library can't be used: {error}") from error

    def tools(self) -> list[PersistedTool]:
        """The latest version of each."""
        with self._transaction() as db:
            rows = db.execute("SELECT *, max(version) FROM tools GROUP BY name ORDER BY name")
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
            db.execute("INSERT INTO tools VALUES (?, ?, ?, ?, ?, ?, ?)", row)
            added = _latest(db, spec.name)
            assert added
            return added.tool, True

    def count_call(self, spec: GeneratedToolSpec) -> bool:
        """Count a success, if this is the code of the tool's latest version, and say if it is."""
        with self._transaction() as db:
            changed = db.execute(
                "UPDATE tools SET invocation_count = invocation_count + 1"
                " WHERE name = :name AND implementation_hash = :hash"
                " AND version = (SELECT max(version) FROM tools WHERE name = :name)",
                {"name": spec.name, "hash": spec.implementation_hash},
            )
            return changed.rowcount > 0

    def forget(self, name: str, version: int | None) -> int:
        """How many versions were deleted."""
        with self._transaction() as db:
            return db.execute(
                "DELETE FROM tools WHERE name = ? AND version = coalesce(?, version)",
                (name, version),
            ).rowcount


def _latest(db: sqlite3.Connection, name: str) -> Saved | None:
    query = "SELECT * FROM tools WHERE name = ? ORDER BY version DESC LIMIT 1"
    row = db.execute(query, (name,)).fetchone()
    return _saved(row) if row else None


def _saved(row: sqlite3.Row) -> Saved:
    spec = GeneratedToolSpec.model_validate_json(row["spec"])
    return Saved(PersistedTool.model_validate({**dict(spec), **dict(row)}), spec)
