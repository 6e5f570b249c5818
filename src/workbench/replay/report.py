"""What became of a run's effects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.journal.reader import Reader
from workbench.journal.records import (
    EffectEnded,
    EffectKind,
    EffectMode,
    EffectStarted,
)

if TYPE_CHECKING:
    import pandas as pd

_NAMED = 3
_DEPARTURES = ("approximate", "overridden", "live", "missed", "unused")
_COLUMNS = ("span_id", "name", "kind", "mode", "outcome", "altered", "cell", "parent", "source")


@dataclass(frozen=True)
class EffectCall:
    span_id: str
    """In the replay's run; for an unused effect, in the recorded one."""
    name: str
    kind: EffectKind
    mode: EffectMode
    source: str | None = None
    """The id of the recorded effect that it matched."""

    @classmethod
    def of(cls, start: EffectStarted) -> EffectCall:
        return cls(start.id, start.name, start.kind, start.mode, start.source)


@dataclass(frozen=True, repr=False)
class ReplayReport:
    """The calls that were made. Effects inside a served one are not listed."""

    served: list[EffectCall]
    overridden: list[EffectCall]
    live: list[EffectCall]
    missed: list[EffectCall]
    unused: list[EffectCall]
    """Recorded effects that nothing asked for. Those from a fork on are not expected."""
    approximate: list[EffectCall]
    """Those of `served` that got the result of the nearest call, or a redacted one."""

    @property
    def matched(self) -> bool:
        """Whether the code made just the recorded calls, and each got the result that it had."""
        return not any(getattr(self, word) for word in _DEPARTURES)

    def __str__(self) -> str:
        parts = [f"{len(self.served)} served"]
        for word in _DEPARTURES:
            if calls := getattr(self, word):
                names = list(dict.fromkeys(call.name for call in calls))
                listed = ", ".join(names[:_NAMED]) + (", …" if len(names) > _NAMED else "")
                parts.append(f"{len(calls)} {word} ({listed})")
        return ", ".join(parts)

    def __repr__(self) -> str:
        return f"<ReplayReport: {self}>"


def effects_frame(reader: Reader, run_id: str) -> pd.DataFrame:
    import pandas as pd

    rows: dict[str, dict[str, Any]] = {}
    for record in reader.read(run_id, 0):
        if isinstance(record, EffectStarted):
            row = {column: getattr(record, column, None) for column in _COLUMNS}
            arguments = reader.resolve(record.arguments)
            rows[record.id] = {**row, "span_id": record.id, "arguments": arguments}
        elif isinstance(record, EffectEnded) and record.id in rows:
            rows[record.id].update(outcome=record.outcome, altered=record.altered)
    frame = pd.DataFrame(list(rows.values()), columns=[*_COLUMNS, "arguments"])
    return frame.astype({"cell": "Int64"})
