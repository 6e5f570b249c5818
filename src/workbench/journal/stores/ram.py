"""A store that lives and dies with its process."""

import threading
from bisect import bisect_right, insort
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, takewhile
from operator import attrgetter

from msgspec.structs import replace

from workbench.journal.batch import Batch, RunHeader
from workbench.journal.listings import uses_of, with_members
from workbench.journal.stores.annotation_table import AnnotationTable
from workbench.journal.stores.base import (
    CachedSummary,
    Changes,
    Cursor,
    Footprint,
    Rewriter,
    RunInfo,
    RunStatus,
)
from workbench.journal.stores.editing import check_deletable, checked_name, no_such_run

_last_seq = attrgetter("last_seq")


@dataclass
class _RamRun:
    header: RunHeader
    batches: list[Batch] = field(default_factory=list)
    finished_at: int | None = None
    blobs: set[str] = field(default_factory=set)
    summary: CachedSummary | None = None
    rewrites: int = 0


class RamStore:
    location = local_folder = spool_folder = None
    shown = "RAM"

    def __init__(self) -> None:
        self.annotations = AnnotationTable(None)
        self._lock = threading.Lock()
        self._runs: dict[str, _RamRun] = {}
        self._blobs: dict[str, bytes] = {}
        self._held: dict[str, set[str]] = {}
        """Blobs, by the run that gets them with its next batch."""
        self._members: dict[str, set[str]] = {}
        """Blobs, by the listing that keeps them alive."""
        self._claimed: set[str] = set()
        self._deleted: set[str] = set()
        self._position = 0
        self._changed_at: dict[str, int] = {}
        """In the order of each run's last change."""

    def claim(self, run_id: str) -> None:
        self._claimed.add(run_id)

    def release(self, run_id: str) -> None:
        self._claimed.discard(run_id)

    def is_claimed(self, run_id: str) -> bool:
        return run_id in self._claimed

    claim_spool, is_spool_claimed = claim, is_claimed

    def disown(self) -> None:
        self._claimed.clear()

    def append(self, batches: Sequence[Batch]) -> None:
        with self._lock:
            for batch in batches:
                if batch.run.id in self._deleted:
                    continue
                run = self._runs.setdefault(batch.run.id, _RamRun(batch.run))
                own, members = uses_of(batch.blobs)
                run.blobs.update(own, self._held.pop(batch.run.id, ()))
                self._blobs.update(batch.blobs)
                for listing, named in members.items():
                    there = filter(self._blobs.__contains__, named)
                    self._members.setdefault(listing, set()).update(there)
                before = bisect_right(run.batches, batch.last_seq, key=_last_seq)
                known = before and run.batches[before - 1].last_seq == batch.last_seq
                if batch.data and not known:
                    insort(run.batches, replace(batch, blobs={}), key=_last_seq)
                    self._note_change(batch.run.id)
                if batch.is_heartbeat and known and batch.time > run.batches[before - 1].time:
                    run.batches[before - 1] = replace(run.batches[before - 1], time=batch.time)
                if batch.finishes:
                    run.finished_at = batch.time
                    self._note_change(batch.run.id)

    def hold(self, run_id: str, digests: Collection[str]) -> set[str]:
        with self._lock:
            there = {digest for digest in digests if digest in self._blobs}
            listed = (self._members.get(digest, ()) for digest in there)
            self._held.setdefault(run_id, set()).update(there.difference(*listed))
            return there

    def _note_change(self, run_id: str) -> None:
        self._position += 1
        self._changed_at.pop(run_id, None)
        self._changed_at[run_id] = self._position

    def runs(self) -> list[RunInfo]:
        with self._lock:
            infos = [self._info(run) for run in reversed(self._runs.values())]
        return sorted(infos, key=lambda info: -info.started_at)

    def info(self, run_id: str) -> RunInfo | None:
        with self._lock:
            return self._info(self._runs[run_id]) if run_id in self._runs else None

    def _info(self, run: _RamRun) -> RunInfo:
        header = run.header
        status: RunStatus = "running" if header.id in self._claimed else "interrupted"
        last = run.batches[-1] if run.batches else None
        return RunInfo(
            id=header.id,
            name=header.name,
            origin=header.origin,
            started_at=header.started_at,
            updated_at=run.finished_at or (last.time if last else header.started_at),
            status="finished" if run.finished_at else status,
            last_seq=last.last_seq if last else 0,
            alive_at=last.time if last else header.started_at,
        )

    def segments(self, run_id: str, after: int, until: int | None) -> Iterator[bytes]:
        with self._lock:
            batches = self._runs[run_id].batches if run_id in self._runs else []
            batches = batches[bisect_right(batches, after, key=_last_seq) :]
        return (batch.data for batch in batches if until is None or batch.first_seq <= until)

    def blob(self, digest: str) -> bytes | None:
        return self._blobs.get(digest)

    def changes(self, since: Cursor | None = None) -> Changes:
        with self._lock:
            after = since[0] if since else self._position
            changed = takewhile(
                lambda run: self._changed_at[run] > after, reversed(self._changed_at)
            )
            return Changes((self._position,), list(changed))

    def watch(self, wake: Callable[[], None]) -> bool:
        return False

    def rename(self, run_id: str, name: str) -> None:
        name = checked_name(name)
        with self._lock:
            if (run := self._runs.get(run_id)) is None:
                raise no_such_run(run_id)
            run.header = replace(run.header, name=name)
            self._note_change(run_id)

    def delete(self, run_id: str) -> None:
        with self._lock:
            run = self._runs.get(run_id)
            check_deletable(run_id, self._info(run) if run else None)
            unused = set(with_members(self._runs.pop(run_id).blobs, self._members))
            kept = set(chain(*self._held.values(), *(run.blobs for run in self._runs.values())))
            for digest in unused.difference(with_members(kept, self._members)):
                del self._blobs[digest]
                self._members.pop(digest, None)
            self._deleted.add(run_id)
            self._note_change(run_id)

    def rewrite(self, rewriter: Rewriter) -> list[str]:
        with self._lock:
            moved = list(rewriter.blobs(self._blobs, self._blobs.get))
            changed = {}
            for run_id, run in self._runs.items():
                header = replace(run.header, name=rewriter.text(run.header.name))
                data = [rewriter.records(batch.data) for batch in run.batches]
                if header != run.header or data != [batch.data for batch in run.batches]:
                    changed[run_id] = header, data
            users = [*self._held.values(), *(run.blobs for run in self._runs.values())]
            for old, replacements in moved:
                del self._blobs[old]
                self._blobs.update(replacements)
                if members := self._members.pop(old, None):
                    for new in replacements:
                        self._members.setdefault(new, set()).update(members)
                for used in (used for used in (*users, *self._members.values()) if old in used):
                    used.remove(old)
                    used.update(replacements)
            for run_id, (header, data) in changed.items():
                run = self._runs[run_id]
                run.batches = [
                    replace(batch, run=header, data=lines)
                    for batch, lines in zip(run.batches, data, strict=True)
                ]
                run.header, run.summary, run.rewrites = header, None, run.rewrites + 1
                self._note_change(run_id)
            return list(changed)

    def rewrites(self, run_id: str) -> int:
        run = self._runs.get(run_id)
        return run.rewrites if run else 0

    def summaries(self) -> list[CachedSummary]:
        with self._lock:
            return [run.summary for run in self._runs.values() if run.summary]

    def keep_summaries(self, summaries: Sequence[CachedSummary]) -> None:
        with self._lock:
            for summary in summaries:
                if run := self._runs.get(summary.run_id):
                    run.summary = summary

    def footprint(self) -> Footprint:
        with self._lock:
            runs = self._runs.items()
            records = {id: sum(len(batch.data) for batch in run.batches) for id, run in runs}
            uses = {id: list(run.blobs) for id, run in runs if run.blobs}
            blobs = {digest: len(data) for digest, data in self._blobs.items()}
            members = {listing: list(named) for listing, named in self._members.items()}
        total = sum(records.values()) + sum(blobs.values())
        return Footprint(total, 0, records, blobs, uses, members)

    def shrink(self) -> Iterator[float]:
        return iter(())

    def close(self) -> None:
        self._claimed.clear()
