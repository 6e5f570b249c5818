"""A transcript as rows. What is too long to be sent unasked is cut, or held back."""

import re
import sys
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import msgspec

from workbench.analysis.cost import Pricing
from workbench.analysis.span import SpanState
from workbench.analysis.transcript.fold import KINDS, Transcript
from workbench.analysis.transcript.model import SENT_AS_ERROR, ToolUse, Turn
from workbench.analysis.transcript.prompts import blocks_in
from workbench.calls import messages
from workbench.calls.message_shapes import as_sent
from workbench.values.lenient import as_text
from workbench.views.clipping import Clipper, shorten
from workbench.views.protocol.replies import SessionTranscript
from workbench.views.protocol.turns import ChatPart, EntryRow, Fold, MessageRow, TurnRow, UseRow

TURNS = 5_000
_MESSAGE_CHARACTERS, _MEDIA_CHARACTERS = 50_000, 2_000_000
_ALL_BYTES = 12_000_000
_CHARACTERS_AFTER_THAT = 1_000
_NAME, _ERROR = 300, 2_000
_CALLS_PER_STEP = 500
_LONG_NUMBER = re.compile(r"[:,\[]-?\d{16}")


class Conversation:
    def __init__(self, transcript: Transcript, *, whole: bool = False) -> None:
        self.transcript = transcript
        self.cut: list[int] = []
        """The messages that were sent in part."""
        self._whole = whole
        self._most_turns = sys.maxsize if whole else TURNS
        self._waiting: dict[SpanState, None] = {}
        self._sent = self._bytes = 0

    @property
    def has_more(self) -> bool:
        return bool(self._waiting)

    @property
    def is_behind(self) -> bool:
        return self.has_more and len(self.transcript.turns) < self._most_turns

    def allow_more(self) -> None:
        self._most_turns += TURNS

    def update(self, run_id: str, spans: Iterable[SpanState]) -> list[Turn]:
        transcript, waiting = self.transcript, self._waiting
        calls = [span for span in spans if span.kind in KINDS]
        changed = transcript.update(run_id, filter(transcript.has, calls))
        new = (span for span in calls if not transcript.has(span))
        waiting |= dict.fromkeys(sorted(new, key=_order))
        while self.is_behind:
            step = list(islice(waiting, _CALLS_PER_STEP))
            changed += transcript.update(run_id, step)
            for span in step:
                del waiting[span]
        return changed

    def new_messages(self) -> list[MessageRow]:
        rows = []
        for place in range(self._sent, len(self.transcript.messages)):
            if self._whole:
                row = self.whole_message(place)
            elif self._bytes < _ALL_BYTES:
                row = self._row(place, _MESSAGE_CHARACTERS, _MEDIA_CHARACTERS)
                self._bytes += len(msgspec.json.encode(row))
            else:
                row = self._row(place, _CHARACTERS_AFTER_THAT, 0)
            self.cut += [place] * row.cut
            rows.append(row)
        self._sent += len(rows)
        return rows

    def whole_message(self, place: int) -> MessageRow:
        return self._row(place, sys.maxsize, sys.maxsize)

    def as_answer(self) -> SessionTranscript:
        pricing = Pricing()
        turns = [turn_row(turn, pricing) for turn in self.transcript.turns.values()]
        return SessionTranscript(self.new_messages(), turns)

    def _row(self, place: int, room: int, media_room: int) -> MessageRow:
        message, clip = self.transcript.messages[place], Clipper(room, room, set(), exact=True)
        parts = [chat_part(part, clip, {}, media_room) for part in message.parts]
        return MessageRow(place, message.role, parts, clip.cut)


def _order(span: SpanState) -> tuple[int, int]:
    """An agent comes after its calls."""
    if span.kind == "agent":
        return span.ended_at or 0, span.end_seq or 0
    return span.started_at, span.start_seq


def chat_part(
    part: messages.MessagePart, clip: Clipper, tool_names: Mapping[str, str], media_room: int = 0
) -> ChatPart:
    match part:
        case messages.TextPart():
            return ChatPart("refusal" if part.is_refusal else "text", None, clip(part.text))
        case messages.ThinkingPart():
            return ChatPart("thinking", None, clip(part.text))
        case messages.ToolCallPart():
            return ChatPart("tool_call", part.name, clip(_unrounded(part.arguments)))
        case messages.ToolResultPart():
            name = part.name or tool_names.get(part.id or "")
            if not (blocks := blocks_in(part)):
                return ChatPart("tool_result", name, clip(_unrounded(as_sent(part.result))))
            text = "\n".join(each.text for each in blocks if isinstance(each, messages.TextPart))
            media = (each for each in blocks if isinstance(each, messages.MediaPart))
            shown = [chat_part(each, clip, {}, media_room) for each in media]
            return ChatPart("tool_result", name, clip(text), shown)
        case messages.MediaPart(base64=str(data)):
            fits = len(data) <= media_room
            clip.cut |= not fits
            content = {"size": len(data) * 3 // 4} | ({"base64": data} if fits else {})
            return ChatPart("media", part.media_type, content)
        case messages.MediaPart():
            return ChatPart("media", part.media_type, {"url": shorten(part.url or "", _ERROR)})


def _unrounded(value: Any) -> Any:
    """Data with a number that JavaScript cannot hold goes as JSON text."""
    if isinstance(value, dict | list) and _LONG_NUMBER.search(text := as_text(value)):
        return text
    return value


def turn_row(turn: Turn, pricing: Pricing) -> TurnRow:
    span, change, usage = turn.span, turn.change, turn.span.facts.usage
    return TurnRow(
        run=turn.run_id,
        span=span.id,
        number=turn.number,
        folds=[
            Fold(each.id, shorten(name, _NAME))
            for each, name in zip(turn.folds, turn.sub_agents, strict=True)
        ],
        seq=span.start_seq,
        end_seq=span.end_seq,
        duration_ms=_duration(span),
        model=span.facts.model,
        input_tokens=usage.input_tokens if usage else None,
        output_tokens=usage.output_tokens if usage else None,
        cached_tokens=usage.cache_read_tokens if usage else None,
        cost_usd=span.cost_by(span.facts, pricing),
        error=_error(span),
        draft="" if turn.answered else "".join(span.streamed),
        entries=[
            EntryRow(each.message, each.mark, each.parts, list(map(_use_row, each.uses)))
            for each in turn.entries
        ],
        previous=turn.previous.number if turn.previous else None,
        kept=turn.kept,
        rest=turn.rest,
        added=change.added,
        dropped=change.dropped,
        rewritten=list(map(list, change.rewritten)),
        tools_changed=change.tools,
        sizes=list(turn.sizes),
    )


def _use_row(use: ToolUse) -> UseRow:
    result = list(use.result) if use.result else None
    told = SENT_AS_ERROR if use.is_error else None
    if (span := use.span) is None:
        return UseRow(use.part, None, result, use.seen_seq, None, told)
    return UseRow(use.part, span.id, result, span.end_seq, _duration(span), _error(span) or told)


def _duration(span: SpanState) -> float | None:
    return span.duration_ms(0) if span.end_status else None


def _error(span: SpanState) -> str | None:
    if span.end_status != "error":
        return None
    return shorten(span.error.text, _ERROR) if span.error else "Error"
