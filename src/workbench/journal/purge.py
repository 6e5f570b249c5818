"""Removes memories from all the runs of a store, with each echo of their text."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.erasure import Erasure
from workbench.journal.index_file import drop_index
from workbench.journal.journal import Journal
from workbench.journal.purge_plan import Occurrence, PurgePlan, occurrences
from workbench.journal.reader import Reader
from workbench.journal.spool import adopt_orphans, rewrite_spool
from workbench.journal.stores.base import Store
from workbench.util.registry import Registry
from workbench.values.redaction import REDACTED

erasers = Registry[str, Callable[[Path, Erasure], None]]("purging")
"""By the folder of a store that each looks after. What it leaves there is reported."""


class Artifacts(NamedTuple):
    """A workspace, as far as a purge has to know it."""

    location: str | None
    erase: Callable[[Erasure], tuple[list[str], list[str]]]
    """Returns the names that changed, and those that still hold something."""


workspaces: WeakKeyDictionary[Journal, Artifacts] = WeakKeyDictionary()


@dataclass
class Purge:
    """`learn` from all the stores first, and then `erase` in each."""

    entry_ids: Collection[str] | None
    """None for every entry that `scope` ever held."""
    scope: str | None = None
    """Entries of other scopes are left alone."""
    live: list[Occurrence] = field(default_factory=list)
    """What was taken out of the memory itself."""
    plan: PurgePlan = field(default_factory=PurgePlan)

    def learn(self, stores: Collection[Store], redactions: list[Callable[[str], str]]) -> None:
        for store in stores:
            adopt_orphans(store)
        recorded = [each for store in stores for each in occurrences(store) if self._names(each)]
        plan = self.plan
        plan.take([*recorded, *self.live])
        for store in stores:
            plan.survey(store)
        for redact in redactions:
            plan.texts |= set(map(redact, plan.texts))
            plan.values |= set(map(redact, plan.values)) - {REDACTED}

    def erase(self, store: Store) -> list[str]:
        """Returns the ids of the runs that changed."""
        erasure, reader = Erasure(self.plan), Reader(store)
        for run in reader.runs() if self.plan.entries else ():
            erasure.streams.find(reader.read(run.id), reader.resolve, erasure.hider)
        # Batches move from the spool to the store, so none can slip past in this order.
        rewrite_spool(store, erasure)
        AnnotationStore(reader).rewrite(erasure.text)
        try:
            return store.rewrite(erasure)
        finally:
            drop_index(store)

    def erase_beside(self, store: Store) -> list[str]:
        """In the rest of the store's folder. Returns the files that still hold something."""
        folder, erasure = store.local_folder, Erasure(self.plan)
        if folder is None or not self.plan.entries:
            return []
        for name, erase in erasers.entries.items():
            erase(folder / name, erasure)
        # A store's folder may also be where the user keeps files of their own.
        files = [path for name in erasers.entries for path in (folder / name).rglob("*")]
        return [str(path) for path in sorted(files) if _holds(path, erasure)]

    def _names(self, entry: Occurrence) -> bool:
        in_scope = self.scope in (None, entry.scope)
        return in_scope and (self.entry_ids is None or entry.id in self.entry_ids)


def _holds(path: Path, erasure: Erasure) -> bool:
    try:
        return path.is_file() and not path.is_symlink() and erasure.is_in(path.read_bytes())
    except FileNotFoundError:
        return False
