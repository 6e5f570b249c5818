"""`Sql` on PostgreSQL.

Its text can't hold NUL, so that is stored as U+FDD0 U+FDD1, and U+FDD0 as U+FDD0 U+FDD2.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, ClassVar
from zlib import crc32

from workbench.db.sql import Row, Sql

_PARAMETER = re.compile(r"(IN )?(?<!:):(\w+)")
_NOW = "extract(epoch FROM clock_timestamp())::float8"


class PostgresSql(Sql):
    serial = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
    for_update = " FOR NO KEY UPDATE"

    def __init__(self, connection: Any, schema: str) -> None:
        self.connection, self._schema = connection, schema
        self.lock_key = crc32(schema.encode())
        """Of the advisory lock that a writing transaction takes."""

    def rows(self, statement: str, /, *values: object, **named: object) -> list[Row]:
        statement, names = _translated(statement)
        cursor = self.connection.execute(statement, _bound(names, values or named), binary=True)
        if cursor.description is None:
            return []
        row = _row_class(tuple(column.name for column in cursor.description))
        return [row(map(_restored, each)) for each in cursor.fetchall()]

    def for_each(self, statement: str, rows: Iterable[Any]) -> None:
        statement, names = _translated(statement)
        if bound := [_bound(names, row) for row in rows]:
            self.connection.cursor().executemany(statement, bound)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with self.connection.transaction():
            lock = f"SELECT pg_advisory_xact_lock({self.lock_key})"
            self.connection.execute(
                lock if write else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield

    def limit_idling(self) -> None:
        """For a transaction that others wait for: the server ends it if this process freezes."""
        self.connection.execute("SET LOCAL idle_in_transaction_session_timeout = '60s'")

    def format(self) -> int:
        listed = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'migrations'"
        last = f"SELECT coalesce(max(number), 0) FROM {self._schema}.migrations"
        return int(self.value(last)) if self.rows(listed, self._schema) else 0

    def migrate(self, number: int, name: str, statements: Iterable[str]) -> None:
        # Only if it is missing, since even IF NOT EXISTS needs the right to create one.
        if not self.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema):
            self.connection.execute(f"CREATE SCHEMA {self._schema}")
        table = f"{self._schema}.migrations (number integer PRIMARY KEY, name text NOT NULL)"
        for statement in (f"CREATE TABLE IF NOT EXISTS {table}", *statements):
            self.connection.execute(statement)
        self.rows("INSERT INTO migrations VALUES (?, ?)", number, name)


class _NamedRow(tuple[Any, ...]):
    columns: ClassVar[dict[str, int]]

    def keys(self) -> list[str]:
        return list(self.columns)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self.columns[key] if isinstance(key, str) else key)


@lru_cache(512)
def _row_class(names: tuple[str, ...]) -> type:
    return type("Row", (_NamedRow,), {"columns": {name: at for at, name in enumerate(names)}})


@lru_cache(512)
def _translated(statement: str) -> tuple[str, set[str]]:
    names = {name for _, name in _PARAMETER.findall(statement)}
    named = _PARAMETER.sub(lambda m: f"= ANY(%({m[2]})s)" if m[1] else f"%({m[2]})s", statement)
    return named.replace("?", "%s").replace("{now}", _NOW), names


def _bound(names: set[str], given: Any) -> Any:
    if isinstance(given, Mapping):
        return {name: _escaped(given[name]) for name in names}
    return _escaped(list(given))


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\ufdd0", "\ufdd0\ufdd2").replace("\0", "\ufdd0\ufdd1")
    return list(map(_escaped, value)) if isinstance(value, list) else value


def _restored(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\ufdd0\ufdd1", "\0").replace("\ufdd0\ufdd2", "\ufdd0")
    return value
