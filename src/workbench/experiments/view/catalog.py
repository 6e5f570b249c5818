"""A store's experiments, kept between a view's requests, so that each reads only what is new."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from workbench.experiments import trials
from workbench.experiments.labels import KnownLabels
from workbench.experiments.results import Results
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo
from workbench.util.newest import keep_newest
from workbench.views.clipping import shorten
from workbench.views.protocol.experiments import ExperimentName

MOST_COLUMNS = 4
_MOST_HELD = 2 * MOST_COLUMNS


class Held:
    def __init__(self, reader: Reader, rewrites: dict[str, int]) -> None:
        self.results, self.rewrites = Results(reader, []), rewrites
        self.labels: KnownLabels = {}


class Catalog:
    def __init__(self, reader: Reader) -> None:
        # Or its entry in `_catalogs` would keep the reader.
        self.reader: Reader = weakref.proxy(reader)
        self.lock = threading.Lock()
        self.runs: dict[str, list[RunInfo]] = {}
        """Of each experiment by its id, the newest experiment first."""
        self._held: dict[str, Held] = {}

    def refresh(self) -> None:
        found = trials.experiments_in(self.reader)
        self.runs = {runs[0].origin.removeprefix(trials.ORIGIN): runs for runs in found}

    def name(self, id: str) -> ExperimentName:
        runs = self.runs[id]
        return ExperimentName(id, shorten(runs[-1].name, 200), runs[0].started_at / 1e6)

    def read(self, id: str, *, keep: bool = True) -> Held:
        runs, held = self.runs[id], self._held.get(id)
        rewrites = {run.id: self.reader.store.rewrites(run.id) for run in runs}
        if held is None or not held.rewrites.items() <= rewrites.items():  # Purged, or pruned.
            held = Held(self.reader, rewrites)
        held.rewrites = rewrites
        held.results.catch_up(runs)
        if keep:
            keep_newest(self._held, id, held, _MOST_HELD)
        return held


_catalogs = weakref.WeakKeyDictionary[Reader, Catalog]()


@contextmanager
def catalog_of(reader: Reader) -> Iterator[Catalog]:
    """The views of one kernel share it, each from its own thread."""
    catalog = _catalogs.setdefault(reader, Catalog(reader))
    with catalog.lock:
        catalog.refresh()
        yield catalog
