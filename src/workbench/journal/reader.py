"""Reading runs from a store. Folds and views need nothing else, in any process."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from workbench.db.errors import RunNotFoundError
from workbench.journal.batch import decode_records
from workbench.journal.listings import Expander, MissingListingError
from workbench.journal.pieces import Joiner
from workbench.journal.records import Record, RunDerived, StartingState
from workbench.journal.stores.base import RunInfo, Store
from workbench.values.markers import marker_kind, purged_marker

_SHORTEST_ID_PREFIX = 4


class Reader:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.joiner = Joiner()
        self._expander = Expander()

    @property
    def problem(self) -> str | None:
        """Why records are not reaching the disk, if this process knows of a reason."""
        return None

    def secure(self, run_id: str) -> None:
        """Make the run so far outlive this process, or raise `StoreError`. A stored one does."""

    def runs(self) -> list[RunInfo]:
        """Newest first."""
        return self.store.runs()

    def unstored(self) -> list[RunInfo]:
        """The runs of which it may have more than the store does."""
        return []

    def info(self, run_id: str) -> RunInfo | None:
        return self.store.info(run_id)

    def origin_of(self, run_id: str) -> RunDerived | None:
        """Where a replay, a fork or a resend came from. None for any other run."""
        return next((r for r in self.read(run_id, 0, 2) if isinstance(r, RunDerived)), None)

    def find(self, name_or_id: str) -> RunInfo:
        """The run with that id, else the newest of that name, else the one whose id starts so."""
        if info := self.info(name_or_id):
            return info
        runs = self.runs()
        if named := [run for run in runs if run.name == name_or_id]:
            return named[0]
        by_prefix = [run for run in runs if run.id.startswith(name_or_id.lower())]
        if len(by_prefix) == 1 and len(name_or_id) >= _SHORTEST_ID_PREFIX:
            return by_prefix[0]
        names = list(dict.fromkeys(repr(run.name) for run in runs))[:5]
        known = f"The newest are {', '.join(names)}." if names else "There are no runs yet."
        raise RunNotFoundError(f"No run has the name or id {name_or_id!r}. {known}")

    def read(self, run_id: str, after: int = -1, until: int | None = None) -> Iterator[Record]:
        """The records with `after < seq <= until`, in order. Record 0 is the starting state."""
        records = self._as_stored(run_id, after, until)
        return chain(self._expanded(run_id, islice(records, 1)), records)

    def _as_stored(self, run_id: str, after: int, until: int | None) -> Iterator[Record]:
        return records_between(self.store.segments(run_id, after, until), after, until)

    def _expanded(self, run_id: str, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            try:
                yield (
                    self._expander.expand(record, self.blob)
                    if isinstance(record, StartingState)
                    else record
                )
            except MissingListingError:
                # A purge or a prune may have come between the record and its listings.
                if (again := list(self._as_stored(run_id, -1, 0))) == [record]:
                    raise
                yield from self._expanded(run_id, again)

    def blob(self, digest: str) -> bytes | None:
        return self.store.blob(digest)

    def large_json(self, digest: str, used: set[str] | None = None) -> bytes | None:
        """Of a blob marker's value. The hashes of the other blobs in it are added to `used`."""
        return self.joiner.join(digest, self.blob, used)

    def resolve(self, value: Any) -> Any:
        """The large value that a blob marker stands for. Any other value is returned as it is."""
        if marker_kind(value) != "blob":
            return value
        data = self.large_json(str(value.get("hash")))
        try:
            return purged_marker() if data is None else msgspec.json.decode(data)
        except msgspec.DecodeError:
            # Not a marker of ours, only a user's value that looks like one.
            return value


def records_between(segments: Iterable[bytes], after: int, until: int | None) -> Iterator[Record]:
    for data in segments:
        records = decode_records(data)
        if records:
            first = records[0].seq
            stop = None if until is None else max(until + 1 - first, 0)
            yield from records[max(after + 1 - first, 0) : stop]
