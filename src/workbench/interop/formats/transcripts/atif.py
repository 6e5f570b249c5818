"""ATIF, the Agent Trajectory Interchange Format of Harbor."""

import glob
from collections.abc import Iterator
from typing import Any

from workbench.calls.message_shapes import read_parts
from workbench.calls.messages import (
    MediaPart,
    Message,
    MessagePart,
    ThinkingPart,
    ToolCallPart,
    ToolResultPart,
)
from workbench.calls.usage import Usage
from workbench.interop.formats.drafts import SpanDraft
from workbench.interop.formats.model import TraceDocument, located
from workbench.interop.formats.plain import Fields, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import read_time
from workbench.interop.formats.transcripts import spans
from workbench.interop.formats.transcripts.conversation import Conversation, attach
from workbench.values.lenient import as_dict, as_list, as_text, first_amount, first_text

_ABOUT = ("schema_version", "notes", "final_metrics", "continued_trajectory_ref", "extra")


class Atif(Reader):
    name = "ATIF trajectories"

    def recognises(self, document: TraceDocument) -> bool:
        version = as_text(document.get("schema_version")) if document.has("steps") else None
        return version is not None and (version.upper().startswith("ATIF") or document.has("agent"))

    def add(self, document: TraceDocument) -> None:
        self.roots.append(self._trajectory(document.parsed()))

    def _trajectory(self, fields: Fields) -> SpanDraft:
        agent, session = mapping(fields.get("agent"), "agent"), first_text(fields, "session_id")
        main = Conversation(first_text(agent, "name") or "agent", session)
        main.tools = as_list(agent.get("tool_definitions"))
        main.span.attributes |= spans.own_attributes("atif", fields, *_ABOUT)
        main.span.attributes |= spans.own_attributes("atif.agent", agent, "version", "extra")
        inner = objects(fields.get("subagent_trajectories"), "subagent_trajectories")
        embedded = {first_text(each, "trajectory_id") or at: each for at, each in enumerate(inner)}
        # Harbor writes the steps of Claude Code's sub-agents among those of the main agent.
        sidechains: dict[str, Conversation] = {}
        for number, step in enumerate(objects(fields.get("steps"), "steps"), 1):
            conversation, extra = main, as_dict(step.get("extra"))
            if extra.get("is_sidechain"):
                key = as_text(extra.get("agent_id"))
                conversation = sidechains.setdefault(key, Conversation("sub-agent"))
            with located(f"step {number}"):
                _add_step(conversation, step, first_text(agent, "model_name"))
                for result in _results(step):
                    call = conversation.calls.get(as_text(result.get("source_call_id")))
                    for child in self._subagents(result, embedded):
                        attach(child, call or conversation.span)
        for each in embedded.values():
            attach(self._trajectory(each), main.span)
        for conversation in sidechains.values():
            attach(conversation.finish(), main.span)
        totals = as_dict(fields.get("final_metrics"))
        main.meter_whole(_usage(totals, "total_"), first_amount(totals, ["total_cost_usd"]))
        return main.finish()

    def _subagents(self, result: Fields, embedded: dict[Any, Fields]) -> Iterator[SpanDraft]:
        for reference in objects(result.get("subagent_trajectory_ref"), "subagent_trajectory_ref"):
            path = first_text(reference, "trajectory_path") or ""
            if inner := embedded.pop(first_text(reference, "trajectory_id"), None):
                yield self._trajectory(inner)
            elif path.endswith(".json"):
                for file in self.neighbours.find(glob.escape(path)):
                    with located(file.name):
                        for document in filter(self.recognises, self.neighbours.documents(file)):
                            yield self._trajectory(document.parsed())


def _add_step(conversation: Conversation, step: Fields, model: str | None) -> None:
    source, time = as_text(step.get("source")).lower(), read_time(step.get("timestamp"))
    parts = _parts(step.get("message"))
    if source in ("system", "user"):
        change = as_dict(as_dict(step.get("extra")).get("context_management"))
        conversation.say(Message(source, parts), time)
        if change.get("boundary") == "replace":
            history = conversation.history
            conversation.replace_history(each for each in history[:1] if each["role"] == "system")
            conversation.note("compaction", time, change)
        _observe(conversation, step, [])
        return
    if source != "agent":
        raise ValueError(f"the `source` is {source[:50]!r}, and not system, user or agent")
    calls = list(map(_call, objects(step.get("tool_calls"), "tool_calls")))
    thought = ThinkingPart(as_text(step.get("reasoning_content")))
    message = Message("assistant", [thought, *parts, *calls])
    if step.get("is_copied_context"):
        conversation.say(message)
        _observe(conversation, step, [])
        return
    model = first_text(step, "model_name") or model
    answer = conversation.answer(model, is_call=step.get("llm_call_count") != 0)
    conversation.extend(answer, message)
    # A step has one time for its model call and its tools together.
    answer.span.start = time
    metrics = mapping(step.get("metrics"), "metrics")
    spans.meter(answer.span, _usage(metrics, ""), first_amount(metrics, ["cost_usd"]))
    answer.span.attributes |= spans.own_attributes("atif", step, "llm_call_count", "extra")
    _observe(conversation, step, answer.calls)
    for call in answer.calls:
        call.has_ended = True  # A result is optional.


def _observe(conversation: Conversation, step: Fields, calls: list[SpanDraft]) -> None:
    results = [each for each in _results(step) if each.get("content") is not None]
    for result in results:
        content, call_id = result["content"], first_text(result, "source_call_id")
        if call_id or len(calls) == len(results):
            value = spans.written_parts(_parts(content)) if isinstance(content, list) else content
            conversation.say(Message("tool", [ToolResultPart(value, None, call_id)]))
        else:
            conversation.say(Message("user", _parts(content)))


def _results(step: Fields) -> list[Fields]:
    return objects(mapping(step.get("observation"), "observation").get("results"), "results")


def _call(call: Fields) -> ToolCallPart:
    name = as_text(call.get("function_name"))
    return ToolCallPart(name, call.get("arguments"), first_text(call, "tool_call_id"))


def _parts(content: Any) -> list[MessagePart]:
    parts: list[MessagePart] = []
    for block in as_list(content):
        match block:
            case {"source": {"path": str(path)} as source} if not path.startswith("data:"):
                parts.append(MediaPart(first_text(source, "media_type"), path))
            case {"source": {"path": str(path)}}:
                parts += read_parts([{"type": "uri", "uri": path}])
            case _:
                parts += read_parts(block)
    return parts


def _usage(metrics: Fields, prefix: str) -> Usage:
    written = [prefix + "cache_creation_input_tokens", prefix + "cache_write_input_tokens"]
    return Usage(
        spans.count(metrics, prefix + "prompt_tokens"),
        spans.count(metrics, prefix + "completion_tokens"),
        spans.count(metrics, prefix + "cached_tokens"),
        int(first_amount(as_dict(metrics.get("extra")), written)),
    )
