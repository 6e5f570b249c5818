"""DSPy: its modules, tools and cache, and the sockets that it opens itself."""

import functools
import importlib
import importlib.util
from collections.abc import Callable
from typing import Any

import dspy
from dspy.clients.cache import Cache

from workbench.integrations.base import Integration
from workbench.integrations.frameworks.common import AgentRun, FrameworkTool, spanning
from workbench.integrations.http.exchange import Exchange, Live, Passing, exchange_for, without
from workbench.integrations.http.request import Changed, Request
from workbench.integrations.http.screening import needs_body
from workbench.integrations.http.standard import path_in
from workbench.integrations.kept_state import StateRead, copies_here, unless_replaying
from workbench.interop.live_span import is_instrumented_by_user

_TRANSPORTS = "dspy._vendor.lm15.transports"


def install(integration: Integration) -> None:
    for name, is_async in (("__call__", False), ("acall", True)):
        integration.patch(dspy.Tool, name, functools.partial(_use, is_async))
        integration.patch(dspy.Module, name, spanning(None, _describe, _shown))
    integration.patch(Cache, "get", _look_up)
    integration.patch(Cache, "put", unless_replaying)
    # Earlier releases send every request through LiteLLM.
    if importlib.util.find_spec("dspy._vendor"):
        library = importlib.import_module(_TRANSPORTS)
        integration.patch(library.StdlibTransport, "stream", functools.partial(_send, library))
        integration.patch(
            library.StdlibAsyncTransport, "_do_stream", functools.partial(_asend, library)
        )


def _describe(module: Any, /, *args: Any, **kwargs: Any) -> AgentRun | None:
    is_agent = not dspy.settings.caller_modules or hasattr(module, "tools")
    if not is_agent and is_instrumented_by_user("dspy"):
        return None
    given = {name: value for name, value in kwargs.items() if name not in ("history", "tools")}
    return AgentRun(type(module).__name__, given or args, is_agent)


def _shown(result: Any) -> Any:
    if not isinstance(result, dspy.Prediction):
        return result
    return {name: value for name, value in result.items() if name not in ("history", "trajectory")}


def _use(is_async: bool, method: Callable[..., Any], tool: Any, /, **kwargs: Any) -> Any:
    # Its own tools, such as `submit`, only end the loop.
    if str(getattr(tool.func, "__module__", "")).startswith("dspy.predict.react"):
        call = FrameworkTool(tool.name, kwargs)
        call.is_recorded = call.is_watched = False
    else:
        call = FrameworkTool(tool.name, kwargs, tool.func)
    return call.make(is_async, lambda: method(tool, **call.arguments))


def _look_up(
    method: Callable[..., Any], cache: Any, request: Any, ignored_args_for_cache_key: Any = None
) -> Any:
    ignored = ignored_args_for_cache_key or ()
    if not (cache.enable_memory_cache or cache.enable_disk_cache) and copies_here() is None:
        return method(cache, request, ignored_args_for_cache_key)
    read = StateRead("cache", {k: v for k, v in request.items() if k not in ignored})
    if read.is_missing:
        return None
    return read.run(lambda: method(cache, request, ignored_args_for_cache_key))


def _request(given: Any) -> Request:
    request = Request(given.method, path_in(given.url), lambda: given.url, dict(given.headers))
    request.body = given.body if needs_body(request) else None
    return request


def _changed(given: Any, body: bytes | None) -> Any:
    if body is not None:
        given.body, given.headers = body, without(given.headers, "content-length")
    return given


def _live(response: Any, chunks: Any, close: Callable[[], Any]) -> Live:
    return Live(response.status, without(response.headers, "content-encoding"), chunks, close)


def _head(exchange: Exchange) -> dict[str, Any]:
    told = {"status": exchange.status, "headers": exchange.headers}
    return {**told, "reason": "", "http_version": "HTTP/1.1"}


def _send(library: Any, stream: Callable[..., Any], transport: Any, request: Any) -> Any:
    if not (exchange := exchange_for(seen := _request(request))):
        with Passing(seen):
            return stream(transport, request)

    def send(changed: Changed | None) -> Live:
        response = stream(transport, _changed(request, changed and changed.body))
        return _live(response, iter(response), response.close)

    exchange.start(send)
    body = {"chunks": exchange.chunks(), "release": lambda _: exchange.close()}
    return library.TransportResponse(**_head(exchange), **body)


async def _asend(library: Any, stream: Callable[..., Any], transport: Any, request: Any) -> Any:
    if not (exchange := exchange_for(seen := _request(request))):
        with Passing(seen):
            return await stream(transport, request)

    async def send(changed: Changed | None) -> Live:
        response = await stream(transport, _changed(request, changed and changed.body))
        return _live(response, aiter(response), response.aclose)

    await exchange.astart(send)
    body = {"chunks": exchange.achunks(), "release": lambda _: exchange.aclose()}
    return library.AsyncTransportResponse(**_head(exchange), **body)
