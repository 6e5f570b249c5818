"""The interface that every store has. Each method is safe from any thread."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from workbench.journal.batch import Batch
from workbench.journal.listings import with_members
from workbench.journal.pieces import FetchBlob
from workbench.journal.stores.annotation_table import AnnotationTable

RunStatus = Literal["running", "finished", "interrupted"]


class RunInfo(Struct, frozen=True):
    id: str
    name: str
    origin: str
    started_at: int
    updated_at: int
    """When it finished, or else `alive_at`."""
    status: RunStatus
    last_seq: int
    alive_at: int = 0
    """The time of its newest record or heartbeat. Its open spans lasted at least until then."""


Cursor = tuple[int, ...]
"""A place in a store's history. Only the store that gave it can read it."""


class Changes(Struct, frozen=True):
    cursor: Cursor
    runs: list[str]
    """The ids of the runs that got records, or were finished, renamed or deleted."""


class CachedSummary(Struct, frozen=True):
    """What a lister worked out about a run. It holds while `last_seq` and `status` do."""

    run_id: str
    last_seq: int
    status: RunStatus
    data: bytes


class Footprint(Struct, frozen=True):
    """Where a store's bytes are."""

    total: int
    """What it would take after `shrink`."""
    fixed: int
    """The part of `total` that an empty store takes too."""
    records: dict[str, int]
    """By run."""
    blobs: dict[str, int]
    """By hash."""
    uses: dict[str, list[str]]
    """The hashes of each run that has any."""
    members: dict[str, list[str]]
    """By listing, the hashes that it keeps alive in turn."""

    def needed_by(self, run_id: str) -> list[str]:
        """All the hashes of a run, each listing after its members."""
        return with_members(self.uses.get(run_id, ()), self.members)


class Rewriter(Protocol):
    """Each method returns what it was given, if that is to stay."""

    def blobs(
        self, digests: Collection[str], fetch: FetchBlob
    ) -> Iterator[tuple[str, dict[str, bytes]]]:
        """Each that has to go, with those that its runs use in its place. Before `records`.

        A listing comes after its members.
        """

    def records(self, data: bytes) -> bytes: ...

    def text(self, text: str) -> str:
        """For a run's name."""


class Store(Protocol):
    @property
    def location(self) -> Path | str | None:
        """What opens it again: a folder, or a URL with its password. None in RAM."""

    @property
    def shown(self) -> str:
        """Where it is, without any password."""

    @property
    def local_folder(self) -> Path | None:
        """For what stays on this machine. It may not exist yet."""

    @property
    def annotations(self) -> AnnotationTable: ...

    @property
    def spool_folder(self) -> Path | None:
        """Where batches wait while the store can't take them. None if it always can, at once."""

    def claim(self, run_id: str) -> None:
        """Mark a run as being written, until `release`, `close` or the death of this process."""

    def release(self, run_id: str) -> None: ...

    def is_claimed(self, run_id: str) -> bool: ...

    def claim_spool(self, run_id: str) -> None:
        """Keep others from adopting a run's spool, until `release`. This needs no server."""

    def is_spool_claimed(self, run_id: str) -> bool: ...

    def disown(self) -> None:
        """In a forked child: forget the claims, which are the parent's."""

    def append(self, batches: Sequence[Batch]) -> None:
        """Store all of them or none. A batch that is there, or of a deleted run, is ignored.

        A run keeps alive the blobs that its own batches brought or that it holds, and no others.
        A listing among them keeps alive those that it names, as far as the store has them.
        """

    def hold(self, run_id: str, digests: Collection[str]) -> set[str]:
        """Keep blobs alive for a run that is being written. Returns those that the store has."""

    def runs(self) -> list[RunInfo]:
        """Newest first."""

    def info(self, run_id: str) -> RunInfo | None: ...

    def segments(self, run_id: str, after: int, until: int | None) -> Iterator[bytes]:
        """In order, the data of each batch with a record in the range. It may hold others too."""

    def blob(self, digest: str) -> bytes | None: ...

    def changes(self, since: Cursor | None = None) -> Changes:
        """Cheap enough to poll. Without `since`, only the present cursor.

        A writer that dies changes nothing here: ask `is_claimed` about the runs that were running.
        """

    def watch(self, wake: Callable[[], None]) -> bool:
        """Until `close`, call `wake` whenever `changes` may have news. False if it can't tell.

        `wake` is called from any thread, and must not block.
        """

    def rename(self, run_id: str, name: str) -> None:
        """Raises `RunNotFoundError` or `RunNameError`."""

    def delete(self, run_id: str) -> None:
        """With the blobs that only it uses. Raises `RunNotFoundError` or `RunInUseError`."""

    def rewrite(self, rewriter: Rewriter) -> list[str]:
        """Change all runs or none, and keep no copy of the old. Returns the ids of the changed."""

    def rewrites(self, run_id: str) -> int:
        """How often `rewrite` has changed a run. When this rises, what was read before is stale."""

    def summaries(self) -> list[CachedSummary]: ...

    def keep_summaries(self, summaries: Sequence[CachedSummary]) -> None:
        """One for each run that exists. A store that is read-only or busy keeps none, silently."""

    def footprint(self) -> Footprint: ...

    def shrink(self) -> Iterator[float]:
        """Give back the space of deleted runs, as it is iterated. Yields the share that is done."""

    def close(self) -> None:
        """Release all that is held. The store can still be read."""


class LastingStore(Store, Protocol):
    """One that is not in RAM."""

    @property
    def location(self) -> Path | str: ...

    def disk_bytes(self) -> int:
        """Of the journal. Memories and artifacts have their own."""
