"""Tool spans as sightings of calls. Tracing only watches: it never raises, and never cancels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench.calls.call import current_call
from workbench.healing.gate import Gate, gate_here, hand_over
from workbench.healing.interceptors import enclosing_tools
from workbench.healing.observed import AFTER, ERROR, ObservedCall, Origin, hash_of, hash_of_result
from workbench.tracing.block import SpanBlock
from workbench.tracing.span import Span
from workbench.values.snapshot import as_text

_NAMES = ("gen_ai.tool.name", "tool.name", "traceloop.entity.name")
_ARGUMENTS = (
    "input",
    "gen_ai.tool.call.arguments",
    "input.value",
    "traceloop.entity.input",
    "mlflow.spanInputs",
    "langfuse.observation.input",
    "gcp.vertex.agent.tool_call_args",
)
_RESULTS = (
    "output",
    "gen_ai.tool.call.result",
    "output.value",
    "traceloop.entity.output",
    "mlflow.spanOutputs",
    "langfuse.observation.output",
    "gcp.vertex.agent.tool_response",
)


@dataclass
class SpanObservation:
    gate: Gate
    call: ObservedCall

    def end(self, attributes: Mapping[str, Any], error: object) -> None:
        tracker, failed = self.gate.tracker, error is not None
        if (result := error if failed else _first(attributes, _RESULTS)) is not None:
            self.call.result_hash = self.call.result_hash or hash_of_result(result)
        if (args := _first(attributes, _ARGUMENTS)) is not None:
            hand_over(tracker.learn_arguments(self.call, args))
        hand_over(tracker.end("span", self.call, ERROR if failed else AFTER))


def observe_span(
    name: str, attributes: Mapping[str, Any], trace_id: str, span_id: str
) -> SpanObservation | None:
    if (gate := gate_here()) is None or enclosing_tools(current_call()):
        return None
    args = _first(attributes, _ARGUMENTS)
    seen = ObservedCall(
        as_text(_first(attributes, _NAMES) or name).removeprefix("execute_tool "),
        args,
        None if args is None else hash_of(args),
        Origin(trace_id=trace_id, span_id=span_id),
    )
    call, unfinished = gate.tracker.begin("span", seen)
    hand_over(unfinished)
    return SpanObservation(gate, call)


def _first(attributes: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((attributes[key] for key in keys if key in attributes), None)


class ToolSpanBlock(SpanBlock):
    """`wb.span(kind="tool")`."""

    __slots__ = ("_observation",)

    def __enter__(self) -> Span:
        span = super().__enter__()
        seen = observe_span(span.name, span.attributes, span.trace_id, span.span_id)
        self._observation = seen and (seen, span)
        return span

    def end(self, error: BaseException | None = None) -> None:
        if self._observation:
            seen, span = self._observation
            seen.end(span.attributes, error)
        super().end(error)
