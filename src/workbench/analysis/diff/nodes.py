"""A run's spans, reduced to what aligning and comparing them needs."""

import re
import sys
from dataclasses import dataclass

from workbench.analysis.conventions.meaning import Resolve
from workbench.analysis.diff.contents import read_contents
from workbench.analysis.diff.model import AlignedStep
from workbench.analysis.diff.normalize import Normalizer
from workbench.analysis.span import SpanState
from workbench.analysis.state import RunState

# OpenTelemetry names a model call by its operation and its model.
_MODEL_CALL = re.compile(r"(chat|embeddings|generate_content|text_completion) (\S+)")


@dataclass(slots=True, eq=False, kw_only=True)
class Node:
    step: AlignedStep
    children: list["Node"]
    end: int
    """The record that ended it, or past every record."""
    label: str
    """Its name without its model and ids: equal for like steps."""
    model: str | None
    """As its attributes or else its name give it."""
    input: bytes
    output: bytes
    attributes: bytes
    outcome: tuple[str, str]
    call: int
    """Equal for like steps with equal inputs and attributes."""
    calls_below: int
    """Equal if that also holds for all their descendants, in any order."""


def read_nodes(
    state: RunState, resolve: Resolve, normalize: Normalizer, *, live: bool
) -> tuple[list[Node], Node | None]:
    """The roots, and the last span to end with an output."""
    now = state.now(live=live)
    roots = list(state.spans.roots.values())
    waiting: dict[SpanState, Node] = {}
    answer: Node | None = None
    for root in roots:
        for span in reversed(list(root.subtree())):
            children = _in_start_order([waiting.pop(child) for child in span.children])
            step = _step(span, children, resolve, now, live)
            node = waiting[span] = _node(span, step, children, resolve, normalize)
            if node.output and (answer is None or node.end > answer.end):
                answer = node
    return _in_start_order([waiting[root] for root in roots]), answer


def _in_start_order(nodes: list[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: node.step.seq)


def _step(
    span: SpanState, children: list[Node], resolve: Resolve, now: int, live: bool
) -> AlignedStep:
    usage, error = span.counted_usage, span.error
    below = [child.step for child in children]
    costs = [usd for usd in (span.cost_usd(), *(s.cost_usd for s in below)) if usd is not None]
    named_model = span.attributes.get("model")
    return AlignedStep(
        span_id=span.id,
        name=span.name,
        kind=span.kind,
        status=span.status(live=live),
        model=span.facts.model or (named_model if isinstance(named_model, str) else None),
        error=error.text if error else None,
        seq=span.start_seq,
        duration_ms=span.duration_ms(now),
        input_tokens=usage.input_tokens if usage else sum(s.input_tokens for s in below),
        output_tokens=usage.output_tokens if usage else sum(s.output_tokens for s in below),
        cost_usd=sum(costs) if costs else None,
        _span=span,
        _resolve=resolve,
    )


def _node(
    span: SpanState,
    step: AlignedStep,
    children: list[Node],
    resolve: Resolve,
    normalize: Normalizer,
) -> Node:
    contents = read_contents(span, resolve)
    name, model = _name_and_model(step)
    label = normalize.text(name)
    given, attributes = (
        normalize.digest(contents.input),
        normalize.digest(contents.attributes or None),
    )
    call = hash((label, given, attributes))
    return Node(
        step=step,
        children=children,
        end=span.end_seq or sys.maxsize,
        label=label,
        model=model,
        input=given,
        output=normalize.digest(contents.output),
        attributes=attributes,
        outcome=(step.status, normalize.text(step.error or "")),
        call=call,
        calls_below=hash((call, *sorted(child.calls_below for child in children))),
    )


def _name_and_model(step: AlignedStep) -> tuple[str, str | None]:
    if call := _MODEL_CALL.fullmatch(step.name):
        return call[1], step.model or call[2]
    if step.model and step.model in step.name:
        return step.name.replace(step.model, "").strip(), step.model
    return step.name, step.model
