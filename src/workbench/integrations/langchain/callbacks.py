"""The callback handler that makes a span of each LangChain run."""

from typing import Any, NamedTuple
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, ToolMessage
from opentelemetry.context import Context, attach, create_key, get_current, get_value

from workbench.calls.usage import USAGE_ATTRIBUTE
from workbench.integrations.base import OWN_LOOP_ATTRIBUTE
from workbench.integrations.langchain.models import in_openai_shape, usage_of
from workbench.interop.bridge import BRIDGE, OPERATION
from workbench.interop.live_span import LiveSpan
from workbench.journal.failures import is_control_flow
from workbench.util.patching import guarded

FRAMEWORK = "langchain"
STREAM_KEY = create_key("workbench-langchain-stream")
"""Set where the context is a stream's or a retriever's own, so that a callback may change it."""
_RUN_KEY = create_key("workbench-langchain-run")
_HIDDEN = "langsmith:hidden"
_DEEPEST_STATE = 4


class _Run(NamedTuple):
    context: Context
    span: LiveSpan | None
    """None for the plumbing that LangChain marks as hidden."""


class Callbacks(BaseCallbackHandler):
    run_inline = True

    def __init__(self) -> None:
        self._runs: dict[UUID | None, _Run] = {}

    def context_of(self, run_id: UUID | None) -> Context:
        """The current one if it is within that run, as it may hold a span of the user's."""
        run = self._runs.get(run_id)
        return get_current() if run is None or get_value(_RUN_KEY) == run_id else run.context

    def _start(self, run: dict[str, Any], name: str, given: Any, attributes: Any) -> None:
        context, span = self.context_of(run.get("parent_run_id")), None
        is_plumbing = _HIDDEN in (run.get("tags") or ()) and not attributes.get(OPERATION)
        if BRIDGE.subscribers and not is_plumbing:
            content = {"input": given}
            span = LiveSpan(name, attributes, content, within=context, framework=FRAMEWORK)
            context = span.context
        context = Context({**context, _RUN_KEY: run["run_id"], STREAM_KEY: False})
        self._runs[run["run_id"]] = _Run(context, span)

    def _span(self, run: dict[str, Any]) -> LiveSpan | None:
        known = self._runs.get(run["run_id"])
        return known.span if known else None

    @guarded
    def _end(self, run: dict[str, Any], output: Any) -> None:
        known = self._runs.pop(run["run_id"], None)
        if known and known.span:
            try:
                known.span.note({"output": _plain(output)})
            finally:
                known.span.end()

    @guarded
    def _fail(self, error: BaseException, **run: Any) -> None:
        if (span := self._span(run)) and not isinstance(error, GeneratorExit):
            if is_control_flow(error):
                span.note({"langgraph.interrupt": error.args})
            else:
                span.fail(error)
        self._end(run, None)

    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        name, metadata = _name(serialized, run), run.get("metadata") or {}
        attributes = {
            "langgraph.step": metadata.get("langgraph_step"),
            "gen_ai.conversation.id": (thread := metadata.get("thread_id")) and str(thread),
        }
        is_graph = metadata.get("ls_integration") and not run.get("parent_run_id")
        if is_graph or name in ("LangGraph", metadata.get("lc_agent_name")):
            attributes |= {OPERATION: "invoke_agent", "gen_ai.agent.name": name}
            attributes[OWN_LOOP_ATTRIBUTE] = metadata.get("ls_integration") == "langgraph" or None
        self._start(run, name, guarded(_plain)(inputs), attributes)

    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        # A stream's input is known only now.
        if "inputs" in run and (span := self._span(run)):
            span.note({"input": guarded(_plain)(run["inputs"])})
        self._end(run, outputs)

    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        self._start_model("chat", serialized, guarded(_plain)(messages[0]), run)
        if get_value(STREAM_KEY):
            attach(self.context_of(run["run_id"]))

    def on_llm_start(self, serialized: Any, prompts: Any, **run: Any) -> None:
        self._start_model("text_completion", serialized, prompts, run)

    def _start_model(self, operation: str, serialized: Any, asked: Any, run: Any) -> None:
        metadata = run.get("metadata") or {}
        model = metadata.get("ls_model_name") or _name(serialized, run)
        attributes = {
            OPERATION: operation,
            "gen_ai.request.model": model,
            "gen_ai.provider.name": metadata.get("ls_provider"),
        }
        self._start(run, f"{operation} {model}", {"messages": asked}, attributes)

    def on_llm_new_token(self, token: Any, **run: Any) -> None:
        self._stream(run, getattr(run.get("chunk"), "text", token))

    def on_stream_event(self, event: Any, **run: Any) -> None:
        self._stream(run, (event.get("delta") or {}).get("text"))

    def _stream(self, run: dict[str, Any], text: Any) -> None:
        span = self._span(run)
        # The text of a `Call` is read in the chain.
        if span and span.recorded and not span.recorded.has_call and isinstance(text, str):
            span.recorded.stream(text)

    def on_llm_end(self, response: Any, **run: Any) -> None:
        self._end(run, self._answers(response, run))

    @guarded
    def _answers(self, response: Any, run: dict[str, Any]) -> list[Any]:
        answers = [getattr(each, "message", each.text) for each in response.generations[0]]
        # LangChain zeroes the cost of an answer from its cache, but keeps the counts.
        usage, span = usage_of(answers[0]), self._span(run)
        is_told = span and span.recorded and span.recorded.has(USAGE_ATTRIBUTE)
        if span and usage and answers[0].usage_metadata.get("total_cost") != 0:
            told = usage.attributes()
            span.set({k: v for k, v in told.items() if not (is_told and k == USAGE_ATTRIBUTE)})
        return answers

    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        name, inputs = _name(serialized, run), run.get("inputs")
        attributes = {
            OPERATION: "execute_tool",
            "gen_ai.tool.name": name,
            "gen_ai.tool.call.id": run.get("tool_call_id"),
        }
        self._start(
            run, f"execute_tool {name}", input_str if inputs is None else inputs, attributes
        )

    def on_tool_end(self, output: Any, **run: Any) -> None:
        if isinstance(output, ToolMessage):
            if output.status == "error" and (span := self._span(run)):
                span.fail(output.text)
            output = output.content
        self._end(run, output)

    def on_retriever_start(self, serialized: Any, query: str, **run: Any) -> None:
        self._start(run, _name(serialized, run), query, {OPERATION: "retrieval"})
        if get_value(STREAM_KEY):
            attach(self.context_of(run["run_id"]))

    def on_retriever_end(self, documents: Any, **run: Any) -> None:
        self._end(run, documents)

    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        self._fail(error, **run)

    on_llm_error = on_tool_error = on_retriever_error = on_chain_error


def _name(serialized: Any, run: dict[str, Any]) -> str:
    described = serialized or {}
    return str(run.get("name") or described.get("name") or described.get("id", ["chain"])[-1])


def _plain(value: Any, depth: int = _DEEPEST_STATE) -> Any:
    """With LangChain's messages as role and content, without their bookkeeping."""
    if isinstance(value, BaseMessage):
        return in_openai_shape(value) if value.type != "remove" else value
    if type(value).__name__ == "Command" and hasattr(value, "goto"):
        parts = {name: getattr(value, name) for name in ("update", "goto", "resume")}
        return {k: _plain(v, depth) for k, v in parts.items() if v is not None and v != ()}
    if depth and type(value) is list:
        return [_plain(item, depth - 1) for item in value]
    if depth and isinstance(value, dict):
        return {key: _plain(item, depth - 1) for key, item in value.items()}
    return value


CALLBACKS = Callbacks()
