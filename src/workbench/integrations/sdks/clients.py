"""Finds the requests of an SDK's client.

The HTTP library is patched below its clients, and acts only for the client of the SDK call that the
caller is in. So no other traffic is touched.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from workbench.calls.call import in_model_call
from workbench.calls.errors import Halt
from workbench.integrations.sdks.transport import Escape, Transport
from workbench.interop.bridge import BRIDGE, PYDANTIC_AI_SCOPE
from workbench.util.patching import patch

_HTTP_LIBRARIES = ("httpx2", "httpx")

_sdk_call: ContextVar[tuple[str, Any] | None] = ContextVar("workbench_sdk_call", default=None)


def install(sdk: ModuleType) -> None:
    def request(method: Callable[..., Any], client: Any, /, *args: Any, **kwargs: Any) -> Any:
        with _calling(sdk.__name__, client):
            return method(client, *args, **kwargs)

    async def arequest(
        method: Callable[..., Any], client: Any, /, *args: Any, **kwargs: Any
    ) -> Any:
        with _calling(sdk.__name__, client):
            return await method(client, *args, **kwargs)

    for client, around in ((sdk.Client, request), (sdk.AsyncClient, arequest)):
        root = [kind for kind in client.__mro__ if "request" in vars(kind)][-1]
        # An instrumentation may have put its wrapper of the unpatched method on a subclass.
        for kind in (root, *root.__subclasses__()):
            if "request" in vars(kind):
                patch(kind, "request", around)


@contextmanager
def _calling(sdk: str, client: Any) -> Iterator[None]:
    for name in _HTTP_LIBRARIES:
        if name in sys.modules:
            _patch_library(sys.modules[name])
    around = BRIDGE.current()
    # Pydantic AI tells all of a call itself, and has settings for what to leave out.
    is_told = around and around.scope == PYDANTIC_AI_SCOPE and around.is_model_call
    token = _sdk_call.set(None if in_model_call() or is_told else (sdk, client))
    halt: Halt | None = None
    try:
        yield
    except Escape as escape:
        halt = escape.halt
    finally:
        _sdk_call.reset(token)
    if halt:
        raise halt


@functools.cache
def _patch_library(library: Any) -> None:
    def transport_for_url(choose: Callable[..., Any], http_client: Any, url: Any) -> Any:
        real, call = choose(http_client, url), _sdk_call.get()
        # Signing in is no model call, and its answer is a credential.
        if call and call[1]._client is http_client and not url.path.endswith("/token"):  # noqa: SLF001
            return Transport(library, real, *call)
        return real

    for kind in (library.Client, library.AsyncClient):
        patch(kind, "_transport_for_url", transport_for_url)
