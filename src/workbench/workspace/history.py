"""Every version of every artifact. Equal content is stored once, under its SHA-256.

The statements here run on both SQLite and PostgreSQL.
"""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.db.migrations import read_migrations
from workbench.db.sql import Database, Sql
from workbench.db.sqlite_files import SqliteFile
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.content import ArtifactContent, decoded
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.names import RESERVED_FOLDER, file_key

Origin = Literal["write", "revert", "outside"]

HISTORY_FILE = "history.db"
MIGRATIONS = read_migrations(__file__, "history.sql")
_BUSY_SECONDS = 60

_VERSIONS = """
    SELECT id, name, version, artifact_type, created_at, hash, size, origin, "binary"
    FROM artifacts CROSS JOIN versions WHERE artifact = id
"""


class Version(NamedTuple):
    """A version, without its content. `artifact` is never reused, even if the name is."""

    artifact: int
    name: str
    number: int
    artifact_type: ArtifactType
    created_at: str
    hash: str
    size: int
    origin: Origin
    binary: bool


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Tables:
    """The history, inside one transaction."""

    def __init__(self, sql: Sql) -> None:
        self._execute = sql.rows

    def count(self) -> int:
        return int(self._execute("SELECT count(*) FROM artifacts")[0][0])

    def latest(self, name: str) -> Version | None:
        return next(iter(self._select("name = :name AND version = latest", name=name)), None)

    def version(self, name: str, number: int) -> Version | None:
        return next(iter(self._select("name = :name AND version = :n", name=name, n=number)), None)

    def up_to(self, last: Version) -> list[Version]:
        return self._select("id = :id AND version <= :n", id=last.artifact, n=last.number)

    def all_latest(self) -> list[Version]:
        return self._select("version = latest")

    def all_versions(self) -> list[Version]:
        return self._select("TRUE")

    def incomplete(self) -> list[str]:
        """The names of the artifacts that lack a version, which only damage can cause."""
        sql = """
            SELECT name FROM artifacts
            WHERE latest != (SELECT count(*) FROM versions WHERE artifact = id)
        """
        return [name for (name,) in self._execute(sql)]

    def data(self, version: Version) -> bytes:
        rows = self._execute("SELECT data FROM contents WHERE hash = :hash", hash=version.hash)
        if not rows or digest(rows[0][0]) != version.hash:
            raise WorkspaceError(
                f"The history of {version.name!r} is damaged at version {version.number}"
            )
        return bytes(rows[0][0])

    def content(self, version: Version) -> ArtifactContent:
        return decoded(self.data(version), binary=version.binary)

    def screenings(self, rules: str) -> dict[str, str]:
        """For content that was searched for secrets by these rules, the hash of what is shown."""
        sql = "SELECT hash, shown FROM screenings WHERE rules = :rules"
        return dict(map(tuple, self._execute(sql, rules=rules)))

    def add_screenings(self, rules: str, shown: Mapping[str, str]) -> None:
        sql = """
            INSERT INTO screenings SELECT hash, :rules, :shown FROM contents WHERE hash = :hash
            ON CONFLICT (hash, rules) DO UPDATE SET shown = excluded.shown
        """
        for exact, redacted in shown.items():
            self._execute(sql, rules=rules, shown=redacted, hash=exact)

    def check_room_for(self, name: str) -> None:
        """Raise if the name's file would clash with another artifact's file or folder."""
        key = file_key(name)
        same = [key, *(key[:end] for end, character in enumerate(key) if character == "/")]
        keys = {f"key{number}": each for number, each in enumerate(same)}
        sql = f"""
            SELECT name, file_key FROM artifacts WHERE name != :name AND (
                file_key > :start AND file_key < :stop OR file_key IN (:{", :".join(keys)})
            ) LIMIT 1
        """
        inside = {"start": key + "/", "stop": key + chr(ord("/") + 1)}
        for other, other_key in self._execute(sql, name=name, **inside, **keys):
            reason = (
                "they differ only by letter case, which many file systems ignore"
                if other_key == key
                else "one path can't be both a file and a folder"
            )
            raise WorkspaceError(f"{name!r} clashes with the artifact {other!r}: {reason}")

    def append(
        self,
        name: str,
        data: bytes,
        artifact_type: ArtifactType | None,
        origin: Origin,
        *,
        binary: bool,
        created_at: str | None = None,
    ) -> Version:
        """Add a version. Without a type it keeps the artifact's, and a new artifact is text."""
        if artifact_type is None:
            previous = self.latest(name)
            artifact_type = previous.artifact_type if previous else ArtifactType.TEXT
        [(artifact, number)] = self._execute(
            """
            INSERT INTO artifacts (name, file_key, latest) VALUES (:name, :key, 1)
            ON CONFLICT (name) DO UPDATE SET latest = artifacts.latest + 1 RETURNING id, latest
            """,
            name=name,
            key=file_key(name),
        )
        now = created_at or datetime.now(UTC).isoformat()
        facts = now, self._keep(data), len(data), origin, binary
        version = Version(artifact, name, number, artifact_type, *facts)
        self._execute(
            """
            INSERT INTO versions VALUES (
                :artifact, :number, :artifact_type, :created_at, :hash, :size, :origin, :binary
            )
            """,
            **version._asdict() | {"artifact_type": artifact_type.value, "binary": int(binary)},
        )
        return version

    def replace_content(self, old_hash: str, data: bytes) -> None:
        """In every version that has it."""
        new = {"old": old_hash, "hash": self._keep(data), "size": len(data)}
        self._execute("UPDATE versions SET hash = :hash, size = :size WHERE hash = :old", **new)
        self._execute("DELETE FROM contents WHERE hash = :old", **new)
        self._execute("DELETE FROM screenings WHERE hash = :old", **new)

    def remove(self, artifact: int) -> None:
        for statement in (
            """
            DELETE FROM contents WHERE hash IN (SELECT hash FROM versions WHERE artifact = :id)
            AND NOT EXISTS (SELECT 1 FROM versions WHERE hash = contents.hash AND artifact != :id)
            """,
            """
            DELETE FROM screenings WHERE hash IN (SELECT hash FROM versions WHERE artifact = :id)
            AND NOT EXISTS (SELECT 1 FROM contents WHERE hash = screenings.hash)
            """,
            "DELETE FROM versions WHERE artifact = :id",
            "DELETE FROM artifacts WHERE id = :id",
        ):
            self._execute(statement, id=artifact)

    def _keep(self, data: bytes) -> str:
        sql = "INSERT INTO contents VALUES (:hash, :data) ON CONFLICT DO NOTHING"
        self._execute(sql, hash=(content_hash := digest(data)), data=data)
        return content_hash

    def _select(self, where: str, **parameters: object) -> list[Version]:
        rows = self._execute(f"{_VERSIONS} AND {where} ORDER BY id, version", **parameters)
        return [
            Version(artifact, name, number, ArtifactType(kind), at, key, size, origin, bool(binary))
            for artifact, name, number, kind, at, key, size, origin, binary in rows
        ]


def open_history(base: Path | str | None) -> tuple[Database, str | None]:
    """In a folder, at a URL or in RAM. Also where it is, without any password."""
    if isinstance(base, str):
        from workbench.db.postgres import PostgresDatabase

        migrations = read_migrations(__file__, "postgres_history.sql")
        server = PostgresDatabase(base, "artifacts", migrations, waits=True)
        return server, server.shown
    path = base and base / RESERVED_FOLDER / HISTORY_FILE
    what = f"The artifact history {path or 'in RAM'}"
    return SqliteFile(path, MIGRATIONS, what, _BUSY_SECONDS), str(base) if base else None
