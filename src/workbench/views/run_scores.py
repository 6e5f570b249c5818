"""The scores of all the runs of a store, for filtering and sorting them."""

import msgspec

from workbench.db.errors import StoreError
from workbench.journal.annotations import Annotation, ScoreValue
from workbench.journal.reader import Reader

_MOST_SINGLE_LOOKUPS = 200
_decode = msgspec.json.Decoder(Annotation).decode

Scores = dict[str, ScoreValue]


class RunScores:
    def __init__(self, reader: Reader) -> None:
        self._table = reader.store.annotations
        self._revisions: dict[str, str] = {}

    def changed(self) -> dict[str, Scores]:
        """By run, since the last call. As for `wb.runs`, the run's own newest of each name."""
        revisions = self._table.revisions()
        changed: dict[str, Scores] = {
            run_id: {} for run_id, _ in revisions.items() ^ self._revisions.items()
        }
        if len(changed) > _MOST_SINGLE_LOOKUPS:
            rows = [(run_id, data) for run_id, data in self._table.all_data() if run_id in changed]
        else:
            rows = [(run_id, data) for run_id in changed for data in self._table.data(run_id)]
        for run_id, data in rows:
            try:
                each = _decode(data)
            except msgspec.DecodeError as error:
                raise StoreError(f"The store holds a damaged score or note: {error}") from error
            if each.span is None and each.name and each.value is not None:
                changed[run_id][each.name] = each.value
        self._revisions = revisions
        return changed
