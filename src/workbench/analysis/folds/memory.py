"""The agent's memory: what the run began with, and each change and recall since."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
from msgspec.structs import replace

from workbench.journal.pieces import FetchBlob
from workbench.journal.records import (
    Content,
    MemoryForgotten,
    MemoryItem,
    MemoryRecalled,
    MemoryStored,
)

MemoryRecord = MemoryStored | MemoryForgotten | MemoryRecalled

_PAGE = msgspec.json.Decoder(list[MemoryItem])


@dataclass(slots=True)
class _Entries:
    """The entries in one form, exact or redacted, after the first `applied` records."""

    by_id: dict[str, MemoryItem] = field(default_factory=dict)
    applied: int = 0


class MemoryFold:
    """The starting pages can be large, so they are read only when the entries are asked for."""

    def __init__(self) -> None:
        self.changes: list[MemoryStored | MemoryForgotten] = []
        self.recalls: list[MemoryRecalled] = []
        self.last_stored: dict[str, MemoryStored] = {}
        """By entry id. An entry that the run began with and never changed is not here."""
        self.missing_pages: set[str] = set()
        """The starting pages that `entries` found to be gone from the store."""
        self.changed_seq = -1
        self.pages: list[Content] = []
        """What the run began with."""
        self._records: list[MemoryRecord] = []
        self._forms: dict[bool, _Entries] = {}

    def begin(self, pages: list[Content]) -> None:
        self.pages = pages
        self._forms.clear()
        self.changed_seq = max(self.changed_seq, 0)

    def apply(self, record: MemoryRecord) -> None:
        self._records.append(record)
        self.changed_seq = record.seq
        if isinstance(record, MemoryRecalled):
            self.recalls.append(record)
            return
        self.changes.append(record)
        if isinstance(record, MemoryStored):
            self.last_stored[record.entry.id] = record
        else:
            self.last_stored.pop(record.entry_id, None)

    def entries(self, blob: FetchBlob, *, exact: bool = False) -> Mapping[str, MemoryItem]:
        """By id, oldest first; without secrets unless `exact`. Costs only what is new."""
        if exact not in self._forms:
            self._forms[exact] = self._read_pages(blob, exact)
        form = self._forms[exact]
        for record in self._records[form.applied :]:
            _change(form.by_id, record, exact)
        form.applied = len(self._records)
        return form.by_id

    def _read_pages(self, blob: FetchBlob, exact: bool) -> _Entries:
        form = _Entries()
        for page in self.pages:
            data = blob(page.hash if exact else page.shown)
            if data is None:
                self.missing_pages.add(page.hash)
            else:
                form.by_id.update((item.id, item) for item in _PAGE.decode(data))
        return form


def _change(entries: dict[str, MemoryItem], record: MemoryRecord, exact: bool) -> None:
    match record:
        case MemoryStored(entry=entry, redacted=redacted):
            entries[entry.id] = entry if exact else redacted or entry
        case MemoryForgotten():
            entries.pop(record.entry_id, None)
        case MemoryRecalled():
            for hit in record.hits:
                item = entries.get(hit.id)
                # Concurrent recalls may be recorded in either order.
                if item is not None and hit.access_count >= item.access_count:
                    entries[hit.id] = replace(
                        item, access_count=hit.access_count, last_accessed=hit.last_accessed
                    )
