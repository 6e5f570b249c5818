"""Components for the cockpit. Unlike other events, theirs are sent whole, and none is dropped."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

import msgspec

from workbench.components.shown import Shown, parse_event
from workbench.journal.reader import Reader
from workbench.journal.records import EventEmitted
from workbench.values.markers import marker_kind
from workbench.views.projections import event_rows
from workbench.views.protocol.rows import Renderer, UiRow

_MAX_EXACT_INTEGER = 2**53
_LOST = {
    "cut": "It is larger or deeper than the workbench's limits.",
    "purged": "It has been purged.",
}
_DRAWS: dict[Renderer, tuple[str, ...]] = {
    "vega": ("chart", "vega_chart"),
    "mermaid": ("mermaid",),
    "katex": ("latex",),
}


@event_rows.register("ui")
def ui_row(record: EventEmitted, reader: Reader) -> UiRow | None:
    parsed = parse_event(record.event_type)
    if parsed is None:
        return None
    lost: list[str] = []
    data = for_browser({key: reader.resolve(value) for key, value in record.data.items()}, lost)
    component = str(data.get("component_id", record.seq))
    at = record.seq, record.time / 1e6, record.cell
    return UiRow(*at, record.span, component, *parsed, data, next(iter(lost), None))


def for_browser(value: Any, lost: list[str]) -> Any:
    """Without markers. `lost` collects why anything is missing."""
    if isinstance(value, list):
        return [for_browser(item, lost) for item in value]
    if isinstance(value, dict):
        kind = marker_kind(value)
        if kind in _LOST:
            lost.append(_LOST[kind])
        if kind in (*_LOST, "float"):
            return None
        return {key: for_browser(item, lost) for key, item in value.items()}
    # JavaScript would round it.
    return str(value) if isinstance(value, int) and abs(value) > _MAX_EXACT_INTEGER else value


def on_show(rows: Iterable[UiRow]) -> list[Shown]:
    """A question that is put again is listed again, so that each keeps its answer."""
    found: dict[int, Shown] = {}
    places: dict[str, int] = {}
    for row in rows:
        known = found.get(places.get(row.id, -1))
        if row.method == "init":
            if known is None or (known.question or {}).get("state") not in (None, "waiting"):
                places[row.id] = row.seq
            found[places[row.id]] = Shown.of(row.type, deepcopy(row.data))
        elif known and row.method == "remove":
            del found[places.pop(row.id)]
        elif known:
            known.apply(row.method, deepcopy(row.data))
    return list(found.values())


def renderers_for(rows: list[UiRow]) -> list[Renderer]:
    """Those that may be needed at any moment: a delta can put any type into a layout."""
    data, types = msgspec.json.encode([row.data for row in rows]), {row.type for row in rows}
    return [
        name
        for name, kinds in _DRAWS.items()
        if any(kind in types or f'"{kind}"'.encode() in data for kind in kinds)
    ]
