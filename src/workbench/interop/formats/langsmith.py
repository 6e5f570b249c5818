"""LangSmith: lists of runs, runs with their children inside, and the SDK's posts and patches."""

import re
from collections.abc import Iterator
from typing import Any

from workbench.analysis.conventions.calls import as_message
from workbench.analysis.conventions.native import KIND
from workbench.calls.usage import UNKNOWN, USAGE_ATTRIBUTE, Usage
from workbench.interop.formats.model import ImportedSpan, TraceDocument, located
from workbench.interop.formats.neighbours import Neighbours
from workbench.interop.formats.plain import Fields, in_snake_case, mapping, objects
from workbench.interop.formats.readers import Reader
from workbench.interop.formats.scalars import (
    SPAN_ID_DIGITS,
    TRACE_ID_DIGITS,
    read_free_id,
    read_time,
)
from workbench.interop.formats.transcripts.chat import read_usage
from workbench.interop.formats.transcripts.spans import COST, RESULT, own_attributes
from workbench.journal.records import SpanEvent
from workbench.values.lenient import (
    as_dict,
    as_list,
    as_text,
    decoded,
    first,
    first_amount,
    first_text,
)

_KINDS = {"llm": "llm", "embedding": "llm", "tool": "tool", "retriever": "retriever"}
_BATCH = ("post", "patch")
_ABOUT = ("id", "run_type", "session_name", "reference_example_id", "feedback_stats")
_ROUTINE_EVENTS = ("start", "end", "new_token")
# A step of `dotted_order`: when a run began, and its id.
_STEP = re.compile(r"(\d{8}T\d\d)(\d\d)(\d\d)(\d+)Z([^.]+)")
_TRACEBACK = "Traceback (most recent call last)"
_RAISED = re.compile(r"(\w+)\((['\"])(.*)\2\)", re.S)


class LangSmith(Reader):
    name = "LangSmith runs"

    def __init__(self, neighbours: Neighbours) -> None:
        super().__init__(neighbours)
        self._runs: dict[str, Fields] = {}

    def recognises(self, document: TraceDocument) -> bool:
        if document.has_any(*_BATCH):
            lists = (bytes(document.fields[key]) for key in _BATCH if key in document.fields)
            return any(b'"dotted_order"' in each or b'"run_type"' in each for each in lists)
        return document.has_any("id", "run_id") and (
            document.has_any("run_type", "runType", "dotted_order")
            or document.get("operation") in _BATCH
        )

    def add(self, document: TraceDocument) -> None:
        fields = document.parsed()
        batch = [run for key in _BATCH for run in objects(fields.get(key), key)]
        for run in batch or [fields]:
            self._add(in_snake_case(run), None)

    def _add(self, run: Fields, parent: str | None) -> None:
        """A later record of a run adds to the earlier ones."""
        if not (run_id := as_text(first(run, "id", "run_id"))):
            raise ValueError("a run has no id")
        children = objects(decoded(run.pop("child_runs", None)), "child_runs")
        known = self._runs.setdefault(run_id, {"parent_run_id": parent})
        with located(f"run {run_id[:50]!r}"):
            for key in ("start_time", "end_time"):
                run[key] = read_time(run.get(key)) or None
            extra = as_dict(known.get("extra")) | mapping(run.get("extra"), "extra")
        known |= {key: value for key, value in run.items() if value not in (None, "", {}, [])}
        known |= {"id": run_id, "extra": extra}
        for child in children:
            self._add(in_snake_case(child), run_id)

    def finish(self) -> Iterator[ImportedSpan]:
        for run in self._runs.values():
            _add_from_order(run)
        agents, traces = self._agents(), self._traces()
        for run_id, run in self._runs.items():
            with located(f"run {run_id[:50]!r}"):
                yield _span(run, traces[run_id], is_agent=run_id in agents)

    def _parent(self, run: Fields) -> Fields | None:
        return self._runs.get(as_text(run.get("parent_run_id")))

    def _agents(self) -> set[str]:
        """The chains that call a model, and are a root or what a tool ran."""
        passed: set[str] = set()
        agents: set[str] = set()
        for run in (each for each in self._runs.values() if _type(each) == "llm"):
            above = self._parent(run)
            while above and above["id"] not in passed:
                passed.add(above["id"])
                chain, above = above, self._parent(above)
                if _type(chain) == "chain" and (above is None or _type(above) == "tool"):
                    agents.add(chain["id"])
        return agents

    def _traces(self) -> dict[str, str]:
        """A run that names no trace is in its parent's."""
        traces: dict[str, str] = {}
        for run in self._runs.values():
            path = {run["id"]}
            while not (trace := traces.get(run["id"]) or as_text(run.get("trace_id"))):
                if (above := self._parent(run)) is None or above["id"] in path:
                    break
                run = above
                path.add(run["id"])
            traces |= dict.fromkeys(path, trace or as_text(run["parent_run_id"]) or run["id"])
        return traces


def _type(run: Fields) -> str:
    return as_text(run.get("run_type")).lower()


