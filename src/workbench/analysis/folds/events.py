"""The events of the bus."""

from bisect import bisect_right
from collections import Counter

from workbench.journal.records import EventEmitted


class EventFold:
    def __init__(self, *, keeps_records: bool = True) -> None:
        self.keeps_records = keeps_records
        self.records: list[EventEmitted] = []
        """Oldest first."""
        self.count_by_type = Counter[str]()

    def __len__(self) -> int:
        return self.count_by_type.total()

    def apply(self, record: EventEmitted) -> None:
        if self.keeps_records:
            self.records.append(record)
        self.count_by_type[record.event_type] += 1

    def since(self, seq: int) -> list[EventEmitted]:
        return self.records[bisect_right(self.records, seq, key=lambda event: event.seq) :]
