"""Sends one recorded model call to the live model again, in a run of its own."""

import asyncio
import importlib
import inspect
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

from workbench.calls.recording import OpenSession, RecordingContext
from workbench.integrations import recent
from workbench.integrations.http.exchange import without
from workbench.integrations.http.request import Endpoint
from workbench.integrations.http.signing import headers_for
from workbench.integrations.wire.base import Route
from workbench.journal.records import RunDerived
from workbench.replay.errors import ReplayError
from workbench.replay.model_calls import ModelCall, RecordedRequest
from workbench.replay.session import Session
from workbench.values.lenient import as_dict

_CLIENTS = {"openai": "OpenAI", "anthropic": "Anthropic"}
# A run may come from someone else, so it can't point the user's key at any other route.
_SDK_ROUTES = re.compile(
    r"(/deployments/[\w.-]+|/v1)?/(chat/completions|completions|responses|messages)"
)
_TIMEOUT_SECONDS = 600


async def resend_request(
    recording: RecordingContext,
    request: RecordedRequest,
    model: Any,
    settings: Mapping[str, Any],
    client: Any,
) -> tuple[str, ModelCall]:
    """Returns the id of the new run, and its call. If that fails, the run holds the error too."""
    tape = request.tape
    log = recording.journal.new_log(f"{tape.name} (resend)")
    session = _Resending(recording, log, None, sees_requests=True)
    began = session.log.header.started_at
    session.log.enqueue(RunDerived(tape.run_id, tape.name, "resend", request.take.id, time=began))
    session.enter()
    try:
        if request.route:
            await _over_http(request, request.route, model, settings, client)
        elif request.take.start.kind == "model":
            await _through_pydantic_ai(request.arguments, model, settings)
        else:
            await _through_langchain(request, model, settings)
    finally:
        session.close()
    return session.log.id, RecordedRequest(recording.journal, session.log.id, None).view()


class _Resending(Session):
    may_cache = False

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


async def _through_langchain(
    request: RecordedRequest, model: Any, settings: Mapping[str, Any]
) -> None:
    if not hasattr(model, "ainvoke"):
        name = model or request.model
        if (model := recent.last_used(f"langchain {name}")) is None:
            raise ReplayError(
                f"No LangChain model named {name!r} has been used in this process. "
                "Pass one as model=."
            )
    options = as_dict(request.arguments.get("options")) | dict(settings)
    await asyncio.to_thread(model.invoke, request.arguments["messages"], **options)


async def _over_http(
    request: RecordedRequest, route: Route, model: Any, settings: Mapping[str, Any], client: Any
) -> None:
    api, path = route.format.api, request.arguments["path"]
    if route.format.operation not in ("chat", "text_completion"):
        raise ReplayError(f"Only requests for text can be resent, and {path!r} is not one.")
    if not isinstance(model, str | None):
        raise TypeError(f"For an HTTP request, model is a name, not {type(model).__name__}")
    has_model = model and (not route.model_in_path or "model" in request.prompt)
    body = {**request.prompt, **settings, **({"model": model} if has_model else {})}
    body = {key: value for key, value in body.items() if key not in ("stream", "stream_options")}
    last = recent.last_used(f"{api} {route.path}")
    is_sdks = api in _CLIENTS and _SDK_ROUTES.fullmatch(path)
    if is_sdks and (client or last is None or last.is_of_sdk):
        await _through_sdk(api, path, body, client)
    elif last is None:
        raise ReplayError(
            f"This process has made no request for {route.path!r}, so there is no address and "
            "no key to resend it with. Call that model once."
        )
    else:
        body |= {"stream": False} if api == "ollama" else {}
        await asyncio.to_thread(_post, last, route, None if has_model else model, body)


async def _through_sdk(sdk: str, path: str, body: dict[str, Any], client: Any) -> None:
    client = client or recent.last_used(sdk)
    if client is None or client.is_closed():
        client = getattr(importlib.import_module(sdk), _CLIENTS[sdk])()
    if inspect.iscoroutinefunction(client.post):
        await client.post(path, cast_to=object, body=body)
    else:
        await asyncio.to_thread(client.post, path, cast_to=object, body=body)


def _post(last: Endpoint, route: Route, model: str | None, body: dict[str, Any]) -> None:
    import httpx2

    url, headers = last.url, dict(without(last.headers.items(), "host"))
    if model and route.model_in_path:
        url = unquote(url).replace(route.model_in_path, quote(model, safe=""))
    content = json.dumps(body).encode()
    signed = headers_for(url, headers, content)
    httpx2.post(url, content=content, headers=signed, timeout=_TIMEOUT_SECONDS).raise_for_status()
