"""A command's output, for its span's details: the end of it, as a terminal would show."""

from typing import Any

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.span import SpanState
from workbench.views.details import FULL_SIZE
from workbench.views.projections import span_details
from workbench.views.protocol.frames import SpanDetail, SpanEventRow

_BRIEF_CHARACTERS = 16_000
_BRIEF_PIECES = 300


@span_details.register("workspace.exec")
def printed(detail: SpanDetail, span: SpanState, seqs: list[int], resolve: Resolve) -> None:
    """Its pane shows the output, and not the result that repeats it."""
    room = FULL_SIZE if detail.full else _BRIEF_CHARACTERS
    pieces: list[SpanEventRow] = []
    cut = False
    for event, seq in reversed(list(zip(span.events, seqs, strict=False))):
        text: Any = resolve(event.attributes.get("text"))
        if not isinstance(text, str):
            continue
        cut = len(text) > room or (not detail.full and len(pieces) >= _BRIEF_PIECES)
        tail = text[max(0, len(text) - room) :]
        shown = {"text": tail.partition("\n")[2] or tail, "cut": True} if cut else {"text": text}
        pieces.append(SpanEventRow(event.name, event.time / 1e6, shown, seq))
        room -= len(text)
        if cut:
            break
    detail.moments, detail.cut, detail.output = pieces[::-1], cut, None
