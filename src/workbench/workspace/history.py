"""Every version of every artifact, in SQLite. Equal content is stored once, under its SHA-256."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from workbench.journal.stores.sqlite_schema import Migration, migrate
from workbench.workspace.artifacts import ArtifactType
from workbench.workspace.content import ArtifactContent, decoded
from workbench.workspace.errors import WorkspaceError
from workbench.workspace.names import file_key

Origin = Literal["write", "revert", "outside"]

_BUSY_SECONDS = 60

MIGRATIONS = (
    Migration(
        "artifacts",
        (
            """
            CREATE TABLE artifacts (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                name TEXT NOT NULL UNIQUE,
                file_key TEXT NOT NULL UNIQUE,
                latest INTEGER NOT NULL
            )
            """,
            """
            CREATE TABLE versions (
                artifact INTEGER NOT NULL REFERENCES artifacts,
                version INTEGER NOT NULL,
                artifact_type TEXT NOT NULL,
                created_at TEXT NOT NULL,
                hash TEXT NOT NULL,
                size INTEGER NOT NULL,
                origin TEXT NOT NULL,
                PRIMARY KEY (artifact, version)
            ) WITHOUT ROWID
            """,
            "CREATE INDEX versions_by_hash ON versions (hash)",
            "CREATE TABLE contents (hash TEXT PRIMARY KEY, data BLOB NOT NULL)",
        ),
    ),
    Migration(
        "binary content and screenings",
        (
            "ALTER TABLE versions ADD COLUMN binary INTEGER NOT NULL DEFAULT 0",
            """
            CREATE TABLE screenings (
                hash TEXT NOT NULL,
                rules TEXT NOT NULL,
                shown TEXT NOT NULL,
                PRIMARY KEY (hash, rules)
            ) WITHOUT ROWID
            """,
        ),
    ),
)

_VERSIONS = """
    SELECT id, name, version, artifact_type, created_at, hash, size, origin, binary
    FROM artifacts CROSS JOIN versions ON artifact = id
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

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def count(self) -> int:
        return int(self._execute("SELECT count(*) FROM artifacts").fetchone()[0])

    def latest(self, name: str) -> Version | None:
        return next(iter(self._select("name = ? AND version = latest", name)), None)

    def version(self, name: str, number: int) -> Version | None:
        return next(iter(self._select("name = ? AND version = ?", name, number)), None)

    def up_to(self, last: Version) -> list[Version]:
        return self._select("id = ? AND version <= ?", last.artifact, last.number)

    def all_latest(self) -> list[Version]:
        return self._select("version = latest")

    def all_versions(self) -> list[Version]:
        return self._select("1")

    def data(self, version: Version) -> bytes:
        row = self._execute("SELECT data FROM contents WHERE hash = ?", (version.hash,)).fetchone()
        if row is None or digest(row[0]) != version.hash:
            raise WorkspaceError(
                f"The history of {version.name!r} is damaged at version {version.number}"
            )
        return bytes(row[0])

    def content(self, version: Version) -> ArtifactContent:
        return decoded(self.data(version), binary=version.binary)

    def screenings(self, rules: str) -> dict[str, str]:
        """For content that was searched for secrets by these rules, the hash of what is shown."""
        return dict(self._execute("SELECT hash, shown FROM screenings WHERE rules = ?", (rules,)))

    def add_screenings(self, rules: str, shown: Mapping[str, str]) -> None:
        for pair in shown.items():
            self._execute(
                "INSERT OR REPLACE INTO screenings SELECT hash, ?, ? FROM contents WHERE hash = ?",
                (rules, *reversed(pair)),
            )

    def check_room_for(self, name: str) -> None:
        """Raise if the name's file would clash with another artifact's file or folder."""
        key = file_key(name)
        folders = [key[:end] for end, character in enumerate(key) if character == "/"]
        clash = self._execute(
            f"""
            SELECT name, file_key FROM artifacts WHERE name != ? AND (
                file_key > ? AND file_key < ? OR file_key IN (?{", ?" * len(folders)})
            ) LIMIT 1
            """,
            (name, key + "/", key + chr(ord("/") + 1), key, *folders),
        ).fetchone()
        if clash:
            other, other_key = clash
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
            INSERT INTO artifacts (name, file_key, latest) VALUES (?, ?, 1)
            ON CONFLICT (name) DO UPDATE SET latest = latest + 1 RETURNING id, latest
            """,
            (name, file_key(name)),
        ).fetchall()
        now, content_hash = created_at or datetime.now(UTC).isoformat(), digest(data)
        self._execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", (content_hash, data))
        facts = now, content_hash, len(data), origin, binary
        self._execute(
            "INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (artifact, number, artifact_type.value, *facts),
        )
        return Version(artifact, name, number, artifact_type, *facts)

    def replace_content(self, old_hash: str, data: bytes) -> None:
        """In every version that has it."""
        new = {"old": old_hash, "hash": digest(data), "size": len(data), "data": data}
        self._execute("INSERT OR IGNORE INTO contents VALUES (:hash, :data)", new)
        self._execute("UPDATE versions SET hash = :hash, size = :size WHERE hash = :old", new)
        self._execute("DELETE FROM contents WHERE hash = :old", new)
        self._execute("DELETE FROM screenings WHERE hash = :old", new)

    def remove(self, artifact: int) -> None:
        self._execute(
            """
            DELETE FROM contents WHERE hash IN (SELECT hash FROM versions WHERE artifact = :id)
            AND NOT EXISTS (SELECT 1 FROM versions WHERE hash = contents.hash AND artifact != :id)
            """,
            {"id": artifact},
        )
        self._execute(
            """
            DELETE FROM screenings WHERE hash IN (SELECT hash FROM versions WHERE artifact = ?)
            AND hash NOT IN (SELECT hash FROM contents)
            """,
            (artifact,),
        )
        self._execute("DELETE FROM versions WHERE artifact = ?", (artifact,))
        self._execute("DELETE FROM artifacts WHERE id = ?", (artifact,))

    def _select(self, where: str, *parameters: object) -> list[Version]:
        rows = self._execute(f"{_VERSIONS} WHERE {where} ORDER BY id, version", parameters)
        return [
            Version(artifact, name, number, ArtifactType(kind), at, key, size, origin, bool(binary))
            for artifact, name, number, kind, at, key, size, origin, binary in rows
        ]


class _SelfClosingConnection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()


class History:
    """A history file, or one in RAM if `path` is None. It is created by the first write.

    A file is open only during a transaction, and uses a rollback journal. So at rest the history
    is one plain file that can be copied, and a workspace needs no closing.
    """

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self._in_ram: sqlite3.Connection | None = None
        self._lock = threading.RLock()

    @property
    def exists(self) -> bool:
        return self._in_ram is not None if self._path is None else self._path.exists()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tables]:
        """A writing one excludes all other writers, in this process and in others."""
        with self._lock, self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Tables(connection)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        if self._path is None:
            if self._in_ram is None:
                connection = sqlite3.connect(
                    ":memory:",
                    isolation_level=None,
                    check_same_thread=False,
                    factory=_SelfClosingConnection,
                )
                migrate(connection, MIGRATIONS, what="The artifact history")
                self._in_ram = connection
            yield self._in_ram
            return
        with closing(
            sqlite3.connect(self._path, timeout=_BUSY_SECONDS, isolation_level=None)
        ) as file:
            migrate(file, MIGRATIONS, what=f"The artifact history {self._path}")
            file.execute("PRAGMA synchronous = EXTRA")
            file.execute("PRAGMA secure_delete = ON")
            yield file
