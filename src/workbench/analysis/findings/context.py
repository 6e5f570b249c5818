"""Conversations whose prompt grows from one model call to the next."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import pairwise

from workbench.analysis.findings.model import Finding, brief, quoted
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState
from workbench.analysis.transcript.fold import Transcript
from workbench.calls.messages import Message, TextPart

_FEWEST_CALLS = 3
_LEAST_FACTOR = 2
_LEAST_TOKENS = 2000
_OPENING_CHARACTERS = 200


def find_growth(state: RunState, transcript: Transcript) -> Iterator[Finding]:
    """The largest prompt first."""
    found = [
        streak
        for calls in _conversations(state, transcript)
        for streak in _streaks(calls)
        if len(streak) >= _FEWEST_CALLS
        and _sent(streak[-1]) >= _LEAST_FACTOR * _sent(streak[0])
        and _sent(streak[-1]) >= _LEAST_TOKENS + _sent(streak[0])
    ]
    return map(_finding, sorted(found, key=lambda streak: -_sent(streak[-1])))


def _sent(span: SpanState) -> int:
    usage = span.counted_usage
    return usage.input_tokens if usage else 0


def _conversations(state: RunState, transcript: Transcript) -> Iterator[list[SpanState]]:
    """Calls that open with the same words or, if none were recorded, that have one parent."""
    by_model: dict[str | None, list[SpanState]] = defaultdict(list)
    for span in state.spans:
        if span.kind in ("llm", "step") and _sent(span):
            by_model[span.facts.model].append(span)
    for calls in by_model.values():
        if max(map(_sent, calls)) - min(map(_sent, calls)) < _LEAST_TOKENS:
            continue
        together: dict[Hashable, list[SpanState]] = defaultdict(list)
        for span in sorted(calls, key=lambda span: span.started_at):
            turn = transcript.turns.get(span)
            opening = turn and _opening([transcript.messages[each] for each in turn.opening])
            together[opening or (span.parent_id or span.id)].append(span)
        yield from together.values()


def _opening(messages: list[Message]) -> tuple[str, ...]:
    """The start of the instructions and of the first message, which later turns repeat."""
    texts = []
    for message in messages:
        words = "".join(part.text for part in message.parts if isinstance(part, TextPart))
        texts.append(words[:_OPENING_CHARACTERS])
        if message.role != "system":
            break
    return tuple(texts)


def _streaks(calls: list[SpanState]) -> Iterator[list[SpanState]]:
    streak = calls[:1]
    for before, call in pairwise(calls):
        if _sent(call) < _sent(before):
            yield streak
            streak = []
        streak.append(call)
    yield streak


def _finding(calls: list[SpanState]) -> Finding:
    first, last = calls[0], calls[-1]
    before, after = max(pairwise(calls), key=lambda pair: _sent(pair[1]) - _sent(pair[0]))
    model = brief(last.facts.model) if last.facts.model else quoted(last.name)
    return Finding(
        kind="growing_context",
        title=f"The prompt to {model} grew from {_sent(first):,} to {_sent(last):,} tokens",
        detail=(
            f"Its {len(calls):,} calls sent {sum(map(_sent, calls)):,} in all. The largest step, "
            f"+{_sent(after) - _sent(before):,}, came with call {calls.index(after) + 1:,}."
        ),
        span_id=after.id,
        span_ids=tuple(span.id for span in calls),
    )
