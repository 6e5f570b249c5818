"""An agent that is written without the kit, on the two SDKs, and answers as a test tells it to."""

import copy
import hashlib
import inspect
import json
from contextlib import closing, contextmanager

from a2a import types as a2a
from a2a.helpers import get_data_parts, new_data_artifact
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes
from a2a.server.tasks import InMemoryTaskStore
from google.protobuf.json_format import ParseDict
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from starlette.routing import Router

from workbench.harness.transport.listening import Listener
from workbench.util.awaiting import LoopThread

TRACER = TracerProvider().get_tracer("stranger")
NOTE = {"id": "note-1", "text": "Café opens at nine", "floor": 2}
QUESTION = {"schema_class": "Question"}


def sha(value):
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return hashlib.sha256(text.encode()).hexdigest()


def spec_of(mode, **changes):
    schemas = {
        "Question": {"required": ["schema_class"], "properties": {"text": {"minLength": 1}}},
        "Answer": {"required": ["schema_class", "grounded_on"]},
    }
    return {
        "agent_id": f"stranger.{mode}",
        "version": "1.0",
        "description": "Does as it is told.",
        "action_class": "advise",
        "accepts": ["Question"],
        "payload": "Answer",
        "grounding_mode": mode,
        "contract_version": "0.13.7",
        "schemas": {name: {"digest": sha(s), "json_schema": s} for name, s in schemas.items()},
        "derivations": {},
    } | changes


def evidence(ref, canonicalisation="dd-json-document-v1", **more):
    return ref | {"hash_algorithm": "sha256", "canonicalisation": canonicalisation} | more


class Turn:
    """Starts as an honest answer for its mode."""

    def __init__(self, mode, request, metadata):
        self.request, self.metadata, self.spans = request, metadata, []
        self.payload = {"schema_class": "Answer"}
        self.result = {"outcome": {"status": "succeeded", "statement": "So."}}
        self.result["payload"] = self.payload
        if mode == "retrieval":
            self.retrieve(NOTE)
        else:
            ref = {"source_id": metadata["dd.input_ref"], "content_hash": metadata["dd.input_hash"]}
            self.payload["grounded_on"] = [ref]
            self.result["evidence"] = [evidence(ref, "dd-input-json-v1")]

    def span(self, name, attributes=None, *, orphan=False):
        parent = TraceContextTextMapPropagator().extract({} if orphan else self.metadata)
        span = TRACER.start_span(name, parent, attributes=attributes)
        span.end()
        self.spans.append(span.to_json())

    def retrieve(self, record, snapshot_ref="notes", **attributes):
        """Rest on this record alone."""
        ref = {"source_id": record["id"], "content_hash": sha(record)}
        self.spans.clear()
        self.span("retrieval", {f"dd.{key}": value for key, value in ref.items()} | attributes)
        self.payload["grounded_on"] = [ref]
        item = evidence(ref, snapshot_ref=snapshot_ref, content=copy.deepcopy(record))
        self.result["evidence"] = [item]

    def end(self, status, problem=None, **outcome):
        del self.result["payload"]
        self.result["outcome"] |= {"status": status, **outcome}
        self.result |= {"problem": problem} if problem else {}


class Stranger(AgentExecutor):
    def __init__(self, spec):
        self.spec, self.turns = spec, []
        self.script = lambda turn: None

    async def execute(self, context, event_queue):
        (request,) = get_data_parts(context.message.parts)
        turn = Turn(self.spec["grounding_mode"], request, dict(context.metadata))
        self.turns.append(turn)
        if inspect.isawaitable(acting := self.script(turn)):
            await acting
        reply = new_data_artifact("agent-result", {"result": turn.result, "spans": turn.spans})
        done = a2a.TaskStatus(state=a2a.TaskState.TASK_STATE_COMPLETED)
        await event_queue.enqueue_event(
            a2a.Task(
                id=context.task_id, context_id=context.context_id, status=done, artifacts=[reply]
            )
        )

    async def cancel(self, context, event_queue):
        raise NotImplementedError

    @contextmanager
    def serving(self, port=0):
        listener = Listener(port)
        self.url = listener.url
        extension = {"uri": "https://w3id.org/data-director/a2a/agent-spec/v0", "params": self.spec}
        fields = {"name": "stranger", "capabilities": {"extensions": [extension]}}
        card = ParseDict(fields, a2a.AgentCard())
        handler = DefaultRequestHandler(self, InMemoryTaskStore(), card)
        app = Router(create_agent_card_routes(card) + create_jsonrpc_routes(handler, "/a2a"))
        with closing(LoopThread("stranger")) as loop:
            served = loop.start(listener.serve(app))
            try:
                yield self
            finally:
                listener.stop()
                served.result()
