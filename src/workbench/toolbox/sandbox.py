"""The host's side of a tool sandbox, whatever the runtime runs in."""

from __future__ import annotations

import asyncio
import json
import logging
import secrets
import warnings
import weakref
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from workbench.calls.call import Call
from workbench.calls.recording import RecordingContext
from workbench.events.bus import EventBus
from workbench.toolbox.errors import SandboxWarning, ToolSandboxError, ValidationError
from workbench.toolbox.events import emit, report
from workbench.toolbox.library_access import LibraryAccess
from workbench.toolbox.models import (
    AGENT_KEY,
    EVENTS_KEY,
    EXECUTION_KEY,
    UNENFORCED_URI,
    ExecutionResult,
    GeneratedToolSpec,
    PendingTool,
    PersistedTool,
    failure,
)
from workbench.toolbox.recording import as_tool_call
from workbench.toolbox.settings import PromotionPolicy, Settings, check_positive
from workbench.toolbox.validation import validate_code, validate_name

if TYPE_CHECKING:
    from workbench.toolbox.client import RuntimeClient
    from workbench.toolbox.tokens import Scope

T = TypeVar("T")

logger = logging.getLogger(__name__)

OPEN: weakref.WeakValueDictionary[str, ToolSandbox] = weakref.WeakValueDictionary()
"""The sandboxes that are entered, by a key that a view may hold."""

_SLACK_SECONDS = 60
_LIBRARY_CALL_SECONDS = 3600


