"""What happens to a workbench that is dropped without being closed."""

import logging
from contextlib import ExitStack
from typing import Any
from weakref import finalize

from workbench.journal.journal import Journal
from workbench.journal.lifetime import when_dropped

logger = logging.getLogger(__name__)


class Holdings(ExitStack):
    """Its threads, and its hold on what the process or other workbenches share."""

    def __init__(self, journal: Journal) -> None:
        super().__init__()
        self.journal = journal


def release(workbench: object, holdings: Holdings) -> "finalize[Any, Any]":
    """Its journal stays open, so nothing is lost if, say, its memory is still in use."""

    def let_go() -> None:
        journal = holdings.journal
        try:
            if ambient := journal.current if journal.current.begun else None:
                ambient.capture_start()
            holdings.close()
            journal.rest(ambient)
        except Exception:
            logger.warning("A dropped workbench could not be released", exc_info=True)

    return when_dropped(workbench, let_go)
