"""A store as an assistant may see it.

It is redacted as it is read, before anything is searched, cut or computed from it, since no rule
would know a piece of a secret.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from workbench.analysis.diff.comparing import compare
from workbench.analysis.diff.model import AlignedRuns
from workbench.analysis.index import Index, QueryLimits, Table
from workbench.analysis.state import RunState
from workbench.cli.text.open_run import OpenRun
from workbench.db.errors import RunNotFoundError
from workbench.interop.excerpt import Excerpt
from workbench.journal.reader import Reader
from workbench.journal.records import Record
from workbench.journal.stores.base import LastingStore, RunInfo
from workbench.journal.stores.open import default_store, open_store
from workbench.values.redaction import Redactor

_KEPT_RUNS = 2
_ROW = """
    SELECT *, (
        SELECT count(*) FROM spans WHERE run_id = runs.run_id AND (
            input_tokens NOT NULL AND cost_usd IS NULL
            OR kind = 'llm' AND status = 'ok' AND total_cost_usd IS NULL
        )
    ) AS unpriced_calls FROM runs WHERE run_id = ?
"""

_Version = tuple[RunInfo, int]
"""A run, and how often it was purged."""


class ExcerptReader(Reader):
    """Has one run, as an export would."""

    def __init__(self, excerpt: Excerpt) -> None:
        super().__init__(excerpt.reader.store)
        self._excerpt = excerpt

    def info(self, run_id: str) -> RunInfo | None:
        return self._excerpt.info if run_id == self._excerpt.info.id else None

    def read(self, run_id: str, after: int = -1, until: int | None = None) -> Iterator[Record]:
        records = self._excerpt.records() if self.info(run_id) else ()
        return (r for r in records if after < r.seq and (until is None or r.seq <= until))

    def blob(self, digest: str) -> bytes | None:
        return self._excerpt.content.blob(digest)


class RedactedStore:
    """Opened at first use: an assistant may well be started before anything is recorded."""

    def __init__(self, location: str | None, redactor: Redactor) -> None:
        self.redactor = redactor
        self._location = default_store() if location is None else location
        self._store: LastingStore | None = None
        self._opening, self._reading, self._comparing = (threading.Lock() for _ in range(3))
        self._index = Index(redactor)
        # For the next page.
        self._read = lru_cache(_KEPT_RUNS)(self._read_anew)
        self._compare = lru_cache(1)(self._compare_anew)

    def unredacted(self) -> Reader:
        """To choose runs by. A new one each time, so that it holds nothing that was purged."""
        with self._opening:
            self._store = self._store or open_store(self._location, create=False)
        return Reader(self._store)

    def find(self, name_or_id: str | None) -> RunInfo:
        """By default the newest."""
        if name_or_id:
            return self.unredacted().find(name_or_id)
        if runs := self.unredacted().runs():
            return runs[0]
        raise RunNotFoundError("There are no runs yet.")

    @contextmanager
    def run(self, info: RunInfo) -> Iterator[OpenRun]:
        """One thread at a time, as a fold is not safe even to read from two."""
        with self._reading:
            yield self._read(self._version(info))

    @contextmanager
    def comparison(self, a: RunInfo, b: RunInfo) -> Iterator[AlignedRuns]:
        with self._comparing:
            yield self._compare(self._version(a), self._version(b))

    def _version(self, info: RunInfo) -> _Version:
        return info, self.unredacted().store.rewrites(info.id)

    def _reader_of(self, run_id: str) -> Reader:
        return ExcerptReader(Excerpt(self.unredacted(), run_id, redactor=self.redactor))

    def _read_anew(self, version: _Version) -> OpenRun:
        reader = self._reader_of(run_id := version[0].id)
        return OpenRun(reader, reader.find(run_id), RunState.read(reader, run_id), self.redactor)

    def _compare_anew(self, a: _Version, b: _Version) -> AlignedRuns:
        return compare(self._reader_of(a[0].id), a[0].id, self._reader_of(b[0].id), b[0].id)

    def query(self, query: str, limits: QueryLimits) -> Table:
        return self._index.query(self.unredacted(), query, limits=limits)

    def row_of(self, run: RunInfo) -> dict[str, Any] | None:
        """In the table `runs`. It reads no other run."""
        columns, rows = self._index.query(self.unredacted(), _ROW, [run.id], runs=[run])
        return dict(zip(columns, rows[0], strict=True)) if rows else None

    def close(self) -> None:
        if self._store:
            self._store.close()
