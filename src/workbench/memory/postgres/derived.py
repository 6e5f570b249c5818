"""What SQLite works out as it indexes or searches, and PostgreSQL is given in columns.

They are stored, so a change to any needs a migration that computes it again.
"""

import json
from collections.abc import Callable, Sequence
from hashlib import sha256
from typing import Any

from workbench.db.sql import Row
from workbench.db.sqlite import connect
from workbench.memory.errors import MemoryStoreError
from workbench.memory.schema import WORD_INDEX_OPTIONS, has_fts5
from workbench.memory.terms import fold

MOST_DIMENSIONS = 16_000
"""Of pgvector's type."""
_LONGEST_STEM_BYTES = 200


class Stemmer:
    """SQLite's own, since PostgreSQL's cuts other endings and would rank differently."""

    def __init__(self) -> None:
        self._index = connect(None)
        if not has_fts5(self._index):
            raise MemoryStoreError("A memory on PostgreSQL needs a Python whose SQLite has FTS5.")
        self._index.text_factory = bytes
        self._index.executescript(f"""
            CREATE VIRTUAL TABLE texts USING fts5(terms, content='', {WORD_INDEX_OPTIONS});
            CREATE VIRTUAL TABLE stems USING fts5vocab(texts, instance);
        """)

    def stems(self, texts: Sequence[str]) -> list[list[str]]:
        """The distinct stems of each text's terms."""
        found: list[list[str]] = [[] for _ in texts]
        self._index.execute("BEGIN")
        try:
            self._index.executemany(
                "INSERT INTO texts(rowid, terms) VALUES (?, ?)", enumerate(texts)
            )
            for number, stem in self._index.execute("SELECT doc, term FROM stems"):
                short = len(stem) <= _LONGEST_STEM_BYTES
                found[number].append(
                    stem.decode(errors="backslashreplace") if short else _hash(stem)
                )
        finally:
            self._index.rollback()
        return found


def _hash(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


def _folded(column: str) -> Callable[[Row], str | None]:
    def derive(row: Row) -> str | None:
        searched = row["memory_type"] in ("procedural", "tool") and row[column] is not None
        return fold(row[column]) if searched else None

    return derive


def _metadata_pairs(row: Row) -> list[str]:
    pairs = json.loads(row["metadata"]).items()
    return [_hash(json.dumps(_plain(list(pair)), sort_keys=True).encode()) for pair in pairs]


def _plain(value: Any) -> Any:
    """One spelling for the values that Python calls equal: 1, 1.0 and True."""
    match value:
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list():
            return list(map(_plain, value))
        case bool() | float() if float(value).is_integer():
            return int(value)
    return value


def _direction(row: Row) -> list[float] | None:
    import numpy as np

    from workbench.memory.catalog import unit, unpacked

    [direction] = unit(unpacked(row["vector"], row["dimensions"])[None])
    usable = len(direction) <= MOST_DIMENSIONS and np.isfinite(direction).all()
    return direction.tolist() if usable else None


DERIVED: dict[str, Callable[[Row], object]] = {
    **{f"folded_{name}": _folded(name) for name in ("name", "skill_trigger", "content")},
    "metadata_pairs": _metadata_pairs,
    "direction": _direction,
}
