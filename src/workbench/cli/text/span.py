"""All that is known of one span, with what explains a failure first."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from workbench.analysis.conventions.base import Exchange
from workbench.analysis.conventions.meaning import resolved
from workbench.analysis.span import SpanState
from workbench.calls.messages import Message
from workbench.cli.output import local_time
from workbench.cli.text.open_run import TIME, OpenRun
from workbench.cli.text.plain import INDENT, Cuts, field_text, joined, label, parts_text, value_text
from workbench.cli.text.transcript import context_change
from workbench.journal.annotations import Annotation
from workbench.journal.records import ArtifactWritten, Failure, MemoryStored, Place
from workbench.values.lenient import as_dict, decoded
from workbench.widgets.wording import counted

_MESSAGES, _ITEMS, _ANCESTORS = 3, 20, 5
_CONVERSATION_FIELDS = ("messages", "input", "contents", "prompt", "system", "instructions")
_HOLDS_MESSAGES = re.compile(r"[._]messages($|\.)|^gen_ai\.(prompt|completion|system_instructions)")


def span_lines(run: OpenRun, span: SpanState, cuts: Cuts) -> Iterator[str]:
    yield from _facts(run, span)
    yield from error_lines(span.error, cuts)
    exchange = span.exchange(run.reader.resolve)
    yield from _side("Input", span, exchange.input, exchange.input_messages, cuts)
    yield from _side("Output", span, exchange.output, exchange.output_messages, cuts)
    yield from _listed("Attributes", _attributes(run, span, exchange), cuts)
    yield from _listed("Events", list(_events(run, span)), cuts)
    notes = [annotation_text(each) for each in run.annotations() if each.span == span.id]
    yield from _listed("Scores and notes", notes, cuts)
    yield from span_list("Children", run, span.children)


def span_list(title: str, run: OpenRun, spans: Sequence[SpanState]) -> Iterator[str]:
    if spans:
        yield f"{title} ({len(spans):,}):"
    for span in sorted(spans, key=lambda span: span.started_at):
        error = label(span.error.text) if span.error else None
        yield INDENT + joined(span.id, label(span.name), span.kind, run.figures(span), error)


def error_lines(error: Failure | None, cuts: Cuts) -> Iterator[str]:
    if error:
        yield from cuts.section("Error", error.text)
        yield from cuts.section("Traceback", error.traceback)
        yield from _place_lines("Failed at", error.place)


def _place_lines(title: str, place: Place | None) -> Iterator[str]:
    if place:
        yield joined(f"{title}: {label(place.text)}", label(place.source))


def input_lines(run: OpenRun, span: SpanState, cuts: Cuts) -> Iterator[str]:
    """Of a conversation, only the newest message."""
    exchange = span.exchange(run.reader.resolve)
    if _is_conversation(span, exchange.input, exchange.input_messages):
        last = exchange.input_messages[-1]
        title = f"Last message of its prompt ({label(last.role)})"
        yield from cuts.section(title, parts_text(last.parts))
    elif exchange.input is not None:
        yield from cuts.section("Input", value_text(exchange.input))


def annotation_text(annotation: Annotation) -> str:
    if annotation.name is None:
        return f"note: {annotation.text}"
    return joined(f"{annotation.name} = {annotation.value}", annotation.text)


def span_contents(run: OpenRun, span: SpanState) -> dict[str, Any]:
    """Exact and whole, for JSON."""
    resolve = run.reader.resolve
    exchange, turn = span.exchange(resolve), run.turns.get(span)
    return {
        "turn": turn and turn.number,
        "traceback": span.error and (span.error.traceback or None),
        **{name: getattr(exchange, name) for name in exchange.__struct_fields__},
        "attributes": resolved(span.attributes, resolve),
        "events": [
            {"name": each.name, "attributes": resolved(each.attributes, resolve)}
            for each in span.events
        ],
        "children": [child.id for child in span.children],
    }


def _facts(run: OpenRun, span: SpanState) -> Iterator[str]:
    began, turn = span.known_start, run.turns.get(span)
    yield joined(
        f"Span {label(span.name)} ({span.id})",
        span.kind,
        label(span.facts.model or ""),
        "ok" if span.end_status == "ok" else None,
        run.figures(span),
        None if began is None else local_time(began / 1e6, TIME),
        "served by a replay" if span.served else None,
    )
    path, above = list[str](), span.parent
    while above and len(path) < _ANCESTORS:
        path.append(f"{label(above.name, 60)} ({above.id})")
        above = above.parent
    whole = f"run {label(run.info.name, 60)} ({run.info.id})"
    yield joined(
        "In " + " > ".join([whole, *["…"] * bool(above), *reversed(path)]),
        f"turn {turn.number} of {len(run.transcript.turns)}" if turn else None,
    )
    yield from _place_lines("Code", span.place)
    if turn and turn.span is span:
        sizes = (f"{name} {count:,}" for name, count in turn.sizes._asdict().items() if count)
        yield joined(f"Characters of the prompt: {', '.join(sizes) or 0}", context_change(turn))


def _is_conversation(span: SpanState, value: Any, messages: list[Message]) -> bool:
    return bool(messages) and (span.kind == "llm" or value is None)


def _side(
    title: str, span: SpanState, value: Any, messages: list[Message], cuts: Cuts
) -> Iterator[str]:
    if not _is_conversation(span, value, messages):
        yield from cuts.section(title, "" if value is None else value_text(value) or '""')
        return
    yield f"{title} ({counted(len(messages), 'messages')}):"
    if earlier := len(messages) - cuts.items(_MESSAGES, len(messages)):
        yield INDENT + cuts.note(f"the first {earlier:,}")
    for message in messages[earlier:]:
        reason = f" ({label(message.finish_reason)})" if message.finish_reason else ""
        yield f"{INDENT}{label(message.role)}{reason}:"
        yield from cuts.message(message.parts, 2)


def _attributes(run: OpenRun, span: SpanState, exchange: Exchange) -> list[str]:
    """Those that the input and the output do not show, and a request's settings and tools."""
    fields = {}
    if _is_conversation(span, exchange.input, exchange.input_messages):
        request = as_dict(exchange.input).items()
        fields = {f"request.{k}": v for k, v in request if k not in _CONVERSATION_FIELDS}
    has_messages = exchange.input_messages or exchange.output_messages
    shown = [each for each in (exchange.input, exchange.output) if each is not None]
    for key, value in resolved(span.attributes, run.reader.resolve).items():
        is_shown = value in shown or decoded(value) in shown
        # A count or a flag may equal the output by chance.
        is_shown &= key in ("input", "output") or isinstance(value, str | list | dict)
        if not (is_shown or (span.kind == "llm" and has_messages and _HOLDS_MESSAGES.search(key))):
            fields[key] = value
    return [field_text(key, value) for key, value in fields.items()]


def _events(run: OpenRun, span: SpanState) -> Iterator[str]:
    resolve, links = run.reader.resolve, run.state.links.of(span.id)
    for event in span.events:
        if not (event.name == "exception" and span.error):
            yield field_text(event.name, resolved(event.attributes, resolve))
    for emitted in links.events:
        yield field_text(emitted.event_type, resolved(emitted.data, resolve))
    for recall in links.recalls:
        yield field_text(f"recalled {counted(len(recall.hits), 'memories')}", recall.query)
    for change in links.memory_changes:
        if isinstance(change, MemoryStored):
            yield field_text("stored a memory", (change.redacted or change.entry).content)
        else:
            yield f"forgot the memory {change.entry_id}"
    for edit in links.artifact_changes:
        if isinstance(edit, ArtifactWritten):
            yield f"wrote {edit.revision.name}, version {edit.revision.version}"
        else:
            yield f"deleted {edit.name}"


def _listed(title: str, items: list[str], cuts: Cuts) -> Iterator[str]:
    if items:
        yield f"{title}:"
    shown = cuts.items(_ITEMS, len(items))
    for item in items[:shown]:
        yield from cuts.block(item)
    if shown < len(items):
        yield INDENT + cuts.note(f"{len(items) - shown:,} more")
