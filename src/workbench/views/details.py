"""What a click shows: a span's details, an artifact's content, a large value."""

from typing import Any

from workbench.analysis.conventions.base import Exchange
from workbench.analysis.conventions.meaning import Resolve, read_exchange
from workbench.analysis.span import SpanState
from workbench.analysis.transcript.model import Turn
from workbench.calls import messages
from workbench.journal.numbered import spread
from workbench.journal.records import EventEmitted, Failure, Place
from workbench.values.markers import MARKER, marker_kind
from workbench.views.clipping import Clipper, shorten
from workbench.views.conversation import chat_part
from workbench.views.projections import span_details
from workbench.views.protocol.frames import (
    ChatMessage,
    CodePlace,
    SpanDetail,
    SpanError,
    SpanEventRow,
)
from workbench.views.protocol.replies import Data
from workbench.views.rows import RunRows

FULL_SIZE = 1_000_000
"""The most characters of one value that a view ever gets."""
_BRIEF_BLOB_BYTES = 1_000_000
_BRIEF_MESSAGES = 200
_BRIEF_MOMENTS = 100


def span_detail(run: RunRows, span_id: str, *, full: bool = False) -> SpanDetail:
    """Without `full` it is brief enough to be sent unasked."""
    span = run.state.spans.by_id[span_id]
    passed_over = False

    def resolve(value: Any) -> Any:
        nonlocal passed_over
        if not full and marker_kind(value) == "blob" and _size(value) > _BRIEF_BLOB_BYTES:
            passed_over = True
            return value
        return run.reader.resolve(value)

    def clipper(each: int, total: int) -> Clipper:
        return Clipper(*((FULL_SIZE, 2 * FULL_SIZE) if full else (each, total)), run.blobs)

    chat, values, rest = clipper(8_000, 24_000), clipper(4_000, 12_000), clipper(1_000, 8_000)
    turn = run.conversation.transcript.turns.get(span)
    exchange = Exchange() if turn and _is_all_in(turn) else span.exchange(resolve)
    conversation = [(message, False) for message in exchange.input_messages]
    conversation += [(message, True) for message in exchange.output_messages]
    conversation = [] if turn else conversation
    shown = conversation if full else conversation[-_BRIEF_MESSAGES:]
    moments = span.events if full else span.events[:_BRIEF_MOMENTS]
    if project := span_details.entries.get(str(span.attributes.get("workbench.tool"))):
        moments, exchange = [], Exchange(input=exchange.input)
    tool_names = {
        part.id: part.name
        for message, _ in conversation
        for part in message.parts
        if isinstance(part, messages.ToolCallPart) and part.id
    }
    # Newest first, so that the budget goes to what the call added.
    clipped = [
        ChatMessage(
            message.role,
            [chat_part(part, chat, tool_names, 2 * FULL_SIZE * full) for part in message.parts],
            answer,
        )
        for message, answer in reversed(shown)
    ]
    is_chat = span.kind == "llm"
    changed_seq, updates = run.all.spans[span_id].changed_seq, run.updates.get(span_id, ())
    late = {key: record.seq for record in updates for key in record.attributes}
    moment_seqs = (record.seq for record in updates for _ in record.events)
    # A model had its prompt from the start, even where that is recorded only with the answer.
    early_input = is_chat or _began_with(span, exchange, late, resolve)
    attributes = rest(spread(span.attributes, resolve))
    detail = SpanDetail(
        id=span.id,
        changed_seq=changed_seq,
        trace=span.trace,
        messages=clipped[::-1],
        output=None if is_chat and exchange.output_messages else values(exchange.output),
        input=None if is_chat and exchange.input_messages else values(exchange.input),
        attributes=attributes,
        moments=[
            SpanEventRow(each.name, each.time / 1e6, rest(each.attributes), seq)
            for each, seq in zip(moments, moment_seqs, strict=False)
        ],
        error=_problem(span.error) if span.error else None,
        cut=passed_over or len(shown) < len(conversation) or len(moments) < len(span.events),
        full=full,
        input_seq=span.start_seq if early_input else changed_seq,
        late={key: seq for key, seq in late.items() if key in attributes},
        place=_code_place(span.place),
    )
    if project:
        project(detail, span, [record.seq for record in updates for _ in record.events], resolve)
    detail.cut |= chat.cut or values.cut or rest.cut
    return detail


def _is_all_in(turn: Turn) -> bool:
    """If not, its input or output is no message, and is shown as data."""
    is_answered = turn.answered or turn.span.end_status != "ok"
    return bool((turn.kept or turn.rest) and is_answered)


def _began_with(span: SpanState, now: Exchange, late: dict[str, int], resolve: Resolve) -> bool:
    if not (late or span.events):
        return True
    first = {key: value for key, value in span.attributes.items() if key not in late}
    then = read_exchange(span.kind, first, [], resolve)
    return (then.input, then.input_messages) == (now.input, now.input_messages)


def large_value(run: RunRows, digest: str) -> Data:
    return _whole(run, run.reader.resolve({MARKER: "blob", "hash": digest}))


def event_data(run: RunRows, seq: int) -> Data | None:
    shown = 0 < seq <= run.state.seq
    found = next(run.reader.read(run.run_id, seq - 1, seq), None) if shown else None
    return _whole(run, found.data) if isinstance(found, EventEmitted) else None


def _whole(run: RunRows, value: Any) -> Data:
    return Data(Clipper(FULL_SIZE, 2 * FULL_SIZE, run.blobs)(value))


def _size(marker: dict[str, Any]) -> int:
    size = marker.get("size")
    return size if isinstance(size, int) else 0


def _problem(error: Failure, room: int = 16_000) -> SpanError:
    traceback = error.traceback if len(error.traceback) <= room else "…" + error.traceback[-room:]
    return SpanError(error.type, shorten(error.message, room), traceback, _code_place(error.place))


def _code_place(place: Place | None) -> CodePlace | None:
    if place is None:
        return None
    text, source, file = (shorten(each, 1_000) for each in (place.text, place.source, place.file))
    return CodePlace(text, place.line, source, file, place.cell, place.cell_id)
