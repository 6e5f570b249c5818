"""One part of a recorded run."""

from dataclasses import dataclass, field

from workbench.replay.tape import RecordedCall


@dataclass(eq=False)
class ReplayStep:
    """One execution of a cell or, in a run without cells, one top-level span."""

    number: int
    """From 1."""
    first_seq: int
    last_seq: int
    takes: list[RecordedCall] = field(default_factory=list)
    cell: int | None = None
    code: str = ""
    cell_ids: set[str] = field(default_factory=set)
    """Of the cell, and of those that have stood for it in the replay."""
    outlived: bool = False
    """Whether a task or thread of the cell made calls after the cell's end."""
    name: str = ""
    """Of the span."""
    spans: set[str | None] = field(default_factory=set)
    """The span and its descendants."""
