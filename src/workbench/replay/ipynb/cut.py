"""Some cells of a run, to go with a notebook that needs their effects."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.interop.excerpt import Excerpt
from workbench.journal.records import Record, SpanUpdated


class CellsExcerpt(Excerpt):
    """Nothing that the run's other cells did leaves the store."""

    def __init__(self, of: Excerpt, run_id: str, cells: set[int]) -> None:
        super().__init__(of.reader, run_id, everything=of.everything, redactor=of.redactor)
        self._cells = cells
        last_seq = max(r.seq for r in self.reader.read(run_id, 0) if r.cell in cells)
        name = f"{of.info.name} (set-up)"
        self.info = replace(self.info, name=name, status="finished", last_seq=last_seq)

    def _stored(self) -> Iterator[Record]:
        for record in super()._stored():
            kept = record.seq == 0 or record.cell in self._cells
            yield record if kept else SpanUpdated(seq=record.seq, time=record.time)
