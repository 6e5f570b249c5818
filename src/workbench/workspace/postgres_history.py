"""The history of artifacts in a PostgreSQL database."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from workbench.journal.postgres import portable
from workbench.journal.postgres.connection import Database
from workbench.journal.stores.sqlite_schema import Migration
from workbench.workspace.history import Tables

MIGRATIONS = (
    Migration(
        "artifacts",
        (
            """
            CREATE TABLE artifacts (
                id bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
                name text NOT NULL UNIQUE,
                file_key text COLLATE "C" NOT NULL UNIQUE,
                latest bigint NOT NULL
            )
            """,
            """
            CREATE TABLE versions (
                artifact bigint NOT NULL REFERENCES artifacts,
                version bigint NOT NULL,
                artifact_type text NOT NULL,
                created_at text NOT NULL,
                hash text NOT NULL,
                size bigint NOT NULL,
                origin text NOT NULL,
                "binary" smallint NOT NULL,
                PRIMARY KEY (artifact, version)
            )
            """,
            "CREATE INDEX versions_by_hash ON versions (hash)",
            "CREATE TABLE contents (hash text PRIMARY KEY, data bytea NOT NULL)",
            # The planner's statistics would keep samples of purged text.
            "ALTER TABLE contents ALTER data SET STATISTICS 0",
            """
            CREATE TABLE screenings (
                hash text NOT NULL,
                rules text NOT NULL,
                shown text NOT NULL,
                PRIMARY KEY (hash, rules)
            )
            """,
        ),
    ),
)


class PostgresHistory:
    def __init__(self, url: str) -> None:
        self._database = Database(url, "artifacts", MIGRATIONS, waits=True)
        self.shown = self._database.shown

    @property
    def exists(self) -> bool:
        return self._database.exists()

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Tables]:
        with self._database.transaction("use the history", exclusive=write) as connection:
            if not write:
                connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")

            def execute(sql: str, parameters: Mapping[str, object]) -> list[tuple[Any, ...]]:
                return [tuple(row.values()) for row in portable.query(connection, sql, parameters)]

            yield Tables(execute)

    def compact(self) -> None:
        with self._database.use("compact the history") as connection:
            connection.execute("VACUUM FULL contents")

    def close(self) -> None:
        self._database.close()
