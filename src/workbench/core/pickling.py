"""How a workbench gets to another process, as part of a function that refers to it."""

from __future__ import annotations

import os
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from workbench.journal.journal import Journal
from workbench.values.limits import Limits
from workbench.values.redaction import RedactOption

if TYPE_CHECKING:
    from workbench.core.workbench import Workbench
    from workbench.journal.handoff import Handoff

workbenches: WeakValueDictionary[str, Workbench] = WeakValueDictionary()
"""By their journal's token."""
# A worker gets the same one with job after job.
_recent: deque[Workbench] = deque(maxlen=4)


@dataclass
class Recipe:
    token: str
    pid: int
    store: Path | str | None
    redact: RedactOption
    limits: Limits
    left_behind: frozenset[str]
    """Of `memory` and `workspace`, those that are not in the store."""
    instrumented: bool = False

    def workbench(self, handoff: Handoff | None = None) -> Workbench:
        from workbench.core.workbench import Workbench

        if (wb := workbenches.get(self.token)) is None:
            wb = Workbench(store=self.store, redact=self.redact, limits=self.limits)
            wb._continue(self)  # noqa: SLF001
            _recent.append(wb)
        if handoff and os.getpid() != self.pid:
            handoff.adopt()
        return wb

    def journal(self) -> Journal:
        return self.workbench().journal
