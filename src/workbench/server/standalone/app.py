"""The standalone server: its routes, and its life."""

from __future__ import annotations

import asyncio
import errno
import re
from contextlib import ExitStack, closing
from ipaddress import ip_address
from secrets import token_hex
from socket import gaierror
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from tornado import web
from tornado.httpserver import HTTPServer
from tornado.ioloop import PeriodicCallback
from tornado.netutil import bind_sockets

from workbench.errors import WorkbenchError
from workbench.interop.forwarding.endpoint import Endpoint
from workbench.interop.forwarding.live import Forwarding
from workbench.interop.forwarding.tails import ReceivedSource
from workbench.interop.receiver import Receiver
from workbench.journal.journal import Journal
from workbench.journal.reader import Reader
from workbench.journal.stores.open import StoreLocation, open_store
from workbench.server import shared_routes as shared
from workbench.server.standalone import harness
from workbench.server.standalone.guard import Guarded
from workbench.server.standalone.otlp import OtlpHandler, OtlpIntake
from workbench.server.target import Target
from workbench.values.limits import DEFAULT_LIMITS, MIB, Limits
from workbench.values.redaction import DEFAULT_REDACTOR, Redactor
from workbench.widgets import page

if TYPE_CHECKING:
    from workbench.harness.site.loading import Site
    from workbench.harness.web.service import HarnessService

LOOPBACK = "127.0.0.1"

_TOKEN = re.compile(r"[\w.~-]{16,}", re.ASCII)
_BODY_SECONDS = 120
_QUIET_CHECK_MS = 10_000


class Served(Guarded):
    """There is one store, and whoever has the token may do all with it."""

    def target(self) -> Target:
        target: Target = self.settings["target"]
        return target


class PageHandler(Guarded):
    def get(self) -> None:
        self.write(page.opening("Workbench", page.policy("served", figures=True)))
        self.write("<noscript>The cockpit needs JavaScript.</noscript>\n")
        if self.settings["service"]:
            self.write('<template id="wb-has-viewer"></template>\n')
        self.write(page.ending("served"))


class NotFound(Guarded):
    def prepare(self) -> None:
        super().prepare()
        raise web.HTTPError(404)


class StandaloneSocket(Served, shared.Socket):
    may_act = True

    def open(self, *args: str, **kwargs: str) -> None:
        self.settings["sockets"].add(self)
        super().open(*args, **kwargs)


class StandaloneFeedSocket(StandaloneSocket, shared.FeedSocket):
    pass


class StandaloneRunsSocket(StandaloneSocket, shared.RunsSocket):
    pass


class StandaloneImportSocket(StandaloneSocket, shared.ImportSocket):
    pass


class StandaloneRunHandler(Served, shared.Acting):
    async def patch(self, run_id: str) -> None:
        name = self.text("name")
        await self.act(lambda actions: actions.rename(run_id, name))

    async def delete(self, run_id: str) -> None:
        await self.act(lambda actions: actions.delete(run_id))


def routes(intake: OtlpIntake) -> list[Any]:
    return [
        ("/", PageHandler),
        ("/sockets/feed", StandaloneFeedSocket),
        ("/sockets/runs", StandaloneRunsSocket),
        ("/sockets/import", StandaloneImportSocket),
        (r"/runs/(\w+)", StandaloneRunHandler),
        (r"/v1/\w+", OtlpHandler, {"intake": intake}),
    ]


class Server:
    """Listens from when it is made, which is on a running event loop. Port 0 takes a free one.

    With `site`, it has the routes of the agent harness too.
    """

    def __init__(
        self,
        store: StoreLocation,
        port: int,
        *,
        host: str = LOOPBACK,
        site: Site | None = None,
        token: str | None = None,
        redactor: Redactor = DEFAULT_REDACTOR,
        limits: Limits = DEFAULT_LIMITS,
        forward_to: Endpoint | None = None,
    ) -> None:
        self.token = token_hex(24) if token is None else token
        if not _TOKEN.fullmatch(self.token):
            raise WorkbenchError("A token has 16 or more letters, digits, hyphens or underscores.")
        with ExitStack() as cleanup:
            sockets = [cleanup.enter_context(each) for each in _bind(host, port)]
            bound = [each.getsockname()[:2] for each in sockets]
            self.address = _address(host, *bound[0])
            self.exposed = not all(ip_address(ip).is_loopback for ip, _ in bound)
            self.store = cleanup.enter_context(closing(open_store(store)))
            self.forwarding, stored = None, None
            if forward_to:
                reader = Reader(self.store)
                source = ReceivedSource(reader)
                self.forwarding, stored = (
                    Forwarding(source, reader.resolve, forward_to),
                    source.note,
                )
                cleanup.callback(self.forwarding.close)
            intake = OtlpIntake(
                Receiver(self.store, redactor, limits, stored), limits.request_bytes
            )
            cleanup.callback(intake.close)
            self.service: HarnessService | None = None
            self._site = cleanup.enter_context(ExitStack())
            if site:
                from workbench.server.standalone.site import open_site

                journal = Journal(open_store(store), redactor=redactor, limits=limits)
                self.service = self._site.enter_context(open_site(site, journal, self.address))
            self.app = web.Application(
                routes(intake) + (harness.routes() if site else []),
                default_handler_class=NotFound,
                # The access log would show the token.
                log_function=lambda handler: None,
                token=self.token,
                service=self.service,
                sockets=WeakSet(),
                target=Target.of_store(self.store.location),
                workbench_redactor=redactor,
                workbench_limits=limits,
            )
            self._http = HTTPServer(self.app, max_body_size=MIB, body_timeout=_BODY_SECONDS)
            self._http.add_sockets(sockets)
            checks = PeriodicCallback(intake.let_go_of_quiet_runs, _QUIET_CHECK_MS)
            checks.start()
            cleanup.callback(checks.stop)
            self._cleanup = cleanup.pop_all()

    async def close(self) -> None:
        self._http.stop()
        # Off the loop, which meanwhile tells callers that their invocations have failed.
        await asyncio.to_thread(self._site.close)
        # The HTTP server has handed these over, and no longer knows them.
        for socket in list(self.app.settings["sockets"]):
            socket.close()
            socket.on_close()
        await self._http.close_all_connections()
        self._cleanup.close()


def _address(host: str, ip: str, port: int) -> str:
    """Where this machine reaches the server."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(ip, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _bind(host: str, port: int) -> list[Any]:
    elsewhere = WorkbenchError(f"--host {host!r} is not an address of this machine.")
    # Tornado would take no name to mean every address.
    if not host:
        raise elsewhere
    try:
        sockets = bind_sockets(port, host)
    except (gaierror, UnicodeError):
        raise elsewhere from None
    except OSError as error:
        if error.errno == errno.EADDRNOTAVAIL:
            raise elsewhere from None
        why = "is in use" if error.errno == errno.EADDRINUSE else f"can't be used: {error.strerror}"
        raise WorkbenchError(
            f"Port {port} {why}. Name another with --port, or let --port 0 pick a free one."
        ) from None
    if not sockets:
        raise elsewhere
    return sockets
