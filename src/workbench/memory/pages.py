"""A local memory as the pages of a run's starting state."""

import json
from collections.abc import Callable
from typing import NamedTuple, TypeVar

import msgspec

from workbench.db.sql import Row
from workbench.journal.payload import Payload
from workbench.journal.records import Content, MemoryItem
from workbench.journal.runlog import RunLog
from workbench.memory.backend import MemorySession
from workbench.memory.database import Job, JobRunner
from workbench.memory.rows import PLAIN_COLUMNS, from_microseconds
from workbench.memory.schema import PAGE_SIZE
from workbench.values.redaction import Redactor
from workbench.values.snapshot import snapshot_mapping

T = TypeVar("T")

_REDACTORS_CACHED = 4
_ALL_PAGES = "SELECT page, stamp, hash FROM pages"
_OF_SCOPE = f"WHERE page IN (SELECT seq / {PAGE_SIZE} FROM entries WHERE scope = :scope)"
_READ_PAGE = f"SELECT {PLAIN_COLUMNS} FROM entries WHERE seq >= :start AND seq < :stop"


def page_of(items: list[MemoryItem], redactor: Redactor) -> Payload | None:
    return Payload.of_json(items, redactor) if items else None


def _item(row: Row) -> MemoryItem:
    """Not by way of a `MemoryEntry`, since validating one takes longer than all the rest."""
    structured, metadata = row["structured_content"], row["metadata"]
    return MemoryItem(
        row["id"],
        row["content"],
        row["memory_type"],
        row["source_agent"],
        row["confidence"],
        row["reliability_score"],
        from_microseconds(row["created_at"]).isoformat(),
        from_microseconds(row["last_accessed"]).isoformat(),
        row["access_count"],
        None if structured is None else snapshot_mapping(json.loads(structured)),
        {} if metadata == "{}" else snapshot_mapping(json.loads(metadata)),
        row["scope"],
    )


class _Page(NamedTuple):
    stamp: int
    payload: Payload | None


class Pages:
    """Reads again only the pages whose stamp changed, whichever process changed it.

    The file notes the hash of each page as it was last given to a run. So a new process takes
    unchanged pages from the journal, which is far quicker than making them again.
    """

    def __init__(self, database: JobRunner, scope: str | None = None) -> None:
        self._database = database
        self._scope = scope
        self._cache: dict[Redactor, dict[int, _Page]] = {}

    def keep(
        self, log: RunLog, stored: Callable[[str], bytes | None] | None = None
    ) -> list[Content]:
        """Synchronous, and safe in any thread, whatever its event loop is in the middle of."""
        if not self._database.exists:
            return []
        cached = self._cache.get(log.redactor, {})
        if not cached and stored:
            cached = self._from_journal(stored, log.redactor)
        stamps, stale = self._read(lambda db: _read_changed(db, cached, self._scope))
        pages = {}
        hashes: list[Row] = []
        for number, stamp in stamps.items():
            if number in stale:
                payload = page_of(list(map(_item, stale.pop(number))), log.redactor)
                pages[number] = _Page(stamp, payload)
                if payload:
                    hashes.append({"hash": payload.content.hash, "page": number, "stamp": stamp})
            else:
                pages[number] = cached[number]
        if hashes and stored:  # Only a shortcut, so nothing waits for it or minds if it fails.
            self._database.submit(lambda db: _note_hashes(db, hashes), durable=False)
        # Replaced, never changed, so that threads need no lock.
        recent = list(self._cache.copy().items())[-_REDACTORS_CACHED:]
        self._cache = dict([*recent, (log.redactor, pages)])
        return [log.keep(page.payload) for page in pages.values() if page.payload is not None]

    def _from_journal(
        self, stored: Callable[[str], bytes | None], redactor: Redactor
    ) -> dict[int, _Page]:
        pages = {}
        for page in self._read(lambda session: session.rows(_ALL_PAGES)):
            if (digest := page["hash"]) and (data := stored(digest)):
                payload = Payload(Content(digest, len(data)), {digest: data})
                if redactor.may_match(data):
                    items = msgspec.json.decode(data, type=list[MemoryItem])
                    payload = Payload.of_json(items, redactor)
                pages[page["page"]] = _Page(page["stamp"], payload)
        return pages

    def _read(self, job: Job[T]) -> T:
        return self._database.submit(job, durable=None).result()


def _note_hashes(session: MemorySession, hashes: list[Row]) -> None:
    with session.transaction():
        session.for_each(
            "UPDATE pages SET hash = :hash WHERE page = :page AND stamp = :stamp", hashes
        )


def _read_changed(
    session: MemorySession, cached: dict[int, _Page], scope: str | None
) -> tuple[dict[int, int], dict[int, list[Row]]]:
    pages, entries = ("", "") if scope is None else (_OF_SCOPE, "AND scope = :scope")
    with session.transaction(write=False):
        listing = session.rows(f"{_ALL_PAGES} {pages} ORDER BY page", {"scope": scope})
        stamps = {row["page"]: row["stamp"] for row in listing}
        stale: dict[int, list[Row]] = {}
        for number, stamp in stamps.items():
            if number not in cached or cached[number].stamp != stamp:
                page = {"start": number * PAGE_SIZE, "stop": (number + 1) * PAGE_SIZE}
                sql = f"{_READ_PAGE} {entries} ORDER BY seq"
                stale[number] = session.rows(sql, {**page, "scope": scope})
        return stamps, stale
