"""LlamaIndex: its agents, engines, tools and retrievers."""

import asyncio
import functools
from collections.abc import Callable
from typing import Any

from llama_index.core.agent.workflow import AgentWorkflow, BaseWorkflowAgent
from llama_index.core.base.base_query_engine import BaseQueryEngine
from llama_index.core.chat_engine.types import BaseChatEngine
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.tools import BaseTool, ToolOutput
from llama_index.core.workflow import Context, Event

from workbench.calls.call import Attributes, Call, current_call
from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import (
    AgentRun,
    FrameworkTool,
    call_with,
    open_span,
    spanning,
    with_positional,
)
from workbench.journal.context import inside
from workbench.journal.failures import is_control_flow
from workbench.util.patching import guarded, patch_subclasses
from workbench.values.canonical import canonical
from workbench.values.fingerprint import fingerprint

_FRAMEWORK = "llama_index"
_SEARCH_SETTINGS = ("top_k", "filters", "doc_ids", "query_mode", "alpha", "_kwargs")


def install(integration: Integration) -> None:
    uses = {"__call__": _use, "call": _use, "acall": _ause}
    patch_subclasses(BaseTool, uses, integration.installed)
    searches = {
        name: functools.partial(_retrieve, "_a" in name) for name in ("_retrieve", "_aretrieve")
    }
    patch_subclasses(BaseRetriever, searches, integration.installed)
    for agent in (BaseWorkflowAgent, AgentWorkflow):
        integration.patch(agent, "run", _run)
    for name in ("query", "aquery"):
        integration.patch(BaseQueryEngine, name, spanning(_FRAMEWORK, _describe_query, _answer))
    chats = dict.fromkeys(("chat", "achat"), spanning(_FRAMEWORK, _describe_chat, _answer))
    patch_subclasses(BaseChatEngine, chats, integration.installed)
    integration.patch(Context, "wait_for_event", _wait_for_event)
    integration.patch(Context, "write_event_to_stream", _write_event)


def _describe_chat(engine: Any, message: Any, *_: Any, **__: Any) -> AgentRun:
    return AgentRun(type(engine).__name__, str(message))


def _describe_query(engine: Any, str_or_query_bundle: Any) -> AgentRun:
    return AgentRun(type(engine).__name__, str(str_or_query_bundle), is_agent=False)


def _answer(result: Any) -> Any:
    """The text of a stream would use it up."""
    return None if hasattr(result, "response_gen") else str(result)


def _run(run: Callable[..., Any], agent: Any, /, *args: Any, **kwargs: Any) -> Any:
    asked = args[0] if args and not isinstance(args[0], Context) else kwargs.get("user_msg")
    described = AgentRun(getattr(agent, "name", type(agent).__name__), asked and str(asked))
    if not (span := guarded(open_span)(None, described, str)):
        return run(agent, *args, **kwargs)

    def finish(done: "asyncio.Future[Any]") -> None:
        error = asyncio.CancelledError() if done.cancelled() else done.exception()
        span.finish(None if error else done.result(), error)

    try:
        with inside(span.context):
            handler = run(agent, *args, **kwargs)
    except BaseException as error:
        span.finish(None, error)
        raise
    # Earlier releases give a future.
    (getattr(handler, "_result_task", None) or handler).add_done_callback(finish)
    return handler


class _Use(FrameworkTool):
    """What a tool does through the workflow's context is done again when it is served."""

    def __init__(self, tool: Any, args: Any, kwargs: Any) -> None:
        self.handles = {k: v for k, v in kwargs.items() if isinstance(v, Context)}
        given = {name: value for name, value in kwargs.items() if name not in self.handles}
        code = getattr(tool, "real_fn", None)
        super().__init__(tool.metadata.name or "", with_positional(args, given), code)
        self.stored: dict[str, Any] = {}
        self.events: list[dict[str, Any]] = []
        """Each that it wrote to the stream, or waited for."""
        self.owner = None if code else tool
        self.is_recorded = getattr(code, "__module__", None) != AgentWorkflow.__module__

    def to_stored(self, value: Any) -> Any:
        if isinstance(value, ToolOutput):
            value = value.model_copy(update={"raw_output": super().to_stored(value.raw_output)})
        return [value, self.stored, self.events]

    def from_stored(self, stored: Any) -> Any:
        output, self.stored, self.events = stored
        return output

    def shown(self, result: Any) -> Any:
        return getattr(result, "content", result)

    def from_override(self, value: Any) -> Any:
        if isinstance(value, ToolOutput):
            return value
        return ToolOutput(self.tool, content=str(value), raw_input=self.arguments, raw_output=value)


