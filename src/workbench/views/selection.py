"""The span that is selected in the side panel."""

from typing import Any

from workbench.journal.announce import connection_file
from workbench.journal.kernel_notes import Selection, read_note, selection_path
from workbench.journal.reader import Reader


def selected_span(reader: Reader) -> dict[str, Any] | None:
    connection = connection_file()
    chosen = read_note(selection_path(connection), Selection) if connection else None
    if chosen is None or reader.info(chosen.run) is None:
        return None

    from workbench.analysis.frames import spans_frame

    spans = spans_frame(reader, chosen.run)
    found = spans[spans["span_id"] == chosen.span].astype(object)
    if found.empty:
        return None
    row = found.iloc[0]
    missing = row.isna()
    return {"run_id": chosen.run} | {key: None if missing[key] else row[key] for key in row.index}
