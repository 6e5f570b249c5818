"""Calling an A2A server, within limits of time and size."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

import httpx2

from workbench.harness.contract.documents import Json
from workbench.harness.errors import AgentError, HarnessError, brief
from workbench.harness.files import parse_json
from workbench.harness.transport import wire
from workbench.util.extras import needs
from workbench.values.limits import MIB

with needs("harness", "The agent harness"):
    from a2a import types as a2a
    from a2a.client import ClientCallContext
    from a2a.client.card_resolver import parse_agent_card
    from a2a.client.transports.jsonrpc import JsonRpcTransport

_CARD_BYTES = 4 * MIB
_most_bytes: ContextVar[float] = ContextVar("workbench_reply_bytes")


class _Capped(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, most: float) -> None:
        self._stream, self._most = stream, most

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            if (size := size + len(chunk)) > self._most:
                raise AgentError(f"its reply is larger than {self._most / MIB:g} MiB")
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()


async def _cap(response: httpx2.Response) -> None:
    if response.status_code in (401, 403):
        raise AgentError(f"it refused the token (HTTP {response.status_code})")
    if response.headers.get("Content-Encoding", "identity") != "identity":
        raise AgentError("its reply is compressed, which was not asked for")
    assert isinstance(response.stream, httpx2.AsyncByteStream)
    response.stream = _Capped(response.stream, _most_bytes.get())


@asynccontextmanager
async def _within(seconds: float | None, most_bytes: float) -> AsyncIterator[None]:
    _most_bytes.set(most_bytes)
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise AgentError(f"it did not answer within {seconds:g} s") from None
    except AgentError:
        raise
    # Whatever a stranger's reply makes a parser raise is that reply's fault.
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, httpx2.TransportError) else error
        if isinstance(cause, httpx2.ConnectError):
            raise AgentError("it can't be reached") from error
        if isinstance(cause, httpx2.NetworkError | httpx2.RemoteProtocolError):
            raise AgentError("it closed the connection before it had answered") from error
        raise AgentError(brief(error) or type(error).__name__) from error


def _bearer(token: str | None) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"} if token else {}


class Client:
    """For one event loop. Each failure is an `AgentError`."""

    def __init__(self) -> None:
        self._http = httpx2.AsyncClient(
            # Shorter than servers keep a connection, so none is reused as it closes.
            limits=httpx2.Limits(max_connections=None, keepalive_expiry=2),
            timeout=None,
            trust_env=False,
            headers={"Accept-Encoding": "identity", "A2A-Version": "1.0"},
            event_hooks={"response": [_cap]},
        )

    async def card(self, url: str, token: str | None, seconds: float) -> Json:
        async with _within(seconds, _CARD_BYTES):
            response = await self._http.get(url + wire.CARD_PATH, headers=_bearer(token))
            if not response.is_success:
                raise HarnessError(f"its card gave HTTP {response.status_code}")
            card = parse_json(response.content, "its card")
            if not isinstance(card, dict):
                raise HarnessError("its card is not a JSON object")
            parse_agent_card(response.json())
            return card

    async def send(
        self,
        endpoint: str,
        token: str | None,
        call: a2a.SendMessageRequest,
        artifact: str,
        *,
        seconds: float | None,
        most_bytes: float,
    ) -> Json:
        """What the one artifact of the completed task holds."""
        async with _within(seconds, most_bytes):
            transport = JsonRpcTransport(self._http, a2a.AgentCard(), endpoint)
            context = ClientCallContext(service_parameters=_bearer(token))
            task = (await transport.send_message(call, context=context)).task
            if task.status.state != a2a.TaskState.TASK_STATE_COMPLETED:
                said = " ".join(part.text for part in task.status.message.parts)
                raise HarnessError(f"it did not complete the task. {said}".strip(". "))
            if [each.name for each in task.artifacts] != [artifact]:
                raise HarnessError(f"its task must have one artifact, named {artifact}")
            return wire.read_parts(task.artifacts[0].parts)

    async def close(self) -> None:
        await self._http.aclose()
