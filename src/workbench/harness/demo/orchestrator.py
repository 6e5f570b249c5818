"""Passes a chat message on to another agent, by fixed rules."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from pydantic import Field

from workbench.harness import Abstain, Call, HarnessError, agent
from workbench.harness.contract.documents import Json
from workbench.harness.demo.base import VERSION, Closed

_HELP = 'Try "hello NAME", "standards for TOPIC", "review metadata for TITLE" or "@agent.id TEXT".'
_INPUTS: dict[str, Callable[[str], Json]] = {
    "example.hello": lambda text: {"schema_class": "Salutation", "greeted_name": text or "there"},
    "advisor.standards": lambda text: {"schema_class": "DatasetProfile", "title": text},
    "advisor.quality": lambda text: {"schema_class": "MetadataRecord", "title": text},
}
_RULES = {
    "example.hello": r"^(?:hello|hi|greet)\b[\s,!.]*(.*)",
    "advisor.standards": r"\bstandards\s+for\s+(.+)",
    "advisor.quality": r"\breview\s+metadata\s+for\s+(.+)",
}


class Turn(Closed):
    role: Literal["user", "agent"]
    turn_text: str
    turn_agent_id: str | None = None
    turn_agent_version: str | None = None
    turn_invocation_id: str | None = None


class Message(Closed):
    message_text: str
    history: list[Turn] = Field([])


class Reply(Closed):
    reply_text: str
    reply_derivation: Literal["template"] = "template"


def _route(text: str) -> tuple[str, Json] | None:
    if addressed := re.fullmatch(r"@(\S+)\s*(.*)", text, re.DOTALL):
        agent_id, rest = addressed.groups()
        if agent_id.lower() in _INPUTS:
            agent_id = agent_id.lower()
        with suppress(ValueError):
            if isinstance(document := json.loads(rest), dict):
                return agent_id, document
        if agent_id in _INPUTS:
            return agent_id, _INPUTS[agent_id](rest)
        return agent_id, {"schema_class": "Message", "message_text": rest}
    for agent_id, pattern in _RULES.items():
        if found := re.search(pattern, text, re.IGNORECASE | re.DOTALL):
            return agent_id, _INPUTS[agent_id](found[1].rstrip("!.? "))
    return None


def _relayed(envelope: Json) -> str:
    outcome, payload = envelope["outcome"], envelope.get("payload", {})
    if outcome["status"] == "succeeded":
        return str(
            payload.get("greeting_text") or payload.get("reply_text") or outcome["statement"]
        )
    detail = envelope.get("problem", {}).get("detail", "")
    said = " ".join(dict.fromkeys(filter(None, [outcome["statement"], detail])))
    return f"{envelope['agent_id']} {outcome['status']}: {said}"


@agent(
    "orchestrator.stub",
    version=VERSION,
    grounding="delegation",
    derivations={"reply_text": {"how": "template", "recorded_in": "reply_derivation"}},
)
async def orchestrator(message: Message, call: Call) -> Reply:
    """Passes a message to the agent that its words call for, and relays the outcome."""
    if (route := _route(message.message_text.strip())) is None:
        raise Abstain("outside_agent_scope", f"No rule matches that. {_HELP}")
    if not call.may_delegate:
        raise Abstain("capability_not_implemented", "This call has no leave to delegate.")
    try:
        child = await call.delegate(*route)
    except HarnessError as error:
        raise Abstain("not_applicable", f"The harness refused to pass that on. {error}") from None
    call.statement = f"Relayed the outcome of {route[0]}."
    return Reply(reply_text=_relayed(child.content))
