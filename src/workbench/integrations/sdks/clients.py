"""Lets a halt out of an SDK's call as it is, and notes the client, to resend a call with."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from workbench.calls.recording import instrumented, session_here
from workbench.integrations import recent
from workbench.integrations.http.exchange import Escape, catches_escapes
from workbench.util.patching import patch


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
    if instrumented or session_here():
        recent.remember(sdk, client)
    token = catches_escapes.set(True)
    halt: Exception | None = None
    try:
        yield
    except Escape as escape:
        halt = escape.halt
    finally:
        catches_escapes.reset(token)
    if halt:
        raise halt
