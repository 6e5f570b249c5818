"""Calls that were made again with the same input, after they had succeeded."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from hashlib import blake2b

import msgspec

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.findings.model import Finding, brief, quoted, times
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState

_CALLS = ("llm", "tool", "retriever")
_encode = msgspec.json.Encoder(order="sorted").encode


def find_repeats(state: RunState, resolve: Resolve) -> Iterator[Finding]:
    """The most repeated first."""
    similar: dict[Hashable, list[SpanState]] = defaultdict(list)
    for span in state.spans:
        if span.kind in _CALLS and span.end_status == "ok" and not _wraps_a_call(span):
            # A call made straight from a cell is a trace of its own.
            scope = span.trace if span.parent_id else span.cell
            usage = span.facts.usage
            similar[scope, span.name, span.facts.model, usage and usage.input_tokens].append(span)
    found = [each for spans in similar.values() if spans[1:] for each in _among(spans, resolve)]
    yield from sorted(found, key=lambda finding: -len(finding.span_ids))


def _wraps_a_call(span: SpanState) -> bool:
    """A framework's span around a library's, for one call."""
    return len(span.children) == 1 and span.children[0].kind == span.kind


def _among(spans: list[SpanState], resolve: Resolve) -> Iterator[Finding]:
    same: dict[bytes, list[tuple[SpanState, bytes | None]]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.started_at):
        exchange = span.exchange(resolve)
        if exchange.input is not None or exchange.input_messages:
            answer = exchange.output_messages or exchange.output
            asked = _digest((exchange.input, exchange.input_messages))
            same[asked].append((span, None if answer is None else _digest(answer)))
    for calls in same.values():
        first, results = calls[0][0], {result for _, result in calls}
        # A tool that answers differently the second time was rightly asked again.
        if len(calls) >= (2 if len(results) == 1 or first.kind == "llm" else 3):
            yield _finding([span for span, _ in calls], results, resolve)


def _digest(value: object) -> bytes:
    return blake2b(_encode(value), digest_size=16).digest()


def _finding(calls: list[SpanState], results: set[bytes | None], resolve: Resolve) -> Finding:
    first, repeats = calls[0], calls[1:]
    said = []
    if first.kind != "llm":
        said.append(f"Input: {brief(_encode(first.exchange(resolve).input).decode(), 100)}.")
    if None not in results:
        said.append("The result was the same." if len(results) == 1 else "The results differed.")
    usages = [usage for span in repeats if (usage := span.counted_usage)]
    if tokens := sum(usage.input_tokens + usage.output_tokens for usage in usages):
        said.append(f"Repeating it used {tokens:,} tokens.")
    durations = [span.duration_ms(0) for span in repeats]
    return Finding(
        kind="repeated_call",
        title=f"{quoted(first.name)} was called {times(len(calls))} with the same input",
        detail=" ".join(said),
        span_id=repeats[0].id,
        span_ids=tuple(span.id for span in calls),
        duration_ms=None if None in durations else sum(filter(None, durations), 0.0),
    )
