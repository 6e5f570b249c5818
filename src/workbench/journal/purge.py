"""Removes memories from all the runs of a store, with each echo of their text."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

from workbench.journal.annotation_store import AnnotationStore
from workbench.journal.erasure import Erasure
from workbench.journal.journal import Journal
from workbench.journal.purge_plan import Plan, Sighting, sightings
from workbench.journal.reader import Reader
from workbench.journal.spool import adopt_orphans, rewrite_spool
from workbench.journal.stores.base import Store
from workbench.values.redaction import REDACTED


class Artifacts(NamedTuple):
    """A workspace, as far as a purge has to know it."""

    location: str | None
    erase: Callable[[Callable[[str], str], Callable[[str], bool]], tuple[list[str], list[str]]]
    """Takes what erases from a text, and what tells whether one still holds something purged.
    Returns the names that changed, and those that still do."""


workspaces: WeakKeyDictionary[Journal, Artifacts] = WeakKeyDictionary()


@dataclass
class Purge:
    """`learn` from all the stores first, and then `erase` in each."""

    entry_ids: Collection[str] | None
    """None for every entry that `scope` ever held."""
    scope: str | None = None
    """Entries of other scopes are left alone."""
    live: list[Sighting] = field(default_factory=list)
    """What was taken out of the memory itself."""
    plan: Plan = field(default_factory=Plan)

    def learn(self, stores: Collection[Store], redactions: list[Callable[[str], str]]) -> None:
        for store in stores:
            adopt_orphans(store)
        recorded = [each for store in stores for each in sightings(store) if self._names(each)]
        plan = self.plan
        plan.take([*recorded, *self.live])
        for store in stores:
            plan.survey(store)
        for redact in redactions:
            plan.texts |= set(map(redact, plan.texts))
            plan.values |= set(map(redact, plan.values)) - {REDACTED}

    def erase(self, store: Store) -> list[str]:
        """Returns the ids of the runs that changed."""
        erasure = Erasure(self.plan)
        # Batches move from the spool to the store, so none can slip past in this order.
        rewrite_spool(store, erasure)
        AnnotationStore(Reader(store)).rewrite(erasure.text)
        return store.rewrite(erasure)

    def _names(self, entry: Sighting) -> bool:
        in_scope = self.scope in (None, entry.scope)
        return in_scope and (self.entry_ids is None or entry.id in self.entry_ids)
