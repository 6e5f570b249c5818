"""The harness as an A2A agent, with a skill for each of its own."""

from collections.abc import Iterable
from importlib.metadata import version

import httpx2

from workbench.harness.contract.documents import Json
from workbench.harness.contract.spec import AgentSpec
from workbench.harness.errors import CallerError, HarnessError
from workbench.harness.files import parse_json
from workbench.harness.runtime.conductor import Conductor
from workbench.harness.transport import wire
from workbench.harness.transport.rpc import rpc_route
from workbench.util.extras import needs

with needs("harness", "The agent harness"):
    from a2a import types as a2a

ENVELOPE = "envelope"

_GRANTS = {wire.DELEGATION_TOKEN, wire.HARNESS_TOKEN}
_ABOUT = "Runs agents under a policy. Send a request of the contract, and get its envelope."


class A2aEndpoint:
    def __init__(self, conductor: Conductor, public_url: str | None) -> None:
        self._conductor, self._public_url = conductor, public_url
        self._for_callers = httpx2.ASGITransport(rpc_route(self._answer))
        self._for_agents = httpx2.ASGITransport(rpc_route(conductor.answer_callback))

    async def card(self, url: str) -> Json:
        specs = [
            AgentSpec.model_construct(**each) for each in (await self._conductor.agents())["agents"]
        ]
        return wire.new_card(
            "Workbench harness",
            _ABOUT,
            version("agent-workbench"),
            (self._public_url or url).rstrip("/").removesuffix(wire.RPC_PATH),
            [wire.skill_of(spec) for spec in specs],
        )

    def holds_grant(self, body: bytes) -> bool:
        """Whether the call's metadata has the token of an agent that is still running."""
        try:
            params = parse_json(body, "The body")["params"]
            metadata = params.get("metadata", {}) | params["message"].get("metadata", {})
            return any(self._conductor.knows_token(metadata.get(key, "")) for key in _GRANTS)
        except (HarnessError, LookupError, TypeError, AttributeError):
            return False

    async def post(
        self, body: bytes, headers: Iterable[tuple[str, str]], *, from_agent: bool
    ) -> tuple[int, str, bytes]:
        """The SDK's status, content type and body, in this process. An agent may only call back."""
        own = [(k.encode(), v.encode()) for k, v in headers if k.lower().startswith("a2a-")]
        address = f"http://harness.invalid{wire.RPC_PATH}"
        request = httpx2.Request("POST", address, headers=own, content=body)
        app = self._for_agents if from_agent else self._for_callers
        reply = await app.handle_async_request(request)
        return reply.status_code, reply.headers["Content-Type"], await reply.aread()

    async def _answer(self, call: a2a.SendMessageRequest) -> a2a.Task:
        # Or a child whose parent has ended would run as a request of its own.
        if wire.metadata_of(call).keys() & _GRANTS:
            return await self._conductor.answer_callback(call)
        try:
            request = wire.read_parts(call.message.parts)
        except HarnessError as error:
            why = str(error).rstrip(".")
            raise CallerError(f"Send the request as one data part: {why}.") from None
        invocation = await self._conductor.submit(request)
        return wire.completed_task(call, ENVELOPE, wire.data_part(invocation.envelope))
