"""A command's output, for its span's details: the end of it, as a terminal would show."""

from typing import Any

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.span import SpanState
from workbench.views.protocol import Moment

_BRIEF_CHARACTERS = 16_000
_BRIEF_PIECES = 300


def is_command(span: SpanState) -> bool:
    return span.attributes.get("workbench.tool") == "workspace.exec"


def printed(
    span: SpanState, seqs: list[int], resolve: Resolve, full_size: int | None
) -> tuple[list[Moment], bool]:
    """Its pieces of output, with the record of each, and whether the start is left out."""
    room = full_size or _BRIEF_CHARACTERS
    pieces: list[Moment] = []
    cut = False
    for event, seq in reversed(list(zip(span.events, seqs, strict=False))):
        text: Any = resolve(event.attributes.get("text"))
        if not isinstance(text, str):
            continue
        cut = len(text) > room or (not full_size and len(pieces) >= _BRIEF_PIECES)
        tail = text[max(0, len(text) - room) :]
        shown = {"text": tail.partition("\n")[2] or tail, "cut": True} if cut else {"text": text}
        pieces.append(Moment(event.name, event.time / 1e6, shown, seq))
        room -= len(text)
        if cut:
            break
    return pieces[::-1], cut
