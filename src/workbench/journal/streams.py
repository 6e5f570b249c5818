"""Finds, in a stored run, what no one record or item holds whole because it was streamed."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from workbench.journal.records import EffectEnded, EventEmitted, Record, SpanEnded, SpanUpdated
from workbench.values.chunks import Hider, Slot, text_slots
from workbench.values.markers import marker_kind


@dataclass
class StreamEdits:
    records: dict[tuple[int, int], Record] = field(default_factory=dict)
    """By `seq` and `time`, which also tells the records of different runs apart."""
    values: dict[str, Any] = field(default_factory=dict)
    """Large values, by the hash that they had."""

    def applied(self, record: Record) -> Record:
        return self.records.get((record.seq, record.time), record)

    def find(self, run: Iterable[Record], resolve: Callable[[Any], Any], hider: Hider) -> None:
        """The records must be the caller's own, since their values are changed in place."""
        slots: list[tuple[Hashable, Slot]] = []
        owners: dict[int, Record] = {}
        streamed_spans = set()
        for record in run:
            own: list[tuple[Hashable, Slot]] = []
            if isinstance(record, EffectEnded) and record.items:
                streamed_spans.add(record.span)
                if self._in_items(record.items, resolve, hider):
                    self._keep(replace(record, altered=record.altered or "redacted"))
            elif isinstance(record, EventEmitted):
                own += text_slots(record.data, (record.span, record.event_type))
            elif isinstance(record, SpanUpdated | SpanEnded):
                for event in record.events:
                    own += text_slots(event.attributes, (record.span, event.name))
                if isinstance(record, SpanUpdated) and record.text:
                    own.append((record.span, ([record.text], 0)))
                is_stream = record.span in streamed_spans or "items" in record.attributes
                if is_stream and self._in_items(record.attributes.get("output"), resolve, hider):
                    self._keep(record)
            owners.update((id(holder), record) for _, (holder, _) in own)
            slots += own
        for holder, _ in hider.in_slots(slots):
            record = self.applied(owners[id(holder)])
            self._keep(replace(record, text=holder[0]) if isinstance(holder, list) else record)

    def _in_items(self, stored: Any, resolve: Callable[[Any], Any], hider: Hider) -> bool:
        items = resolve(stored)
        changed = isinstance(items, list) and hider.in_items(items)
        if changed and marker_kind(stored) == "blob":
            self.values[stored["hash"]] = items
        return changed

    def _keep(self, record: Record) -> None:
        self.records[record.seq, record.time] = record
