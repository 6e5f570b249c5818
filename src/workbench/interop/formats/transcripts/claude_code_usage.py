"""The tokens of Claude Code's answers, which `stream-json` tells in full only after them."""

from msgspec.structs import replace

from workbench.calls.usage import UNKNOWN, USAGE_ATTRIBUTE, Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.plain import Fields
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.chat import read_usage
from workbench.values.lenient import as_dict, first_amount, first_text

_COUNTS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class Meter:
    """Of one agent."""

    def __init__(self) -> None:
        self._last: tuple[SpanDraft, Fields] | None = None
        """The last answer, and the message of its latest line."""
        self._streaming: str | None = None
        self._final: Fields = {}
        """What the last `message_delta` told."""
        self._totals: list[tuple[Usage, float]] = []
        """With the cost, for each process that worked on the session."""
        self._own: list[Usage] = []
        """For each prompt."""
        self._has_unseen = False
        """Whether the first totals have calls that this agent's lines lack."""
        self.has_compacted = False

    def add_answer(self, span: SpanDraft, message: Fields, *, is_printed: bool) -> None:
        self._last, counts = (span, message), as_dict(message.get("usage"))
        final = self._final if self._streaming and self._streaming == message.get("id") else {}
        usage = read_usage(counts | final)
        if final or message.get("stop_reason") or not is_printed:
            spans.meter(span, usage)
        else:
            span.attributes |= spans.own_attributes("claude_code", message, "usage")

    def add_event(self, event: Fields) -> None:
        if event.get("type") == "message_start":
            self._streaming, self._final = first_text(as_dict(event.get("message")), "id"), {}
        elif event.get("type") == "message_delta":
            self._final = {k: v for k, v in as_dict(event.get("usage")).items() if v is not None}
            if self._final and self._last and self._streaming in (None, self._last[1].get("id")):
                span, message = self._last
                spans.meter(span, read_usage(as_dict(message.get("usage")) | self._final))

    def add_result(self, line: Fields) -> None:
        """`usage` is of one prompt. The rest are a process's running totals, with sub-agents."""
        own = read_usage(line.get("usage")) or Usage()
        models = {k: _model_usage(as_dict(v)) for k, v in as_dict(line.get("modelUsage")).items()}
        whole = _sum([*models.values()]) if models else own
        if not (self._own or self.has_compacted):
            main = first_text(self._last[1], "model") if self._last else None
            sent = sum(v.input_tokens for k, v in models.items() if k.startswith(main or ""))
            self._has_unseen = sent > own.input_tokens
        self._own.append(own)
        earlier = whole.output_tokens - own.output_tokens
        if self._totals and earlier >= self._totals[-1][0].output_tokens:
            self._totals.pop()
        self._totals.append((whole, first_amount(line, ["total_cost_usd"])))

    def finish(self, agent: SpanDraft, calls: list[SpanDraft], *, has_sub_agents: bool) -> None:
        """`calls` are the whole session's."""
        totals = self._totals
        if self._has_unseen and not has_sub_agents:
            # So the session was resumed, and those are an earlier file's.
            totals = [(each, 0) for each in self._own]
        usage = _sum([usage for usage, _ in totals])
        if usage.attributes() and any(s.attributes[USAGE_ATTRIBUTE] == UNKNOWN for s in calls):
            spans.meter_instead(agent, calls, usage, sum(cost for _, cost in totals))


def _model_usage(counts: Fields) -> Usage:
    fresh, output, read, written = (spans.count(counts, key) for key in _COUNTS)
    return Usage(fresh + read + written, output, read, written)


def _sum(parts: list[Usage]) -> Usage:
    """Without its parts, which would be priced in place of the cost that was told."""
    return replace(Usage.of_parts(parts), parts=[])
