"""An agent of the kit as an A2A server."""

import asyncio
import inspect
import json
import logging
from functools import cache

from pydantic import BaseModel, ValidationError

from workbench.harness.checks.grounding import grounded_on_entries, objects, source_of
from workbench.harness.contract.documents import Json, Request
from workbench.harness.errors import CallerError, HarnessError, brief, faults
from workbench.harness.kit.call import Call
from workbench.harness.kit.definition import Agent
from workbench.harness.kit.stops import Fail, Stop
from workbench.harness.transport import wire
from workbench.harness.transport.client import Client
from workbench.harness.transport.listening import guarded
from workbench.harness.transport.rpc import rpc_route
from workbench.util.extras import needs

with needs("harness", "Serving an agent"):
    from a2a import types as a2a
    from starlette.responses import JSONResponse
    from starlette.routing import Route, Router
    from starlette.types import ASGIApp

logger = logging.getLogger(__name__)


def _input(agent: Agent, document: Json) -> BaseModel:
    if (model := agent.inputs.get(str(document.get("schema_class")))) is None:
        raise Fail(
            "input-not-accepted", f"It accepts {' or '.join(agent.inputs)}.", http_status=422
        )
    own = "schema_class" in model.model_fields
    fields = {key: value for key, value in document.items() if own or key != "schema_class"}
    try:
        return model.model_validate_json(json.dumps(fields))
    except ValidationError as error:
        raise Fail("input-not-accepted", f"{faults(error)}.", http_status=422) from None


def _payload(agent: Agent, output: object, call: Call) -> Json:
    if agent.output is None or not isinstance(output, agent.output):
        raise TypeError(f"it returned {type(output).__name__}, not {agent.spec.payload}")
    fields = output.model_dump(mode="json", by_alias=True, exclude_none=True)
    payload = {"schema_class": agent.spec.payload, **fields}
    if not payload.get("grounded_on"):
        if agent.spec.grounding_mode == "retrieval":
            # What the parts cite, and no more: to have fetched something is not to rest on it.
            inner = (ref for _, refs in grounded_on_entries(payload) for ref in objects(refs))
            payload["grounded_on"] = list({source_of(ref): ref for ref in inner}.values())
        else:
            payload["grounded_on"] = [call.input_ref.to_json(), *call._fetched()]  # noqa: SLF001
    return payload


async def _result(agent: Agent, call: Call) -> Json:
    try:
        arguments = [_input(agent, call.request["input"]), *[call] * agent.takes_call]
        if inspect.iscoroutinefunction(agent.function):
            output = await agent.function(*arguments)
        else:
            output = await asyncio.to_thread(agent.function, *arguments)
        payload = _payload(agent, output, call)
    except Stop as stop:
        return stop.result
    except Exception as error:
        # A refusal by the harness explains itself, and the envelope will quote it.
        if not isinstance(error, HarnessError):
            logger.exception("%s failed", agent.spec.agent_id)
        return Fail("agent-error", brief(f"{type(error).__name__}: {error}")).result
    return {"outcome": {"status": "succeeded", "statement": call.statement}, "payload": payload}


def agent_app(agent: Agent, url: str, token: str) -> ASGIApp:
    card, client = wire.agent_card(agent.spec, url), cache(Client)

    async def answer(message: a2a.SendMessageRequest) -> a2a.Task:
        request = wire.read_parts(message.message.parts)
        try:
            Request.model_validate(request)
            call = Call(request, wire.metadata_of(message), client)
        except ValidationError as error:
            raise CallerError(f"The request is invalid: {faults(error)}.") from None
        result = await _result(agent, call)
        reply = call._reply(result, rests_on_input=agent.spec.grounding_mode != "retrieval")  # noqa: SLF001
        return wire.completed_task(message, wire.AGENT_RESULT, wire.data_part(reply))

    async def show_card(request: object) -> JSONResponse:
        return JSONResponse(card)

    return guarded(Router([Route(wire.CARD_PATH, show_card), rpc_route(answer)]), token)
