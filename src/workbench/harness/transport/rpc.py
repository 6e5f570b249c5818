"""A2A's JSON-RPC route, for a server that answers each message at once and keeps no tasks."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import Any, NoReturn

from workbench.harness.errors import HarnessError
from workbench.harness.transport.wire import RPC_PATH
from workbench.util.extras import needs

with needs("harness", "The agent harness"):
    from a2a import types as a2a
    from a2a.server.request_handlers import RequestHandler
    from a2a.server.routes import create_jsonrpc_routes
    from a2a.utils import errors
    from starlette.routing import Route

Answer = Callable[[a2a.SendMessageRequest], Awaitable[a2a.Task]]


class Stateless(RequestHandler):
    """The SDK's default handler would keep every task in memory for ever."""

    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    async def on_message_send(self, params: a2a.SendMessageRequest, context: Any) -> a2a.Task:
        if params.message.task_id:
            raise errors.TaskNotFoundError
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        if not all(map(_may_be_json, params.message.parts)):
            raise errors.ContentTypeNotSupportedError
        try:
            return await self._answer(params)
        except HarnessError as error:
            raise errors.InvalidParamsError(message=str(error)) from None

    async def on_message_send_stream(self, params: Any, context: Any) -> AsyncGenerator[Any]:
        yield await self._unsupported(params, context)

    async def on_subscribe_to_task(self, params: Any, context: Any) -> AsyncGenerator[Any]:
        yield await self._unsupported(params, context)

    async def _no_such_task(self, params: Any, context: Any) -> Any:
        raise errors.TaskNotFoundError

    async def _unsupported(self, params: Any, context: Any) -> Any:
        raise errors.UnsupportedOperationError

    async def _no_push(self, params: Any, context: Any) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_get_task = on_cancel_task = _no_such_task
    on_list_tasks = on_get_extended_agent_card = _unsupported
    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push


def _may_be_json(part: a2a.Part) -> bool:
    kind = part.media_type.partition(";")[0].strip().lower()
    is_file = part.WhichOneof("content") in ("raw", "url")
    return not is_file and (kind in ("", "text/plain") or kind.endswith(("/json", "+json")))


def rpc_route(answer: Answer) -> Route:
    (route,) = create_jsonrpc_routes(Stateless(answer), RPC_PATH)
    return route