def _add_from_order(run: Fields) -> None:
    """A patch has neither its start nor always its parent, but `dotted_order` tells both."""
    if steps := _STEP.findall(as_text(run.get("dotted_order"))):
        run.setdefault("trace_id", steps[0][-1])
        run.setdefault("start_time", "{}:{}:{}.{}Z".format(*steps[-1]))
        run["parent_run_id"] = run["parent_run_id"] or (steps[-2][-1] if steps[1:] else None)


def _span(run: Fields, trace: str, *, is_agent: bool) -> ImportedSpan:
    extra, name = run["extra"], as_text(run.get("name")) or _type(run) or "run"
    metadata = as_dict(extra.get("metadata")) | as_dict(decoded(run.get("custom_metadata")))
    kind = "agent" if is_agent else _KINDS.get(_type(run), "step")
    given, returned = decoded(run.get("inputs")), decoded(run.get("outputs"))
    attributes = own_attributes("langsmith.run", run, *_ABOUT) | {
        KIND: kind,
        "metadata": {k: v for k, v in metadata.items() if k != "usage_metadata"} or None,
        "langsmith.span.tags": run.get("tags"),
        "gen_ai.agent.name": name if is_agent else None,
    }
    if kind == "tool":
        attributes |= _tool_call(name, given, returned, extra)
    else:
        attributes |= {"input": given, "output": returned}
    if kind == "llm":
        attributes |= _model_call(given, returned, extra, metadata)
    if usage := _usage(run, returned if kind == "llm" else None, metadata if kind == "llm" else {}):
        attributes |= usage.attributes()
        attributes[COST] = first_amount(as_dict(run.get("costs")) | run, ["total_cost"]) or None
    error = _failure(run, attributes)
    start, parent = read_time(run.get("start_time")), run["parent_run_id"]
    return ImportedSpan(
        trace=read_free_id(trace, TRACE_ID_DIGITS),
        id=read_free_id(run["id"], SPAN_ID_DIGITS),
        parent=read_free_id(as_text(parent), SPAN_ID_DIGITS) if parent else None,
        name=name,
        start=start,
        end=run.get("end_time") if start else None,
        attributes={key: value for key, value in attributes.items() if value is not None},
        events=list(_events(run, start)),
        resource={},
        error=error,
    )


def _tool_call(name: str, given: Any, returned: Any, extra: Fields) -> Fields:
    result = _unwrapped(returned, "output")
    message = as_message(result) if isinstance(result, dict) else None
    call_id = first_text(message or {}, "tool_call_id")
    return {
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": first_text(extra, "tool_call_id") or call_id,
        "gen_ai.tool.call.arguments": _unwrapped(given, "input"),
        RESULT: message.get("content") if message and call_id else result,
    }


def _unwrapped(value: Any, key: str) -> Any:
    """The SDK puts whatever is not a dictionary into one."""
    return value[key] if as_dict(value).keys() == {key} else value


def _model_call(given: Any, returned: Any, extra: Fields, metadata: Fields) -> Fields:
    options, reply = as_dict(extra.get("invocation_params")), as_dict(returned)
    sources = (as_dict(reply.get("llm_output")), reply, metadata, options, as_dict(given))
    models = (first_text(source, "ls_model_name", "model_name", "model") for source in sources)
    return {
        "gen_ai.response.model": next(filter(None, models), None),
        "gen_ai.provider.name": first_text(metadata, "ls_provider"),
        "gen_ai.tool.definitions": options.get("tools"),
        USAGE_ATTRIBUTE: UNKNOWN if returned else None,
    }


def _usage(run: Fields, returned: Any, metadata: Fields) -> Usage | None:
    """A run may tell it in several places. On a chain it is the sum of its children's."""
    reply = as_dict(returned)
    generations = (g for group in as_list(reply.get("generations")) for g in as_list(group))
    message = as_dict(as_message(as_dict(next(generations, None)).get("message")))
    summary = as_dict(first(reply, "llm_output", "llmOutput"))
    own = {key: run.get(key) for key in ("prompt_tokens", "completion_tokens")}
    places = (
        *(source.get("usage_metadata") for source in (reply, metadata, message)),
        own | {"input_token_details": decoded(run.get("prompt_token_details"))},
        run.get("token_usage"),
        first(summary, "token_usage", "tokenUsage", "usage"),
        reply.get("usage"),
    )
    return next(filter(None, map(read_usage, places)), None)


def _failure(run: Fields, attributes: Fields) -> str | None:
    """The SDK writes the exception's `repr`, and then its traceback."""
    if not (error := as_text(run.get("error"))):
        return "" if run.get("status") == "error" else None
    said, found, rest = error.partition(_TRACEBACK)
    attributes["exception.stacktrace"] = found + rest or None
    if raised := _RAISED.fullmatch(said.strip()):
        attributes["error.type"] = raised[1]
        return raised[3]
    return said.strip() or error.strip().rpartition("\n")[2]


def _events(run: Fields, start: int) -> Iterator[SpanEvent]:
    for event in objects(decoded(run.get("events")), "events"):
        if (name := as_text(event.get("name"))) not in _ROUTINE_EVENTS:
            own = {key: value for key, value in event.items() if key not in ("name", "time")}
            yield SpanEvent(name, read_time(event.get("time")) or start, own)
