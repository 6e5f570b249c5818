"""Takes the time that calls waited at breakpoints out of their spans, and of those around them."""

from workbench.analysis.folds.spans import SpanFold
from workbench.analysis.folds.totals import TotalsFold
from workbench.analysis.span import PausedTime
from workbench.journal.records import PAUSED_EVENT, RESUMED_EVENT, EventEmitted


def apply_pause(event: EventEmitted, spans: SpanFold, totals: TotalsFold) -> None:
    if event.event_type not in (PAUSED_EVENT, RESUMED_EVENT):
        return
    around, span = [totals.paused], spans.by_id.get(event.span or "")
    while span:
        span.paused = span.paused or PausedTime()
        around.append(span.paused)
        spans.mark_changed(span)
        span = span.parent
    for each in around:
        each.note(event.time, begins=event.event_type == PAUSED_EVENT)
