"""The messages, tasks and cards of the contract, as A2A's types."""

import json
import os
from typing import Any
from uuid import uuid4

from google.protobuf import json_format

from workbench.harness.contract.documents import Json
from workbench.harness.contract.hashing import canonical
from workbench.harness.contract.numbers import whole_numbers
from workbench.harness.contract.spec import SPEC_EXTENSION, AgentSpec
from workbench.harness.errors import HarnessError
from workbench.harness.files import parse_json
from workbench.util.extras import needs

with needs("harness", "The agent harness"):
    from a2a import types as a2a
    from a2a.utils import telemetry

# Or each call leaves seven spans of the SDK's own workings in the user's traces.
if telemetry.ENABLED_ENV_VAR not in os.environ:
    telemetry.disable_tracing()

RPC_PATH = "/a2a"
CARD_PATH = "/.well-known/agent-card.json"
AGENT_RESULT = "agent-result"
ENVELOPE_JSON = "envelope-json"
RESULT_JSON = "result-json"

INPUT_REF = "dd.input_ref"
INPUT_HASH = "dd.input_hash"
TRACEPARENT = "traceparent"
DELEGATE_URL = "dd.delegate_url"
DELEGATION_TOKEN = "dd.delegation_token"
HARNESS_URL = "dd.harness_url"
HARNESS_TOKEN = "dd.harness_token"
RESUMES = "dd.resumes"

_EXACT = "dd.exact_json"
_SMALL = 64 * 1024


def data_part(value: Json) -> a2a.Part:
    """The exact text comes along, since protobuf shuffles keys and turns 1 into 1.0.

    A large value has it only where its hash would change.
    """
    part = a2a.Part()
    try:
        json_format.ParseDict(value, part.data)
    except (json_format.Error, OverflowError) as error:
        raise HarnessError(f"it can't be sent over A2A: {error}") from None
    exact = json.dumps(value)
    if len(exact) <= _SMALL or canonical(_data(part)) != canonical(value):
        part.metadata[_EXACT] = exact
    return part


def text_part(value: object) -> a2a.Part:
    return a2a.Part(text=json.dumps(value), media_type="application/json")


def _data(part: a2a.Part) -> Any:
    return whole_numbers(json_format.MessageToDict(part.data))


def read_parts(parts: Any) -> Json:
    """The one JSON object that a message or an artifact holds."""
    if len(parts) != 1:
        raise HarnessError(f"there are {len(parts)} parts, not one")
    (part,) = parts
    if _EXACT in part.metadata:
        value = parse_json(str(part.metadata[_EXACT]), _EXACT)
    else:
        value = _data(part) if part.HasField("data") else parse_json(part.text, "the part")
    if not isinstance(value, dict):
        raise HarnessError("the part is not a JSON object")
    return value


def new_call(data: Json, metadata: dict[str, str]) -> a2a.SendMessageRequest:
    message = a2a.Message(message_id=str(uuid4()), role=a2a.Role.ROLE_USER, parts=[data_part(data)])
    # A2A has two places for metadata, and libraries differ in which they show an agent.
    message.metadata.update(metadata)
    return a2a.SendMessageRequest(message=message, metadata=message.metadata)


def metadata_of(call: a2a.SendMessageRequest) -> dict[str, str]:
    given = [*call.metadata.items(), *call.message.metadata.items()]
    return {key: value for key, value in given if isinstance(value, str)}


def completed_task(call: a2a.SendMessageRequest, artifact: str, part: a2a.Part) -> a2a.Task:
    return a2a.Task(
        id=str(uuid4()),
        context_id=call.message.context_id or str(uuid4()),
        status=a2a.TaskStatus(state=a2a.TaskState.TASK_STATE_COMPLETED),
        artifacts=[a2a.Artifact(artifact_id=str(uuid4()), name=artifact, parts=[part])],
    )


def skill_of(spec: AgentSpec) -> Json:
    return {
        "id": spec.agent_id,
        "name": spec.agent_id,
        "description": spec.description or spec.agent_id,
        "tags": [spec.action_class, spec.grounding_mode],
    }


def new_card(name: str, description: str, version: str, url: str, skills: list[Json]) -> Json:
    """As JSON rather than protobuf, which would shuffle the fields of a schema."""
    interface = {"url": url + RPC_PATH, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
    return {
        "name": name,
        "description": description or name,
        "version": version,
        "supportedInterfaces": [interface],
        "capabilities": {"streaming": False},
        "securitySchemes": {"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}},
        "securityRequirements": [{"schemes": {"bearer": {}}}],
        "defaultInputModes": ["application/json"],
        "defaultOutputModes": ["application/json"],
        "skills": skills,
    }


def agent_card(spec: AgentSpec, url: str) -> Json:
    card = new_card(spec.agent_id, spec.description, spec.version, url, [skill_of(spec)])
    card["capabilities"]["extensions"] = [{"uri": SPEC_EXTENSION, "params": spec.to_json()}]
    return card
