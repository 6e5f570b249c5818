"""Resends a model call for a view, on a thread and an event loop that are not the agent's."""

import inspect
import sys
from contextlib import AsyncExitStack
from typing import Any, ClassVar

from msgspec import Struct

from workbench.calls.recording import recording_of
from workbench.integrations import recent
from workbench.replay.model_calls import RecordedRequest
from workbench.replay.resend import resend_request
from workbench.views.commands import BaseCommand, CommandContext, handlers

_SDKS = ("openai", "anthropic", "groq")


class Edit(Struct):
    index: int
    text: str


class Resend(BaseCommand, tag="resend"):
    needs_owner: ClassVar[bool] = False

    span: str
    edits: list[Edit]
    model: str | None


class ResendResult(Struct):
    run: str
    model: str
    answer: str


@handlers.register(Resend)
async def resend(context: CommandContext, command: Resend) -> ResendResult:
    request = RecordedRequest(context.journal, context.run_id, command.span)
    request.edit({edit.index: edit.text for edit in command.edits})
    async with AsyncExitStack() as cleanup:
        model: Any = command.model
        client = None
        if request.route:
            client = await _own_client(recent.last_used(request.arguments["sdk"]), cleanup)
        elif request.take.start.kind == "model":
            model = await _own_model(model or request.arguments["model"], cleanup)
        run_id, after = await resend_request(
            recording_of(context.journal), request, model, {}, client
        )
    return ResendResult(run_id, after.model, after.answer)


def _sdk_of(client: Any) -> str | None:
    modules = {kind.__module__.partition(".")[0] for kind in type(client).__mro__}
    return next((name for name in _SDKS if name in modules), None)


async def _own_client(client: Any, cleanup: AsyncExitStack) -> Any:
    """A copy of an SDK's async client, whose open connections belong to the agent's loop."""
    sdk = _sdk_of(client)
    if sdk is None or not inspect.iscoroutinefunction(client.post):
        return None
    connections = await cleanup.enter_async_context(sys.modules[sdk].DefaultAsyncHttpxClient())
    return client.copy(http_client=connections)


async def _own_model(name: str, cleanup: AsyncExitStack) -> Any:
    """Pydantic AI's model on connections of its own, or else the name to make one from."""
    model = recent.last_used(name)
    provider = getattr(model, "provider", None)
    if provider is None:
        return model or name
    if (client := await _own_client(provider.client, cleanup)) is None:
        return name
    own = type(provider)(**{f"{_sdk_of(client)}_client": client})
    return type(model)(
        model.model_name, provider=own, profile=model.profile, settings=model.settings
    )
