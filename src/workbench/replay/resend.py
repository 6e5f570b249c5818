"""Sends one recorded model call to the live model again, in a run of its own."""

import asyncio
import importlib
import inspect
import re
from collections.abc import Mapping
from typing import Any

from workbench.calls.recording import OpenSession, RecordingContext
from workbench.integrations import recent
from workbench.journal.records import RunDerived
from workbench.replay.errors import ReplayError
from workbench.replay.model_calls import ModelCall, RecordedRequest
from workbench.replay.session import Session

_CLIENTS = {"openai": "OpenAI", "anthropic": "Anthropic"}
# A run may come from someone else, so it can't point the user's key at any other route.
_MODEL_ROUTES = re.compile(r"(/deployments/[\w.-]+|/v1)?/(chat/completions|responses|messages)")


async def resend_request(
    recording: RecordingContext,
    request: RecordedRequest,
    model: Any,
    settings: Mapping[str, Any],
    client: Any,
) -> tuple[str, ModelCall]:
    """Returns the id of the new run, and its call. If that fails, the run holds the error too."""
    tape = request.tape
    session = _Resending(recording, recording.journal.new_log(f"{tape.name} (resend)"), True, None)
    began = session.log.header.started_at
    session.log.enqueue(RunDerived(tape.run_id, tape.name, "resend", request.take.id, time=began))
    session.enter()
    try:
        if request.is_http:
            await _through_sdk(request.arguments, model, settings, client)
        else:
            await _through_pydantic_ai(request.arguments, model, settings)
    finally:
        session.close()
    return session.log.id, RecordedRequest(recording.journal, session.log.id, None).view()


class _Resending(Session):
    def _prepare(self, outer: OpenSession | None) -> None:
        """It is live even inside a replay."""


async def _through_pydantic_ai(
    arguments: dict[str, Any], model: Any, settings: Mapping[str, Any]
) -> None:
    from pydantic_ai.direct import model_request

    from workbench.integrations.pydantic_ai.requests import rebuild_request

    messages, recorded, parameters = rebuild_request(arguments)
    await model_request(
        model or recent.last_used(arguments["model"]) or arguments["model"],
        messages,
        model_settings=recorded | dict(settings),
        model_request_parameters=parameters,
    )


async def _through_sdk(
    arguments: dict[str, Any], model: Any, settings: Mapping[str, Any], client: Any
) -> None:
    sdk, path = arguments["sdk"], arguments["path"]
    if sdk not in _CLIENTS or not _MODEL_ROUTES.fullmatch(path):
        raise ReplayError(f"Only chat requests can be resent, and {path!r} is not one.")
    if not isinstance(model, str | None):
        raise TypeError(f"For an SDK's request, model is a name, not {type(model).__name__}")
    client = client or recent.last_used(sdk)
    if client is None or client.is_closed():
        client = getattr(importlib.import_module(sdk), _CLIENTS[sdk])()
    body = {**arguments["body"], **settings, **({"model": model} if model else {})}
    body = {key: value for key, value in body.items() if key not in ("stream", "stream_options")}
    if inspect.iscoroutinefunction(client.post):
        await client.post(path, cast_to=object, body=body)
    else:
        await asyncio.to_thread(client.post, path, cast_to=object, body=body)
