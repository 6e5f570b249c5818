"""Sends a whole run."""

from workbench.analysis.state import RunState
from workbench.interop.excerpt import Excerpt, Progress
from workbench.interop.forwarding.endpoint import SPANS_PER_REQUEST, Endpoint, ForwardError
from workbench.journal.reader import Reader
from workbench.journal.records import Failure, SpanEnded
from workbench.journal.stores.base import RunInfo
from workbench.values.redaction import Redactor

_INTERRUPTED = Failure("Interrupted", "The run ended before this span did.")


def forward_run(
    reader: Reader,
    info: RunInfo,
    endpoint: Endpoint,
    progress: Progress | None = None,
    redactor: Redactor | None = None,
) -> int:
    """Returns how many spans were sent. OTLP has no open spans: those that may yet end stay."""
    excerpt, state = Excerpt(reader, info.id, redactor=redactor), RunState(keeps_events=False)
    info = excerpt.info
    state.apply_all(excerpt.records())
    if info.status != "running":
        for span in state.spans:
            if span.ended_at is None:
                span.update(SpanEnded("error", _INTERRUPTED, time=state.time))
    spans = [span for span in state.spans if span.ended_at is not None]
    for done in range(0, len(spans), SPANS_PER_REQUEST):
        part = spans[done : done + SPANS_PER_REQUEST]
        failed, problem = endpoint.send(part, excerpt.content.resolve, info.name)
        sent = done + len(part) - failed
        if problem:
            raise ForwardError(
                f"{problem.rstrip('.')}. {sent:,} of {len(spans):,} spans were sent."
            )
        if progress:
            progress(sent, len(spans))
    return len(spans)
