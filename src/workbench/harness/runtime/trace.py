"""The trace of one invocation, which is also a run in the journal while it happens."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from workbench.harness.contract import spans as keys
from workbench.harness.contract.documents import Json
from workbench.harness.contract.spans import ContractSpan
from workbench.harness.errors import brief
from workbench.journal.ids import new_trace_id
from workbench.journal.journal import Journal
from workbench.journal.records import EventEmitted, Failure, SpanEnded, SpanKind, SpanStarted
from workbench.values.snapshot import snapshot_mapping
from workbench.values.times import to_ns

_KINDS: dict[str, SpanKind] = {
    "invoke_agent": "agent",
    "delegate": "agent",
    "retrieval": "retriever",
    "chat": "llm",
    "execute_tool": "tool",
}


class Trace:
    """What is passed as `shown` goes to the journal alone, and not to `spans.jsonl`."""

    def __init__(self, journal: Journal, agent_id: str, attributes: Json, shown: Json) -> None:
        self._log = journal.new_log(agent_id)
        self._agent_id = agent_id
        self.run_id = self._log.id
        self.root = ContractSpan("invoke_agent", new_trace_id(), None, _ours(attributes))
        self.spans = [self.root]
        self._start(self.root, shown)

    @property
    def traceparent(self) -> str:
        return f"00-{self.root.trace_id}-{self.root.span_id}-01"

    @contextmanager
    def span(
        self, name: str, attributes: Json, shown: Json | None = None
    ) -> Iterator[ContractSpan]:
        """Something that the harness does itself. The block may add to `shown`."""
        span = ContractSpan(name, self.root.trace_id, self.root.span_id, _ours(attributes))
        self.spans.append(span)
        with self._showing(span, {} if shown is None else shown):
            yield span

    @contextmanager
    def check(self, name: str, shown: Json) -> Iterator[ContractSpan]:
        """A step that reads the trace, and so is no part of it."""
        with self._showing(
            ContractSpan(name, self.root.trace_id, self.root.span_id), shown
        ) as span:
            yield span

    @contextmanager
    def _showing(self, span: ContractSpan, shown: Json) -> Iterator[ContractSpan]:
        self._start(span, shown)
        try:
            yield span
        except BaseException as error:
            span.error = brief(error) or type(error).__name__
            raise
        finally:
            span.finish()
            self._end(span, shown)

    def adopt(self, reported: list[ContractSpan]) -> None:
        """An agent's own spans. Whatever they claim, they are marked as its word."""
        taken = {span.span_id for span in self.spans}
        for span in reported:
            span.attributes[keys.RECORDED_BY] = "agent"
            self.spans.append(span)
            if span.span_id not in taken:
                # One that breaks the tree is still shown, under the root.
                parent = span.parent_id if span.parent_id != span.span_id else None
                placed = replace(
                    span, trace_id=self.root.trace_id, parent_id=parent or self.root.span_id
                )
                self._start(placed, {})
                self._end(placed, {})
            taken.add(span.span_id)

    def event(self, event_type: str, data: Json) -> None:
        copied, root = snapshot_mapping(data, self._log.limits), self.root
        self._log.append(
            EventEmitted(
                event_type,
                self._agent_id,
                copied,
                root.trace_id,
                time=time.time_ns(),
                span=root.span_id,
            )
        )

    def close(self, shown: Json) -> None:
        self._end(self.root, shown)
        self._log.finish()

    def _start(self, span: ContractSpan, shown: Json) -> None:
        kind = next((kind for name, kind in _KINDS.items() if span.does(name)), None)
        self._log.append(
            SpanStarted(
                span.trace_id,
                span.name,
                span.parent_id,
                kind or "step",
                self._agent_id,
                self._attributes(span, shown),
                time=to_ns(span.start),
                span=span.span_id,
            )
        )

    def _end(self, span: ContractSpan, shown: Json) -> None:
        self._log.append(
            SpanEnded(
                "error" if span.error else "ok",
                Failure("Failed", span.error) if span.error else None,
                self._attributes(span, {key: shown[key] for key in shown.keys() - {"input"}}),
                time=to_ns(max(span.start, span.end or span.start)),
                span=span.span_id,
            )
        )

    def _attributes(self, span: ContractSpan, shown: Json) -> Json:
        model = span.attributes.get(keys.MODEL_ID)
        known = {"gen_ai.request.model": model} if model else {}
        return snapshot_mapping(known | span.attributes | shown, self._log.limits)


def _ours(attributes: Json) -> Json:
    return attributes | {keys.RECORDED_BY: "harness"}
