"""The model calls of a run that a cache may serve again, as rows of the index."""

from collections.abc import Iterable, Iterator

from workbench.analysis.index_rows import Row
from workbench.analysis.span import SpanState
from workbench.journal.records import (
    RESUMED_EVENT,
    EffectEnded,
    EffectStarted,
    EventEmitted,
    Record,
)

_OF_INTEREST = frozenset({EffectStarted, EffectEnded, EventEmitted})
_PAUSE_FIELDS = frozenset({"pause", "on", "kind", "name", "action"})


class AnswerFold:
    def __init__(self) -> None:
        self._begun: dict[str | None, tuple[str, int, int, int, str]] = {}
        self._ends: dict[str, int] = {}

    def noting(self, records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            if type(record) in _OF_INTEREST:
                self._note(record)
            yield record

    def _note(self, record: Record) -> None:
        match record:
            case EffectStarted():
                self._begun.pop(record.parent, None)  # Serving it would skip the calls inside it.
                if record.responder and record.mode in ("recorded", "live"):
                    told = record.key, record.repeat, record.time, record.seq, record.responder
                    self._begun[record.id] = told
            case EffectEnded(outcome="returned" | "abandoned", altered=None):
                # Nor would it add to a history that it was given.
                if record.id in self._begun and not record.changed:
                    self._ends[record.id] = record.seq
            case EventEmitted() if record.event_type == RESUMED_EVENT:
                if record.data.keys() - _PAUSE_FIELDS:  # A person changed it.
                    self._begun.pop(record.span, None)

    def rows(self, run_id: str, spans: Iterable[SpanState]) -> Iterator[Row]:
        for span in spans if self._begun else ():
            begun, end = self._begun.pop(span.id, None), self._ends.pop(span.id, None)
            if begun and end and span.kind == "llm" and span.end_status == "ok":
                yield run_id, *begun[:-1], end, begun[-1]
