"""LangGraph's stores. A replay is served what the run read there, and repeats no write."""

import functools
from collections.abc import Callable
from typing import Any

from workbench.calls.call import current_call
from workbench.integrations.base import Integration
from workbench.integrations.kept_state import StateRead
from workbench.util.patching import patch_subclasses

_READS = ("get", "search", "list_namespaces")
_WRITES = ("put", "delete")


def install(integration: Integration, library: Any) -> None:
    uses = {
        prefix + name: functools.partial(_use, library, name, bool(prefix))
        for name in (*_READS, *_WRITES)
        for prefix in ("", "a")
    }
    patch_subclasses(library.BaseStore, uses, integration.installed)
    for name, use in uses.items():
        integration.patch(library.BaseStore, name, use)


class _StoreUse(StateRead):
    library: Any

    def to_stored(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self.to_stored(each) for each in value]
        return value.dict() if isinstance(value, self.library.Item) else value

    def from_stored(self, stored: Any) -> Any:
        if isinstance(stored, list):
            return [self.from_stored(each) for each in stored]
        if not isinstance(stored, dict):
            return stored
        return (self.library.SearchItem if "score" in stored else self.library.Item)(**stored)


def _use(
    library: Any, name: str, is_async: bool, method: Any, store: Any, /, *args: Any, **kwargs: Any
) -> Any:
    real: Callable[[], Any] = functools.partial(method, store, *args, **kwargs)
    if isinstance(current_call(), _StoreUse):
        return real()
    # A new item's key is often random.
    asked = args[:1] or kwargs.get("namespace") if name in _WRITES else [args, kwargs]
    use = _StoreUse("store", {name: asked})
    use.library = library
    if use.is_past_fork:
        return real()
    if name in _WRITES and use.session and use.is_missing:
        use.session.replayer.outside.note("write", f"{name} in a LangGraph store")
    return use.make(is_async, real)
