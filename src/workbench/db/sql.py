"""Statements that run on both SQLite and PostgreSQL.

Parameters are `?` or `:name`, `IN :name` takes a list, and `{now}` is the database's time in
seconds. A row gives its columns by position and by name.
"""

import json
import re
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from functools import lru_cache
from typing import Any, Protocol

Row = Any

_LIST = re.compile(r"IN :(\w+)")


class Sql(ABC):
    connection: Any
    serial: str
    """The type of a primary key that counts up."""
    for_update: str
    """Ends a SELECT whose rows must stay as they are until the commit."""

    @abstractmethod
    def rows(self, statement: str, /, *values: object, **named: object) -> list[Row]: ...

    @abstractmethod
    def for_each(self, statement: str, rows: Iterable[Any]) -> None: ...

    @abstractmethod
    def transaction(self, *, write: bool = True) -> AbstractContextManager[object]:
        """A writing one excludes all other writers. A reading one sees one state."""

    @abstractmethod
    def format(self) -> int:
        """How many migrations have been applied."""

    @abstractmethod
    def migrate(self, number: int, name: str, statements: Iterable[str]) -> None: ...

    def row(self, statement: str, /, *values: object, **named: object) -> Row | None:
        return next(iter(self.rows(statement, *values, **named)), None)

    def value(self, statement: str, /, *values: object, **named: object) -> Any:
        row = self.row(statement, *values, **named)
        return None if row is None else row[0]


class Database(Protocol):
    """One component's tables, which the first transaction sets up."""

    def exists(self) -> bool: ...

    def transaction(self, *, write: bool = False) -> AbstractContextManager[Sql]: ...

    def compact(self, tables: str) -> None:
        """Leave no trace of what was deleted from them."""

    def close(self) -> None:
        """Later use opens it again."""


class SqliteSql(Sql):
    connection: sqlite3.Connection
    serial = "INTEGER PRIMARY KEY AUTOINCREMENT"
    for_update = ""  # A writer holds the whole file.

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    def rows(self, statement: str, /, *values: object, **named: Any) -> list[Row]:
        statement, lists = _translated(statement)
        named.update((name, json.dumps(list(map(_quoted, named[name])))) for name in lists)
        # Or a traceback would keep the cursor, and with it the file open.
        with closing(self.connection.cursor()) as cursor:
            cursor.row_factory = sqlite3.Row
            return cursor.execute(statement, values or named).fetchall()

    def for_each(self, statement: str, rows: Iterable[Any]) -> None:
        self.connection.executemany(_translated(statement)[0], rows)

    @contextmanager
    def transaction(self, *, write: bool = True) -> Iterator[None]:
        with self.connection:
            self.connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield

    def format(self) -> int:
        return int(self.value("PRAGMA user_version"))

    def migrate(self, number: int, name: str, statements: Iterable[str]) -> None:
        for statement in (*statements, f"PRAGMA user_version = {number}"):
            self.connection.execute(statement)


def _quoted(value: object) -> object:
    """SQLite's JSON would cut a text at a NUL, so such a one is left for Python to read."""
    return [value] if isinstance(value, str) and "\0" in value else value


@lru_cache(512)
def _translated(statement: str) -> tuple[str, set[str]]:
    items = r"IN (SELECT iif(type = 'array', unquoted(value), value) FROM json_each(:\1))"
    return _LIST.sub(items, statement).replace("{now}", "now()"), set(_LIST.findall(statement))
