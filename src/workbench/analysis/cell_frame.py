"""A run's notebook cells as a DataFrame."""

from collections import Counter

import pandas as pd

from workbench.analysis.frames import TIME, typed_frame
from workbench.analysis.moments import cell_ends
from workbench.analysis.state import RunState
from workbench.journal.reader import Reader
from workbench.journal.stores.base import RunInfo

_COLUMNS = {
    "cell": "Int64",
    "status": "string",
    "source": "string",
    "started_at": TIME,
    "duration_ms": "float64",
    "first_seq": "int64",
    "last_seq": "int64",
    "spans": "int64",
    "error": "string",
    "notebook": "string",
    "cell_id": "string",
}


def cells_frame(reader: Reader, run: RunInfo) -> pd.DataFrame:
    state = RunState.read(reader, run.id, run.last_seq)
    ends = cell_ends(reader.read(run.id, until=run.last_seq))
    spans = Counter(span.cell for span in state.spans)
    now = state.now(live=run.status == "running")
    # A `record` block finishes its run while the cell around it is still running.
    unended = "interrupted" if run.status == "interrupted" else "running"
    rows = []
    for cell in state.cells.executions:
        start, end = cell.start, cell.end
        error = end.error if end else None
        rows.append(
            {
                "cell": start.cell,
                "status": unended if end is None else "error" if error else "ok",
                "source": start.source,
                "started_at": start.time,
                "duration_ms": max((end.time if end else now) - start.time, 0) / 1e6,
                "first_seq": start.seq,
                "last_seq": end.seq if end else ends.get(start.cell or 0, start.seq),
                "spans": spans[start.cell],
                "error": error.text if error else None,
                "notebook": start.notebook,
                "cell_id": start.cell_id,
            }
        )
    return typed_frame(rows, _COLUMNS)
