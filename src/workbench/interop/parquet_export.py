"""A run's spans as a Parquet file, with the columns of `wb.spans()`."""

from importlib.util import find_spec
from typing import IO

import msgspec

from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.errors import WorkbenchError
from workbench.interop.excerpt import Excerpt
from workbench.journal.parts import in_parts
from workbench.values.lenient import first_amount
from workbench.values.markers import marker_kind

_GROUP_BYTES, _SPAN_BYTES = 16_000_000, 2_000


def write_parquet(excerpt: Excerpt, stream: IO[bytes]) -> None:
    if find_spec("pyarrow") is None:
        raise WorkbenchError("Writing Parquet needs pyarrow: pip install pyarrow")
    import pyarrow as pa  # type: ignore[import-untyped]
    from pyarrow import parquet

    from workbench.analysis.frames import span_cells, span_cells_frame, tagging_columns
    from workbench.analysis.tags import taggings_of

    info, state = excerpt.info, RunState(keeps_events=False)
    live = info.status == "running"

    def table(group: list[SpanState]) -> pa.Table:
        taggings = taggings_of(state, group, excerpt.content.resolve)
        cells = span_cells(group, excerpt.content.resolve, live, state.now(live=live), copy=False)
        frame = span_cells_frame(cells).assign(**tagging_columns([taggings[s] for s in group]))
        for name in ("input", "output", "attributes", "tags"):
            texts = [None if v is None else msgspec.json.encode(v).decode() for v in frame[name]]
            frame[name] = texts
        frame.insert(0, "run_id", info.id)
        frame.insert(1, "run_name", info.name)
        texts_only = ("run_id", "run_name", "input", "output", "attributes", "tags")
        frame = frame.astype(dict.fromkeys(texts_only, "string"))
        # Spark reads no nanoseconds.
        frame["started_at"] = frame["started_at"].dt.floor("us").dt.as_unit("us")
        return pa.Table.from_pandas(frame, preserve_index=False)

    # The default level does not look back far enough to find the history in the row above.
    options = {"compression": "zstd", "compression_level": 9}
    with parquet.ParquetWriter(stream, table([]).schema, **options) as writer:
        for spans in state.stream(excerpt.records(), info):
            for group in in_parts(spans, _size, _GROUP_BYTES):
                writer.write_table(table(group))


def _size(span: SpanState) -> int:
    large = (value for value in span.attributes.values() if marker_kind(value) == "blob")
    return _SPAN_BYTES + sum(int(first_amount(marker, ("size",))) for marker in large)
