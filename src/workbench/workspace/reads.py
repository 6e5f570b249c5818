"""Notes which artifacts a run has read, so that its export holds them."""

import time
from collections.abc import Hashable
from weakref import WeakKeyDictionary

from workbench.journal.context import current_span_id
from workbench.journal.records import ArtifactRead
from workbench.journal.runlog import RunLog
from workbench.journal.subscribers import Subscribers
from workbench.workspace.history import Version


class Reads:
    """One record for each run and version, and none for a version that the run has written."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[RunLog, set[Hashable]] = WeakKeyDictionary()

    def touch(self, log: RunLog, version: Version, *, history: bool = False) -> bool:
        """Returns whether it is the run's first such use of the version."""
        # With the id, since a log becomes another run in a forked child.
        key = log.id, version.name, version.number, version.hash, history
        known = self._known.setdefault(log, set())
        first = key not in known
        known.add(key)
        return first

    def note(self, subscribers: Subscribers, version: Version, *, history: bool = False) -> None:
        history = history and version.number > 1
        for log in subscribers.logs_here():
            if not log.finished and self.touch(log, version, history=history):
                read = version.name, version.number, history
                log.mention(ArtifactRead(*read, time=time.time_ns(), span=current_span_id()))