class ToolSandbox(ABC):
    """Runs generated tools for one user and session, from `async with` until the block ends."""

    _backend: ClassVar[str]

    def __init__(
        self,
        *,
        user_id: str,
        session_id: str,
        allowed_packages: Iterable[str] | None = None,
        memory_mb: int = 2048,
        cpus: float = 2.0,
        pids_limit: int = 512,
        promotion_policy: PromotionPolicy = "threshold",
        promotion_threshold: int = 3,
        install_timeout_s: float = 120,
        host_port: int | None = None,
        hmac_secret: str | bytes | None = None,
        bus: EventBus | None = None,
        jwt_ttl_s: float = 3600,
    ) -> None:
        check_positive(cpus=cpus, jwt_ttl_s=jwt_ttl_s)
        secret = secrets.token_bytes(32) if hmac_secret is None else hmac_secret
        self._settings = Settings(
            user_id=user_id,
            session_id=session_id,
            secret=secret.encode() if isinstance(secret, str) else secret,
            allowed_packages=frozenset(_names(allowed_packages)),
            promotion_policy=promotion_policy,
            promotion_threshold=promotion_threshold,
            install_timeout_s=install_timeout_s,
            memory_mb=memory_mb,
            pids_limit=pids_limit,
        )
        self.bus = bus
        self.unenforced: tuple[str, ...] = ()
        """Once entered: what tool code is not kept from on this machine, a sentence each."""
        self._cpus, self._host_port, self._ttl_s = cpus, host_port, jwt_ttl_s
        self.recording: RecordingContext | None = None
        self._key = secrets.token_hex(8)
        self._port: int | None = None
        self._client: RuntimeClient | None = None
        self._stop: Callable[[], object] | None = None
        self.operator = LibraryAccess(self)

    @property
    def user_id(self) -> str:
        return self._settings.user_id

    @property
    def session_id(self) -> str:
        return self._settings.session_id

    @property
    def published_port(self) -> int | None:
        return self._port

    @property
    def mcp_url(self) -> str | None:
        return f"http://127.0.0.1:{self._port}/mcp" if self._port else None

    def mint_agent_token(self) -> str:
        """For an MCP client that may run code and call the library's tools."""
        return self._mint("agent")

    def mint_operator_token(self) -> str:
        """For one that may also promote and forget tools."""
        return self._mint("operator")

    def _mint(self, scope: Scope) -> str:
        from workbench.toolbox.tokens import mint

        return mint(self._settings, scope, self._ttl_s)

    @abstractmethod
    def _start(self, cleanup: ExitStack) -> int:
        """Block until the runtime has a port. Whatever is started goes on `cleanup` at once."""

    async def _greet(self, client: RuntimeClient) -> list[str]:
        """The first request, which tells what the runtime can't enforce."""
        return list(await client.read(UNENFORCED_URI))

    def _identity(self) -> dict[str, str]:
        return {"user_id": self.user_id, "session_id": self.session_id[:8]}

    async def __aenter__(self) -> Self:
        if self._stop:
            raise ToolSandboxError("This sandbox has been entered already")
        cleanup = ExitStack()
        # Also for a sandbox that is never left, as happens in a notebook.
        self._stop = weakref.finalize(self, cleanup.close)
        try:
            client = await _to_the_end(lambda: self._connect(cleanup))
            self.unenforced = tuple(await self._greet(client))
            for sentence in self.unenforced:
                warnings.warn(sentence, SandboxWarning, stacklevel=2)
            self._client, OPEN[self._key] = client, self
            started = {**self._identity(), "backend": self._backend, "host_port": self._port}
            await emit(self.bus, "docker.session_started", None, **started)
        except BaseException:
            try:
                await self._release()
            except ToolSandboxError as error:
                logger.warning("A sandbox that did not start could not be removed: %s", error)
            raise
        return self

    def _connect(self, cleanup: ExitStack) -> RuntimeClient:
        from workbench.toolbox.client import RuntimeClient

        self._port = self._start(cleanup)
        return RuntimeClient(str(self.mcp_url), self._settings)

    async def __aexit__(self, *error: object) -> None:
        if self._client:
            ended = {**self._identity(), "backend": self._backend}
            try:
                await self._release()
            finally:
                await emit(self.bus, "docker.session_ended", None, **ended)

    async def _release(self) -> None:
        stop, self._stop, self._client, self._port = self._stop, None, None, None
        OPEN.pop(self._key, None)
        if stop:
            await _to_the_end(stop)

    async def validate(self, code: str, *, allowed_imports: Collection[str]) -> None:
        """Raise `ValidationError`, with each problem and its line. It needs no running sandbox."""
        validate_code(code, _names(allowed_imports))

    async def execute(
        self,
        code: str,
        *,
        args: Mapping[str, Any],
        allowed_imports: Collection[str],
        timeout_s: float = 5.0,
        memory_mb: int = 128,
        agent_id: str | None = None,
        dependencies: Sequence[str] | None = None,
        tool_name: str | None = None,
        description: str = "",
        parameters: Mapping[str, Any] | None = None,
    ) -> ExecutionResult:
        """Run the body of a function. Any failure is a result with `success=False`.

        Code with a `tool_name` can be promoted, and then keeps `description` and `parameters`.

        By default the code gets 5 seconds and 128 MB.
        """
        details = {
            "code": code,
            "allowed_imports": sorted(_names(allowed_imports)),
            "dependencies": _names(dependencies),
            "agent_id": "default" if agent_id is None else agent_id,
        }
        request = {
            **details,
            "args": dict(args),
            "timeout_s": timeout_s,
            "memory_mb": memory_mb,
            "tool_name": tool_name,
            "description": description,
            "parameters": dict(parameters or {}),
        }

        async def run() -> ExecutionResult:
            patience = max(timeout_s, 0) + self._settings.install_timeout_s + _SLACK_SECONDS
            text, refused, _ = await self.call_as(
                "agent", "execute_python", request, agent_id, patience
            )
            is_result = not refused or text.startswith("{")
            return ExecutionResult(**json.loads(text)) if is_result else failure(text)

        return await self._invoke(tool_name, agent_id, args, details, run)

    async def call_tool(
        self, name: str, args: Mapping[str, Any] | None = None, *, agent_id: str | None = None
    ) -> ExecutionResult:
        """Call the latest version of a tool in the user's library.

        The tool keeps its own limits, and its dependencies must be allowed in this session too.
        """
        given = dict(args or {})

        async def run() -> ExecutionResult:
            validate_name(name)
            text, failed, meta = await self.call_as(
                "agent", name, given, agent_id, _LIBRARY_CALL_SECONDS
            )
            if EXECUTION_KEY not in meta:
                return failure(text)
            output = None if failed else json.loads(text)
            return ExecutionResult(**meta[EXECUTION_KEY], output=output)

        return await self._invoke(name, agent_id, given, {"agent_id": agent_id or "default"}, run)

    async def list_tools(self) -> list[PersistedTool]:
        """The latest version of each tool in the user's library, without its code."""
        return await self._step("list_tools", self.operator.tools)

    async def pending_tools(self) -> list[PendingTool]:
        """The tools that have worked in this session, and wait for approval."""
        return await self._step("pending_tools", self.operator.pending)

    async def approve_tool(
        self, name: str, implementation_hash: str | None = None
    ) -> PersistedTool:
        """Save a pending tool. The hash chooses among several of one name."""
        return await self._step("approve_tool", self.operator.approve, name, implementation_hash)

    async def decline_tool(self, name: str, implementation_hash: str | None = None) -> None:
        """Take a tool off the pending list, for the rest of the session."""
        await self._step("decline_tool", self.operator.decline, name, implementation_hash)

    async def promote_tool(self, spec: GeneratedToolSpec) -> PersistedTool:
        """Validate a tool and save it, under any policy."""
        return await self._step("promote_tool", self.operator.promote, spec)

    async def forget_tool(self, name: str, version: int | None = None) -> int:
        """Delete one version, or all. Gives how many were deleted."""
        return await self._step("forget_tool", self.operator.forget, name, version)

    async def _step(self, name: str, run: Callable[..., Awaitable[T]], *given: object) -> T:
        return await Call(f"toolbox.{name}", {"args": given}, recording=self.recording).arun(
            lambda: run(*given)
        )

    async def _invoke(
        self,
        name: str | None,
        agent_id: str | None,
        args: object,
        details: dict[str, Any],
        run: Callable[[], Awaitable[ExecutionResult]],
    ) -> ExecutionResult:
        async def reported() -> ExecutionResult:
            try:
                result = await run()
            except (ToolSandboxError, ValidationError) as error:
                result = failure(error)
            await report(self.bus, name, agent_id, result)
            return result

        return await as_tool_call(self.recording, name or "execute_python", args, details, reported)

    def connection(self) -> RuntimeClient:
        if self._client is None:
            raise ToolSandboxError("The sandbox is not running: enter it with `async with`")
        return self._client

    async def call_as(
        self,
        scope: Scope,
        name: str,
        arguments: dict[str, Any],
        agent_id: str | None = None,
        timeout_s: float = _SLACK_SECONDS,
    ) -> tuple[str, bool, dict[str, Any]]:
        """Call an MCP tool, and put the events that it caused on the bus."""
        text, failed, meta = await self.connection().call(
            scope, name, arguments, {AGENT_KEY: agent_id or "default"}, timeout_s
        )
        for event_type, data in meta.get(EVENTS_KEY, ()):
            if event_type == "tool.save_failed":
                logger.warning("%(tool_name)s could not be saved: %(error)s", data)
            await emit(self.bus, event_type, agent_id, **data)
        return text, failed, meta


def _names(names: Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


async def _to_the_end(work: Callable[[], T]) -> T:
    """On a thread. If the task is cancelled it still waits, so that nothing is left half done."""
    done = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(done)
    except asyncio.CancelledError:
        while not done.done():
            with suppress(asyncio.CancelledError, Exception):
                await asyncio.shield(done)
        raise
