"""The tool and model calls that a recording shows, but has no result for."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.analysis.conventions.otel import SCOPE_NAME
from workbench.analysis.span import SpanState
from workbench.calls.message_shapes import plain_result
from workbench.calls.messages import ToolCallPart, ToolResultPart
from workbench.integrations.base import OWN_LOOP_ATTRIBUTE, integrations
from workbench.interop.bridge import OWN_SCOPE
from workbench.journal.records import CALL_ATTRIBUTE
from workbench.replay.allowed import bare_name
from workbench.replay.errors import ReplayError
from workbench.replay.model_calls import prompt_of, reply_of
from workbench.replay.plan import ReplayPlan
from workbench.replay.tape import RecordedCall, ReplayRange, Tape
from workbench.values.lenient import as_dict, as_text, first_text

# The spans of earlier releases do not say whether they passed the chain. These all did.
_ALWAYS_COVERED = (OWN_SCOPE, "pydantic-ai", "anthropic", "com.anthropic")
_HANDOFF = "transfer_to_"
_MOST_OPEN = 100


class Unserved(NamedTuple):
    name: str
    is_tool: bool
    seq: int
    """From where a replay would come to it."""
    is_free: bool = False
    """A framework's model that bills no tokens, as one does that runs in the process."""


def find_unserved(tape: Tape) -> list[Unserved]:
    return sorted(
        [*_spans_without_effects(tape), *_results_without_calls(tape)], key=lambda u: u.seq
    )


def admit(found: list[Unserved], tape: Tape, plan: ReplayPlan, part: ReplayRange) -> list[Unserved]:
    """Those in that part, which the replay is to run. Raises if it may not run them all."""
    found = [each for each in found if part.first_seq <= each.seq <= part.last_seq]
    refused = [each for each in found if not _may_run(each, plan)]
    tools = list(dict.fromkeys(each.name for each in refused if each.is_tool))
    models = list(dict.fromkeys(each.name for each in refused if not each.is_tool))
    problems = []
    if tools:
        problems.append(
            f"It has no recorded result for the tool {', '.join(map(repr, tools))}, which would "
            "run again. Put @wb.effect on its function and record again, or replay with "
            f"tools={tools!r} or tools='run' to let it run."
        )
    if models:
        problems.append(
            f"It has no recorded result for the model call {', '.join(map(repr, models))}, which "
            "would be made again. Record again after wb.instrument(), with @wb.effect(kind='llm') "
            "on a model that is not reached over HTTP, or replay with "
            f"tools={models!r} to let it run."
        )
    if problems:
        raise ReplayError(f"The run {tape.name!r} can't be replayed. {' '.join(problems)}")
    return found


def _may_run(call: Unserved, plan: ReplayPlan) -> bool:
    is_past_fork = plan.fork_seq is not None and call.seq >= plan.fork_seq
    if not call.is_tool:
        is_let_run = plan.on_miss == "live" or plan.tools.names(call.name)
        return call.is_free or is_past_fork or is_let_run
    is_let_run = plan.tools.runs(call.name) or plan.tools.names(call.name)
    return is_let_run or (is_past_fork and not plan.tools.never_runs)


def _spans_without_effects(tape: Tape) -> Iterator[Unserved]:
    for span in tape.state.spans:
        if span.kind not in ("tool", "llm") or span.id in tape.takes or tape.is_in_effect(span.id):
            continue
        if span.attributes.get(CALL_ATTRIBUTE) or (span.end_status == "error" and is_covered(span)):
            continue
        if span.kind == "llm":
            below = list(span.subtree())
            inside = any(each.id in tape.takes for each in below)
            # A framework may wrap one span around another, or tell of a call beside its span.
            is_outer = any(each.kind == "llm" for each in below[1:])
            # The Agents SDK gives a span also to a stand-in for a model, which has no name.
            is_stand_in = not span.facts.model and is_covered(span, (OWN_SCOPE,))
            is_free = is_covered(span) and not (span.facts.usage or span.facts.is_unmetered)
            only_embeds = is_free and "embedding.model_name" in span.attributes
            if inside or is_outer or is_stand_in or only_embeds or _is_beside_its_call(tape, span):
                continue
            yield Unserved(span.facts.model or span.name, False, span.start_seq, is_free)
        elif not (is_covered(span, _ALWAYS_COVERED) or _only_wraps(tape, span)):
            yield Unserved(bare_name(tool_name(span)), True, span.start_seq)


def tool_name(span: SpanState) -> str:
    return first_text(span.attributes, "gen_ai.tool.name", "tool.name") or span.name


