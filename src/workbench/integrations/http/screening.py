"""Which requests are calls, and which of the others a replay lets out."""

import functools
import re
from collections import Counter

from workbench.calls.call import in_model_call
from workbench.calls.recording import (
    OpenSession,
    RecordingContext,
    instrumented,
    notebook_recording,
    session_here,
    watching_traffic,
)
from workbench.integrations import recent
from workbench.integrations.http.call import HttpCall
from workbench.integrations.http.request import Request
from workbench.integrations.wire import may_be_route
from workbench.util.callers import callers
from workbench.values.lenient import as_dict, first_text

_MCP_METHOD = re.compile(
    r"initialize|ping|server/discover|(notifications|tools|resources|prompts|subscriptions)/.*"
    r"|logging/setLevel|completion/complete|tasks/(get|list|result)"
)

_may_be_route = functools.lru_cache(256)(may_be_route)

running_mcp_tools = Counter[str]()
"""The MCP client sends a tool's request from a task of its own, and so not from within the call."""


def is_watched(url: str) -> bool:
    """If not, the request is none of our business, and must cost next to nothing."""
    if _may_be_route(url):
        return True
    session = session_here() if watching_traffic else None
    return session is not None and (session.http or session.replayer is not None)


def needs_body(request: Request) -> bool:
    session = session_here()
    if not (request.route or (session and (session.http or session.replayer))):
        return False
    if in_model_call() or request.is_seen or "upgrade" in request.headers:
        return False
    if request.route and (
        request.route.format.takes_forms or "form-data" not in request.content_type
    ):
        return True
    # Unless asked for, no upload is held up by being read.
    return bool(session and (session.http or "json" in request.content_type))


def screen(request: Request) -> HttpCall | None:
    """The call that it is, or None if it is to be passed on. A replay may raise a miss."""
    session = session_here()
    replayer = session.replayer if session else None
    if request.body is None and not replayer:
        return None
    if in_model_call() or request.is_seen:
        return None
    call = HttpCall(request, _recording(session))
    if call.route and request.body is not None:
        if call.recording:
            recent.remember(f"{call.route.format.api} {call.route.path}", request.endpoint())
        return call if call.is_intercepted else None
    if not session or request.is_telemetry or (request.is_in_process and not request.is_of_sdk):
        return None
    is_mcp = _is_mcp(call)
    is_kept = session.http and request.body is not None and not (request.is_sign_in or is_mcp)
    if is_kept and not callers().is_importing and (not replayer or replayer.expects(call)):
        return call
    if replayer:
        target = f"{request.method} {request.host}{request.path}"
        if request.writes and not is_mcp:
            replayer.outside.write(target, request.url)
        else:
            replayer.outside.note("read", target, by="mcp" if is_mcp else None)
    return None


def _recording(session: OpenSession | None) -> RecordingContext | None:
    if session and session.sees_requests:
        return session.recording
    found = session.recording if session else notebook_recording()
    return found if found and found.journal in instrumented.addressed() else None


def _is_mcp(call: HttpCall) -> bool:
    """Its handshake and its lists change nothing."""
    body = as_dict(call.arguments)
    if "jsonrpc" not in body:
        return "mcp-session-id" in call.request.headers and call.request.method != "POST"
    method = first_text(body, "method")
    if method == "tools/call":
        return running_mcp_tools[first_text(as_dict(body.get("params")), "name") or ""] > 0
    return method is None or _MCP_METHOD.fullmatch(method) is not None
