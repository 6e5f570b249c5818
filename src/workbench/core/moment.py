"""A run as it was after one of its records."""

from __future__ import annotations

import warnings
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from workbench.analysis.moments import PastState
from workbench.analysis.summary import Summary, summary_of
from workbench.memory.models import MemoryEntry
from workbench.values.times import from_ns

if TYPE_CHECKING:
    import pandas as pd

    from workbench.core.run import Run
    from workbench.journal.records import MemoryItem


class Moment:
    """What `Run.at` gives. It stays the same while the run goes on.

    It has the `run`, and the `seq` and `time` of its last record. It reads the records up to that
    one once, on first use.
    """

    def __init__(self, run: Run, seq: int) -> None:
        self.run = run
        self.seq = seq

    @cached_property
    def _state(self) -> PastState:
        return PastState.read(self.run.reader, self.run.id, self.seq)

    @property
    def time(self) -> datetime:
        return from_ns(self._state.time) if self.seq else self.run.started_at

    def spans(self) -> pd.DataFrame:
        """As `Run.spans`. Those that were open are `running`, and have lasted until then."""
        from workbench.analysis.frames import spans_frame_of

        return spans_frame_of(self._state, self.run.reader.resolve, live=True)

    def events(self) -> pd.DataFrame:
        """As `Run.events`, until then."""
        from workbench.analysis.frames import events_frame_of

        return events_frame_of(self._state.events.records, self.run.reader.resolve)

    def summary(self) -> Summary:
        """As `Run.summary`, until then."""
        return summary_of(self._state, live=True)

    def memories(self) -> list[MemoryEntry]:
        """The entries, oldest first: not redacted, and without their embeddings.

        Each has the reliability and the access count that it had then.
        """
        memory = self._state.memory
        entries = list(map(_entry, memory.entries(self.run.reader.blob, exact=True).values()))
        if memory.missing_pages:
            warnings.warn("Memories that the run began with have been purged.", stacklevel=2)
        return sorted(entries, key=lambda entry: entry.created_at)

    def artifacts(self) -> dict[str, str | bytes]:
        """The content of each artifact by name, in creation order, not redacted.

        A content is `str` or `bytes`.
        """
        contents: dict[str, str | bytes] = {}
        for name, versions in self._state.artifacts.versions.items():
            latest = versions[-1].revision
            data = self.run.reader.blob(latest.content.hash)
            if data is None:
                warnings.warn(f"The content of {name!r} has been purged.", stacklevel=2)
            else:
                contents[name] = data if latest.binary else data.decode()
        return contents

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Moment) and (other.run, other.seq) == (self.run, self.seq)

    def __hash__(self) -> int:
        return hash((self.run, self.seq))

    def __repr__(self) -> str:
        state = self._state
        memories = len(state.memory.entries(self.run.reader.blob, exact=True))
        return (
            f"<Moment {self.seq} of {self.run.name!r}: spans={len(state.spans)} "
            f"running={state.totals.open} events={len(state.events)} memories={memories} "
            f"artifacts={len(state.artifacts)}>"
        )


def _entry(item: MemoryItem) -> MemoryEntry:
    fields = msgspec.to_builtins(item)
    for name in ("created_at", "last_accessed"):
        fields[name] = datetime.fromisoformat(fields[name]).astimezone(UTC)
    # Not validated again: a skill that was cut or redacted for export may no longer be a `Skill`.
    return MemoryEntry.model_construct(**fields)
