"""A run's spans and events as DataFrames."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
import pandas as pd

from workbench.analysis.bulk import collector_paused
from workbench.analysis.conventions.meaning import Resolve, exchange_parts, resolved
from workbench.analysis.cost import Pricing
from workbench.analysis.folds.spans import SpanFold
from workbench.analysis.span import SpanState, total_costs
from workbench.analysis.state import RunState, is_live
from workbench.analysis.tags import Tagging
from workbench.journal.reader import Reader
from workbench.journal.records import EventEmitted
from workbench.values.markers import MARKER

TIME = "datetime64[ns, UTC]"
_NO_TIME = pd.NaT.value

_SPAN_COLUMNS = {
    "trace_id": "string",
    "span_id": "string",
    "parent_span_id": "string",
    "name": "string",
    "kind": "string",
    "status": "string",
    "started_at": TIME,
    "duration_ms": "float64",
    "cell": "Int64",
    "agent_name": "string",
    "model": "string",
    "provider": "string",
    "input_tokens": "Int64",
    "output_tokens": "Int64",
    "cost_usd": "float64",
    "error": "string",
    "input": "object",
    "output": "object",
    "attributes": "object",
    "total_cost_usd": "float64",
    "traceback": "string",
}
_EVENT_COLUMNS = {
    "seq": "int64",
    "timestamp": TIME,
    "event_type": "string",
    "agent_name": "string",
    "trace_id": "string",
    "span_id": "string",
    "cell": "Int64",
    "data": "object",
}


def spans_frame(reader: Reader, run_id: str) -> pd.DataFrame:
    live = is_live(reader, run_id)
    return spans_frame_of(RunState.read(reader, run_id), reader.resolve, live=live)


def events_frame(reader: Reader, run_id: str) -> pd.DataFrame:
    events = [record for record in reader.read(run_id) if isinstance(record, EventEmitted)]
    return events_frame_of(events, reader.resolve)


def spans_frame_of(state: RunState, resolve: Resolve, *, live: bool) -> pd.DataFrame:
    """One row per span, in the order of their starts. Tokens and cost sum to the run's totals."""
    with collector_paused():
        return span_cells_frame(span_cells(state.spans, resolve, live, state.now(live=live)))


def events_frame_of(events: Sequence[EventEmitted], resolve: Resolve) -> pd.DataFrame:
    rows = [
        {
            "seq": event.seq,
            "timestamp": event.time,
            "event_type": event.event_type,
            "agent_name": event.agent,
            "trace_id": event.trace,
            "span_id": event.span,
            "cell": event.cell,
            "data": _own_copy(resolved(event.data, resolve)),
        }
        for event in events
    ]
    return typed_frame(rows, _EVENT_COLUMNS)


def span_cells(
    spans: Collection[SpanState] | SpanFold,
    resolve: Resolve,
    live: bool,
    now: int,
    *,
    copy: bool = True,
) -> list[Any]:
    """Row after row, in the order of `_SPAN_COLUMNS`. Without `copy`, values are the spans' own."""
    pricing = Pricing()
    totals = total_costs(spans, pricing)
    cells: list[Any] = []
    for span in spans:
        attributes, kind, facts = span.attributes, span.kind, span.facts
        for value in attributes.values():
            if type(value) is dict and MARKER in value:
                attributes = resolved(attributes, resolve)
                break
        if copy:
            attributes = _own_copy(attributes)
        given, returned, asked, answered = exchange_parts(
            kind, attributes, span.events, resolve, derive_messages=False
        )
        usage, error = facts.usage and span.counted_usage, span.error
        cost = span.cost_usd(pricing) if usage or facts.reported_cost_usd else None
        cells += (
            span.trace,
            span.id,
            span.parent_id,
            span.name,
            kind,
            span.status(live=live),
            _NO_TIME if facts.is_undated else span.started_at,
            span.duration_ms(now),
            span.cell,
            span.agent,
            facts.model,
            facts.provider,
            usage.input_tokens if usage else None,
            usage.output_tokens if usage else None,
            cost,
            error.text if error else None,
            msgspec.to_builtins(asked) if given is None and asked else given,
            msgspec.to_builtins(answered) if returned is None and answered else returned,
            attributes,
            totals.get(span, cost),
            error.traceback or None if error else None,
        )
    return cells


def span_cells_frame(cells: list[Any]) -> pd.DataFrame:
    columns = {
        name: _series(cells[at :: len(_SPAN_COLUMNS)], kind)
        for at, (name, kind) in enumerate(_SPAN_COLUMNS.items())
    }
    return pd.DataFrame(columns, copy=False)


def tagging_columns(rows: Sequence[Tagging]) -> dict[str, Any]:
    return {
        "session": _series([row.session for row in rows], "string"),
        "user": _series([row.user for row in rows], "string"),
        "tags": _series([dict(row.tags) for row in rows], "object"),
    }


def _series(values: Sequence[Any], kind: str) -> "pd.Series[Any]":
    # pandas would look at each value of a list, several times, to find out what it is.
    array = np.fromiter(values, "int64" if kind == TIME else object, len(values))
    if kind == "Int64":
        missing = np.equal(array, np.array(None))
        array[missing] = 0
        return pd.Series(pd.arrays.IntegerArray(array.astype("int64"), missing))
    return pd.Series(array, dtype=kind)


def _own_copy(values: dict[str, Any]) -> dict[str, Any]:
    """A state may be read again, so editing a frame must not change it."""
    copy: dict[str, Any] = msgspec.to_builtins(values)
    return copy


def typed_frame(rows: list[dict[str, Any]], dtypes: Mapping[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series([row[name] for row in rows], dtype=kind) for name, kind in dtypes.items()}
    )