def find_wrappers(tape: Tape) -> set[str]:
    """The tools that are no effects, and need not be."""
    spans = (span for span in tape.state.spans if span.kind == "tool" and span.id not in tape.takes)
    return {span.name for span in spans if _only_wraps(tape, span)}


def _only_wraps(tape: Tape, span: SpanState) -> bool:
    """Whether a tool's work is an agent's, or that of an effect inside it."""
    inside = [tape.takes[each.id] for each in span.subtree() if each.id in tape.takes]
    name, output = tool_name(span), span.exchange(tape.reader.resolve).output
    is_agent = any(each.kind == "agent" for each in span.children)
    return is_agent or any(_is_call_of(tape, take, name, output) for take in inside)


def _is_beside_its_call(tape: Tape, span: SpanState) -> bool:
    """Some instrumentations never make their span the current one."""
    return SCOPE_NAME in span.attributes and tape.has_model_call_during(span)


def is_covered(span: SpanState, scopes: tuple[str, ...] | None = None) -> bool:
    """Whether it is of a framework whose tools pass the chain."""
    known = scopes or (
        *_ALWAYS_COVERED,
        *(s for each in integrations.values() for s in each.scopes),
    )
    return as_text(span.attributes.get(SCOPE_NAME)).startswith(known)


def _results_without_calls(tape: Tape) -> Iterator[Unserved]:
    """A model asked for a tool and was given its result, and no effect lies between the two."""
    asked: list[tuple[ToolCallPart, int]] = []
    effects = [take for take in tape.takes.values() if take.tool]
    for take in tape.takes.values():
        if take.parent or not take.is_model_call or _is_in_frameworks_loop(tape, take):
            continue
        if asked:
            results = _last_results(tape, take)
            for call, seq in list(asked):
                if (result := _result_of(call, results)) is not None:
                    asked.remove((call, seq))
                    between = (t for t in effects if seq < t.start.seq < take.start.seq)
                    if not _was_recorded(tape, call, result, list(between), take):
                        yield Unserved(call.name, True, seq + 1)
        parts = [part for message in reply_of(tape, take) for part in message.parts]
        answered = {part.id for part in parts if isinstance(part, ToolResultPart)}
        calls = [p for p in parts if isinstance(p, ToolCallPart) and p.id not in answered]
        calls = [c for c in calls if c.name not in tape.tools and not c.name.startswith(_HANDOFF)]
        asked = [*asked, *((call, take.end.seq) for call in calls if take.end)][-_MOST_OPEN:]


def _is_in_frameworks_loop(tape: Tape, take: RecordedCall) -> bool:
    """It also answers in a tool's place: for a handoff, or for arguments that it refuses."""
    span = tape.state.spans.by_id.get(take.id)
    while span and span.kind != "agent":
        span = span.parent
    if span is None:
        return take.start.kind == "model"
    return is_covered(span) and not span.attributes.get(OWN_LOOP_ATTRIBUTE)


def _last_results(tape: Tape, take: RecordedCall) -> list[ToolResultPart]:
    """Those since the model last spoke."""
    results: list[ToolResultPart] = []
    for message in reversed(prompt_of(tape, take)):
        if message.role == "assistant" and results:
            break
        results += [part for part in message.parts if isinstance(part, ToolResultPart)]
    return results


def _result_of(call: ToolCallPart, results: list[ToolResultPart]) -> ToolResultPart | None:
    """Gemini and Ollama may give a call no id."""
    fits = (
        r for r in results if (r.id == call.id if call.id and r.id else r.name in (None, call.name))
    )
    return next(fits, None)


def _was_recorded(
    tape: Tape,
    call: ToolCallPart,
    result: ToolResultPart,
    between: list[RecordedCall],
    request: RecordedCall,
) -> bool:
    if any(_is_call_of(tape, t, call.name, result.result) for t in between):
        return True
    # A model may make up a name, and is then told so.
    body = as_dict(tape.reader.resolve(request.start.arguments))
    offered = as_dict(body.get("body")).get("tools")
    return bool(offered) and call.name not in as_text(offered)


def _is_call_of(tape: Tape, take: RecordedCall, name: str, result: Any) -> bool:
    """By its name, by being given that name, or by its result. Else it is a part of a tool."""
    if not take.tool:
        return False
    given = list(as_dict(tape.reader.resolve(take.start.arguments)).values())
    if bare_name(take.tool) == bare_name(name) or name in [v for v in given if isinstance(v, str)]:
        return True
    returned = tape.reader.resolve(take.end.result) if take.end else None
    return returned is not None and _forms(returned) & _forms(result) != set()


def _forms(value: Any) -> set[str]:
    return {as_text(plain_result(value)), str(value)}
