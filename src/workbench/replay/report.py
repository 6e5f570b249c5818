"""What became of a run's effects."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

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
_ACTIONS = {
    "read": "read live",
    "write": "sent live",
    "connection": "connected",
    "subprocess": "started",
    "tool": "let run",
    "model": "let run",
}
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


ActionKind = Literal["read", "write", "connection", "subprocess", "tool", "model"]


@dataclass(frozen=True)
class OutsideAction:
    """Something that ran for real, outside any effect."""

    kind: ActionKind
    """A `read` or a `write` is an HTTP request. A `tool` or `model` has no recorded result."""
    name: str
    by: str | None = None
    """The library that did it for its own needs, which is then no departure from the run."""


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
    """Those of `served` that got the result of the nearest call, or not all that they had."""
    outside: list[OutsideAction]
    """Each once, however often it happened."""

    @property
    def matched(self) -> bool:
        """Whether the code made just the recorded calls, each got what it had, and nothing ran."""
        has_run = any(action.by is None for action in self.outside)
        return not (has_run or any(getattr(self, word) for word in _DEPARTURES))

    def __str__(self) -> str:
        parts = [f"{len(self.served)} served"]
        groups = {word: getattr(self, word) for word in _DEPARTURES}
        for action in self.outside:
            groups.setdefault(
                _ACTIONS[action.kind] + ((action.by and f" by {action.by}") or ""), []
            ).append(action)
        for word, calls in groups.items():
            if calls:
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
