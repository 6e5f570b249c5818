"""The part of a run that may leave its store. Every export is written from one."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property

import msgspec
from msgspec.structs import replace

from workbench.interop.references import map_references, may_refer
from workbench.journal.annotations import redactor_of
from workbench.journal.errors import RunNotFoundError, StoreError
from workbench.journal.payload import content_hash
from workbench.journal.reader import Reader
from workbench.journal.records import (
    ArtifactDeleted,
    ArtifactRead,
    ArtifactWritten,
    Content,
    MemoryForgotten,
    MemoryItem,
    MemoryRecalled,
    MemoryStored,
    Record,
    SpanUpdated,
    StartingState,
    StateChange,
)
from workbench.values.markers import Marker
from workbench.values.redaction import REDACTED

Progress = Callable[[int, int], None]
"""Told how many records are done, and of how many."""

_Subject = tuple[str, str]
_PROGRESS_RECORDS = 1000
_PAGE = msgspec.json.Decoder(list[MemoryItem])


class Excerpt:
    """A run up to its newest record, with memories and artifacts in their redacted form.

    It holds only the memories and artifacts that the run touched, unless `everything`.
    """

    def __init__(
        self,
        reader: Reader,
        run_id: str,
        *,
        everything: bool = False,
        progress: Progress | None = None,
    ) -> None:
        info = reader.info(run_id)
        if info is None:
            raise RunNotFoundError(f"The run {run_id} is not in the store.")
        self.reader = reader
        self.info = info
        self.everything = everything
        self.hashes: dict[str, None] = {}
        """The content that the records given out so far name."""
        self._progress = progress
        self._pages: dict[str, bytes] = {}
        self._redacted_sizes: dict[str, int] = {}
        self._redactor = redactor_of(reader)
        self._secret_names: dict[str, list[str]] = defaultdict(list)

    def records(self) -> Iterator[Record]:
        """Each under its own number. One that is left out is an update of no span."""
        last_seq = self.info.last_seq
        for record in self._stored():
            shared = self._renamed(self._shared(record))
            if may_refer(msgspec.json.encode(shared)):
                shared = map_references(shared, self._shown, self._noted)
            yield shared
            if self._progress and (record.seq % _PROGRESS_RECORDS == 0 or record.seq == last_seq):
                self._progress(record.seq, last_seq)

    def blob(self, digest: str) -> bytes | None:
        """None if it was purged from the store."""
        return self._pages.get(digest) or self.reader.blob(digest)

    def _stored(self) -> Iterator[Record]:
        info = self.info
        # A process may have died, or still be busy, before its starting state was stored.
        yield next(self.reader.read(info.id, until=0), StartingState(time=info.started_at))
        count = 0
        for record in self.reader.read(info.id, after=0, until=info.last_seq):
            if record.seq != count + 1:
                break
            count += 1
            yield record
        if count < info.last_seq:
            raise StoreError(f"The store lacks record {count + 1:,} of the run {info.name!r}.")

    @cached_property
    def _touched(self) -> set[_Subject]:
        return {
            subject
            for record in self._stored()
            if not (isinstance(record, StateChange) and record.external)
            for subject in _subjects(record)
        }

    def _holds(self, subject: _Subject) -> bool:
        if self.everything or subject in self._touched:
            return True
        # A read is recorded under the redacted name.
        return (
            subject[0] == "artifact"
            and ("artifact", self._redactor.text(subject[1])) in self._touched
        )

    def _shared(self, record: Record) -> Record:
        if isinstance(record, StartingState):
            return replace(
                record,
                memory=[page for page in map(self._page, record.memory) if page],
                artifacts=[r for r in record.artifacts if self._holds(("artifact", r.name))],
            )
        external = isinstance(record, StateChange) and record.external
        if external and not all(map(self._holds, _subjects(record))):
            return SpanUpdated(seq=record.seq, time=record.time)
        if isinstance(record, MemoryStored) and record.redacted:
            return replace(record, entry=record.redacted, redacted=None)
        if isinstance(record, MemoryRecalled) and record.near_misses:
            # They quote entries that the run never got.
            held = [miss for miss in record.near_misses if self._holds(("memory", miss.id))]
            return replace(record, near_misses=held)
        return record

    def _renamed(self, record: Record) -> Record:
        match record:
            case StartingState():
                artifacts = [replace(each, name=self._name(each.name)) for each in record.artifacts]
                return replace(record, artifacts=artifacts)
            case ArtifactWritten(revision=revision):
                return replace(record, revision=replace(revision, name=self._name(revision.name)))
            case ArtifactDeleted():
                return replace(record, name=self._name(record.name))
        return record

    def _name(self, name: str) -> str:
        """Two artifacts whose names differ only in a secret stay two."""
        if (shown := self._redactor.text(name)) == name:
            return name
        alike = self._secret_names[shown]
        if name not in alike:
            alike.append(name)
        place = alike.index(name)
        return shown.replace(REDACTED, f"{REDACTED}-{place + 1}", 1) if place else shown

    def _page(self, page: Content) -> Content | None:
        stored = None if self.everything else self.reader.blob(page.shown)
        if stored is None:
            return page
        items = [item for item in _PAGE.decode(stored) if self._holds(("memory", item.id))]
        if not items:
            return None
        data = msgspec.json.encode(items)
        digest = content_hash(data)
        self._pages[digest] = data
        return Content(digest, len(data))

    def _shown(self, content: Content) -> Content:
        """Without the original's hash and size, against which a secret could be guessed."""
        self.hashes[content.shown] = None
        if content.redacted is None:
            return content
        if content.redacted not in self._redacted_sizes:
            self._redacted_sizes[content.redacted] = len(self.blob(content.redacted) or b"")
        return Content(content.redacted, self._redacted_sizes[content.redacted])

    def _noted(self, marker: Marker) -> Marker:
        self.hashes[marker["hash"]] = None
        return marker


def _subjects(record: Record) -> list[_Subject]:
    match record:
        case MemoryStored():
            return [("memory", record.entry.id)]
        case MemoryForgotten():
            return [("memory", record.entry_id)]
        case MemoryRecalled():
            return [("memory", hit.id) for hit in record.hits]
        case ArtifactWritten():
            return [("artifact", record.revision.name)]
        case ArtifactDeleted() | ArtifactRead():
            return [("artifact", record.name)]
    return []
