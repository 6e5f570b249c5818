"""The routes. They serve the panel alone, and are no public API."""

from pathlib import Path
from typing import Any

from jupyter_core.utils import ensure_async
from jupyter_server.auth.decorator import authorized, ws_authenticated
from jupyter_server.base.handlers import APIHandler, JupyterHandler
from jupyter_server.base.websocket import WebSocketMixin
from jupyter_server.utils import url_path_join
from tornado import web

from workbench.server import shared_routes as shared
from workbench.server.target import OutsideRootError, Target
from workbench.values.paths import expanded


class TargetHandler(JupyterHandler, shared.Targeted):
    """Each request names a `notebook` and perhaps its `kernel`, or else a `store`."""

    auth_resource = "workbench"

    def target(self) -> Target:
        kernels, kernel_id = self.kernel_manager, self.get_query_argument("kernel", "")
        kernel = kernels.get_kernel(kernel_id) if kernel_id in kernels.list_kernel_ids() else None
        connection_file = getattr(kernel, "connection_file", None)
        try:
            return Target.within(
                expanded(self.settings["server_root_dir"]),
                Path(kernels.connection_dir),
                notebook=self.get_query_argument("notebook", None, strip=False),
                store=self.get_query_argument("store", None, strip=False),
                connection_file=Path(connection_file) if connection_file else None,
            )
        except OutsideRootError as error:
            raise web.HTTPError(403, str(error)) from None


class JupyterSocket(WebSocketMixin, shared.Socket, TargetHandler):
    acting = "execute"
    """The permission that it takes to do more than look."""

    @ws_authenticated
    async def get(self, *args: Any, **kwargs: Any) -> None:
        if not await self._may("read"):
            raise web.HTTPError(403)
        self.may_act = await self._may(self.acting)
        # A path is refused before the upgrade, while there is still a status to do it with.
        self.target()
        await super().get(*args, **kwargs)

    async def _may(self, action: str) -> bool:
        allowed = self.authorizer.is_authorized(self, self.current_user, action, self.auth_resource)
        return await ensure_async(allowed)


class JupyterFeedSocket(JupyterSocket, shared.FeedSocket):
    pass


class JupyterRunsSocket(JupyterSocket, shared.RunsSocket):
    pass


class JupyterImportSocket(JupyterSocket, shared.ImportSocket):
    acting = "write"


class ActionHandler(TargetHandler, shared.Acting, APIHandler):
    pass


class JupyterRunHandler(ActionHandler):
    @web.authenticated
    @authorized
    async def patch(self, run_id: str) -> None:
        name = self.text("name")
        await self.act(lambda actions: actions.rename(run_id, name))

    @web.authenticated
    @authorized
    async def delete(self, run_id: str) -> None:
        await self.act(lambda actions: actions.delete(run_id))


class CellsHandler(ActionHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        await self.act(lambda actions: actions.cells())


class SelectionHandler(ActionHandler):
    @web.authenticated
    @authorized
    async def put(self) -> None:
        run, span = self.text("run"), self.text("span")
        await self.act(lambda actions: actions.select(run, span))

    @web.authenticated
    @authorized
    async def delete(self) -> None:
        await self.act(lambda actions: actions.deselect())


def routes(base_url: str) -> list[Any]:
    handlers = {
        "sockets/feed": JupyterFeedSocket,
        "sockets/runs": JupyterRunsSocket,
        "sockets/import": JupyterImportSocket,
        r"runs/(\w+)": JupyterRunHandler,
        "cells": CellsHandler,
        "selection": SelectionHandler,
    }
    return [(url_path_join(base_url, "workbench", path), cls) for path, cls in handlers.items()]
