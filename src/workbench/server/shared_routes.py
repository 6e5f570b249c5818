"""What the routes of the Jupyter extension and of the standalone server have in common.

Each server puts a class of its own before these, which checks who asks and gives the `target`.
"""

from __future__ import annotations

import asyncio
import json
from collections.abc import Callable
from typing import TYPE_CHECKING

from tornado import web
from tornado.websocket import WebSocketHandler

from workbench.errors import WorkbenchError
from workbench.server.pump import Follower, Pump
from workbench.server.target import OutsideRootError, Target

# Folds and stores would slow the server's start, so they load on first use, and off the loop.
if TYPE_CHECKING:
    from workbench.server.actions import Actions


class Targeted(web.RequestHandler):
    def target(self) -> Target:
        raise NotImplementedError


class Socket(Targeted, WebSocketHandler):
    may_act = False
    _pump: Pump | None = None

    def follower(self, target: Target) -> Follower:
        """Called on the pump's thread."""
        raise NotImplementedError

    def open(self, *args: str, **kwargs: str) -> None:
        super().open(*args, **kwargs)
        self.set_nodelay(True)
        target = self.target()
        self._pump = Pump(lambda: self.follower(target), self.write_message, self.close)

    def on_message(self, message: str | bytes) -> None:
        if self._pump:
            self._pump.receive(message)

    def on_close(self) -> None:
        if self._pump:
            self._pump.stop()


class FeedSocket(Socket):
    def follower(self, target: Target) -> Follower:
        from workbench.server.run_follower import RunFollower

        run, redactor = (
            self.get_query_argument("run", None),
            self.settings.get("workbench_redactor"),
        )
        return RunFollower(target, run, may_command=self.may_act, redactor=redactor)


class RunsSocket(Socket):
    def follower(self, target: Target) -> Follower:
        from workbench.server.list_follower import ListFollower

        return ListFollower(target)


class ImportSocket(Socket):
    def follower(self, target: Target) -> Follower:
        from workbench.server.upload import TraceUpload
        from workbench.values.limits import DEFAULT_LIMITS
        from workbench.values.redaction import DEFAULT_REDACTOR

        redactor = self.settings.get("workbench_redactor", DEFAULT_REDACTOR)
        limits = self.settings.get("workbench_limits", DEFAULT_LIMITS)
        return TraceUpload(target, redactor, limits, allowed=self.may_act)


class Acting(Targeted):
    async def act(self, action: Callable[[Actions], object]) -> None:
        """Replies with what `action` returns. It runs on another thread."""
        target = self.target()

        def work() -> object:
            from workbench.server.actions import Actions

            return action(Actions(target))

        try:
            result = await asyncio.to_thread(work)
        except WorkbenchError as error:
            status = 403 if isinstance(error, OutsideRootError) else 409
            self.set_status(404 if isinstance(error, LookupError) else status)
            result = {"message": str(error)}
        self.set_header("Content-Type", "application/json")
        await self.finish(json.dumps(result))

    def text(self, field: str) -> str:
        try:
            value = json.loads(self.request.body)[field]
        except (ValueError, LookupError, TypeError):
            value = None
        if not isinstance(value, str):
            raise web.HTTPError(400, f"The body needs `{field}`, as text.")
        return value
