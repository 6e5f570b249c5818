"""An ASGI application on loopback."""

import socket
from hmac import compare_digest

from workbench.harness.errors import HarnessError
from workbench.util.extras import needs
from workbench.values.limits import DEFAULT_LIMITS, MIB

with needs("harness", "The agent harness"):
    import uvicorn
    from starlette.datastructures import Headers
    from starlette.responses import PlainTextResponse
    from starlette.types import ASGIApp, Receive, Scope, Send

LOOPBACK = "127.0.0.1"


def guarded(app: ASGIApp, token: str | None) -> ASGIApp:
    """Demands the bearer token, if there is one, and a body of a stated, bounded length."""

    def refusal(scope: Scope) -> PlainTextResponse | None:
        headers, most = Headers(scope=scope), DEFAULT_LIMITS.request_bytes
        scheme, _, offered = headers.get("Authorization", "").partition(" ")
        if token and not (
            scheme.lower() == "bearer" and compare_digest(offered.encode(), token.encode())
        ):
            return PlainTextResponse("This needs a token.", 401, {"WWW-Authenticate": "Bearer"})
        if "Transfer-Encoding" in headers:
            return PlainTextResponse("A request needs a Content-Length.", 411)
        if int(headers.get("Content-Length", 0)) > most:
            return PlainTextResponse(f"A request has at most {most // MIB} MiB.", 413)
        return None

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (refusal(scope) or app)(scope, receive, send)

    return guard


class Listener:
    """Has its address at once. Callers wait in the socket's queue until it serves."""

    def __init__(self, port: int = 0) -> None:
        try:
            self._socket = socket.create_server((LOOPBACK, port), backlog=1024)
        except OSError as error:
            raise HarnessError(f"Port {port} can't be used: {error.strerror}.") from None
        # Or each reply waits 40 ms between its headers and its body.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://{LOOPBACK}:{self._socket.getsockname()[1]}"
        self._server: uvicorn.Server | None = None
        self._stopped = False

    async def serve(self, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app, log_config=None, access_log=False, lifespan="off", ws="none", interface="asgi3"
        )
        self._server = uvicorn.Server(config)
        with self._socket:
            if not self._stopped:
                await self._server.serve([self._socket])

    def stop(self) -> None:
        """From any thread. `serve` returns without waiting for the calls in progress."""
        self._stopped = True
        if self._server:
            self._server.should_exit = self._server.force_exit = True
