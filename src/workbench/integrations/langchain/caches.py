"""A model's cache, which in a replay is as warm or cold as it was."""

import re
from collections.abc import Callable
from typing import Any

from langchain_core.caches import BaseCache

from workbench.calls.call import current_call
from workbench.integrations.kept_state import StateRead, copies_here
from workbench.integrations.langchain.tools import sync_and_async
from workbench.interop.bridge import BRIDGE
from workbench.journal.records import CALL_ATTRIBUTE
from workbench.util.awaiting import ready
from workbench.util.patching import patch_subclasses

_ADDRESS = re.compile(r"https?://[^\s\"']+")


def install() -> None:
    lookups = sync_and_async(_look_up, "lookup", "alookup")
    patch_subclasses(BaseCache, lookups | sync_and_async(_update, "update", "aupdate"))


class _Lookup(StateRead):
    def to_stored(self, value: Any) -> Any:
        """A generation's `text` is of a subclass of `str`."""
        return value and [
            each.model_copy(update={"text": str.__str__(each.text)}) for each in value
        ]


def _look_up(
    is_async: bool, method: Callable[..., Any], cache: Any, prompt: str, llm_string: str
) -> Any:
    def real() -> Any:
        return method(cache, prompt, llm_string)

    def noted(found: Any) -> Any:
        if found and call.recording and (span := BRIDGE.current()):
            span.note([(CALL_ATTRIBUTE, True)])
        return found

    async def awaited() -> Any:
        return noted(await call.arun(real))

    if isinstance(current_call(), _Lookup):
        return real()
    call = _Lookup("cache", {"prompt": prompt, "settings": _ADDRESS.sub("", llm_string)})
    if call.is_missing:
        return ready(None) if is_async else None
    return awaited() if is_async else noted(call.run(real))


def _update(is_async: bool, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    if copies_here() is None:
        return method(*args, **kwargs)
    return ready(None) if is_async else None
