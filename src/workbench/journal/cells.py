"""The notebook cell that the calling code belongs to."""

import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ClassVar
from weakref import WeakSet, WeakValueDictionary

from workbench.journal.failures import describe_failure
from workbench.journal.records import CellEnded


@dataclass(eq=False)
class Cell:
    """One execution of a notebook cell."""

    standing: ClassVar[tuple[Any, ...]] = ()
    """The scopes that hold for each cell which begins now."""

    execution_count: int
    source: str
    notebook: str | None = None
    cell_id: str | None = None
    started_at: int = field(default_factory=time.time_ns)
    logs: WeakSet[Any] = field(default_factory=WeakSet, repr=False)
    """The runs that hold a record of its start."""
    scopes: tuple[Any, ...] = field(default_factory=lambda: Cell.standing, repr=False)
    """The recordings and replays that stood open across cells when it began."""
    has_ended: bool = False

    def end(self, error: BaseException | None = None) -> None:
        """Record its end in each open run that saw it start."""
        self.has_ended = True
        for log in self.logs.copy():
            if not log.finished:
                failure = describe_failure(error, log.limits) if error else None
                log.enqueue(
                    CellEnded(time=time.time_ns(), cell=self.execution_count, error=failure)
                )


current_cell: ContextVar[Cell | None] = ContextVar("workbench_cell", default=None)
live_cells: WeakValueDictionary[int, Cell] = WeakValueDictionary()
"""Those that have given jobs to other processes, by their start."""
