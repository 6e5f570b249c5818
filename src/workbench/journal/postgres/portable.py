"""Runs statements that SQLite also runs: with `:name` parameters, and any text.

PostgreSQL's text can't hold NUL, so that is stored as U+FDD0 U+FDD1, and U+FDD0 as U+FDD0 U+FDD2.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from workbench.journal.postgres.connection import Connection

_PARAMETER = re.compile(r"(IN )?(?<!:):(\w+)")


def query(
    connection: Connection, sql: str, parameters: Mapping[str, Any] | None = None
) -> list[dict[str, Any]]:
    """`IN :name` takes a list."""
    statement, names = _translated(sql)
    cursor = connection.execute(statement, _bound(names, parameters or {}), binary=True)
    if cursor.description is None:
        return []
    columns = [column.name for column in cursor.description]
    return [dict(zip(columns, map(_restored, row), strict=True)) for row in cursor.fetchall()]


def for_each(connection: Connection, sql: str, rows: Iterable[Mapping[str, Any]]) -> None:
    statement, names = _translated(sql)
    connection.cursor().executemany(statement, (_bound(names, row) for row in rows))


@lru_cache(256)
def _translated(sql: str) -> tuple[str, set[str]]:
    statement = _PARAMETER.sub(lambda m: f"= ANY(%({m[2]})s)" if m[1] else f"%({m[2]})s", sql)
    return statement, {name for _, name in _PARAMETER.findall(sql)}


def _bound(names: set[str], parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _escaped(parameters[name]) for name in names}


def _escaped(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\ufdd0", "\ufdd0\ufdd2").replace("\0", "\ufdd0\ufdd1")
    return list(map(_escaped, value)) if isinstance(value, list) else value


def _restored(value: Any) -> Any:
    if isinstance(value, str):
        return value.replace("\ufdd0\ufdd1", "\0").replace("\ufdd0\ufdd2", "\ufdd0")
    return value