def _use(method: Callable[..., Any], tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (call := guarded(_Use)(tool, args, kwargs)):
        return method(tool, *args, **kwargs)
    return call.run(
        lambda: call_with(functools.partial(method, tool), call.arguments, **call.handles)
    )


async def _ause(method: Callable[..., Any], tool: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (call := guarded(_Use)(tool, args, kwargs)):
        return await method(tool, *args, **kwargs)
    context = next(iter(call.handles.values()), None) if call.recording else None
    has_run, pause = False, None

    async def entries() -> dict[str, Any]:
        state = await context.store.get_state() if context else {}
        return dict(state.items() if hasattr(state, "items") else state)

    async def real() -> Any:
        nonlocal has_run, pause
        has_run, before = True, {k: fingerprint(v) for k, v in (await entries()).items()}
        try:
            output = await call_with(
                functools.partial(method, tool), call.arguments, **call.handles
            )
        except Exception as error:
            if not (context and is_control_flow(error)):
                raise
            output, pause = None, error
        after = (await entries()).items()
        call.stored = {k: v for k, v in after if k != "memory" and before.get(k) != fingerprint(v)}
        return output

    output = await call.arun(real)
    if pause:
        raise pause
    if context and not has_run:
        await _do_again(call, context)
    return output


async def _do_again(call: _Use, context: Any) -> None:
    for name, value in call.stored.items():
        await context.store.set(name, value)
    for each in call.events:
        if "written" in each:
            context.write_event_to_stream(each["written"])
            continue
        kinds = [Event]
        for kind in kinds:
            kinds += kind.__subclasses__()
        awaited = [kind for kind in kinds if kind.__qualname__ == each["awaited"]][-1]
        answer = await context.wait_for_event(awaited, *each["args"], **each["options"])
        if call.session and _said(answer) != each.get("answer"):
            call.session.replayer.raise_miss(
                call.name, "It was given another answer than in the run."
            )


def _said(event: Any) -> Any:
    return canonical([event, dict(event.items())])


async def _wait_for_event(
    wait: Callable[..., Any], context: Any, /, event_type: type, *args: Any, **options: Any
) -> Any:
    told: dict[str, Any] = {"awaited": event_type.__qualname__, "args": args, "options": options}
    if isinstance(call := current_call(), _Use):
        call.events.append(told)
    answer = await wait(context, event_type, *args, **options)
    told["answer"] = guarded(_said)(answer)
    return answer


def _write_event(write: Callable[..., Any], context: Any, ev: Any) -> Any:
    if isinstance(call := current_call(), _Use):
        call.events.append({"written": ev})
    return write(context, ev)


class _Retrieval(Call):
    span_kind, operation, is_always_traced = "retriever", "retrieval", True
    owner: Any

    def describe(self) -> Attributes:
        return {"input": self.arguments["query"]}

    def describe_result(self, result: Any) -> Attributes:
        return {"output": [{"content": each.get_content(), "score": each.score} for each in result]}


def _retrieve(is_async: bool, method: Callable[..., Any], retriever: Any, query_bundle: Any) -> Any:
    real = functools.partial(method, retriever, query_bundle)
    if getattr(current_call(), "owner", None) is retriever:
        return real()
    settings = {k: v for k, v in vars(retriever).items() if k.endswith(_SEARCH_SETTINGS)}
    given = {"query": str(query_bundle), **settings}
    call = _Retrieval(f"retrieval {type(retriever).__name__}", given)
    call.owner = retriever
    return call.arun(real) if is_async else call.run(real)
