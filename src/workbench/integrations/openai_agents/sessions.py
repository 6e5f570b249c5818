"""A session's history. A replay is served what the run read, and changes only a copy."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agents.memory import SessionABC

from workbench.calls.call import current_call
from workbench.integrations.kept_state import StateRead, copies_here
from workbench.util.patching import guarded, patch, patch_subclasses

_ON_COPY: dict[str, Callable[..., Any]] = {
    "get_items": lambda history, limit=None, **_: history[-limit if limit else 0 :],
    "add_items": lambda history, items, **_: history.extend(copy.deepcopy(items)),
    "pop_item": lambda history, **_: history.pop() if history else None,
    "clear_session": lambda history, **_: history.clear(),
}
_READS = ("get_items", "pop_item")


@dataclass
class _History:
    session: object
    """Kept, so that its id stays its own."""
    items: list[Any] = field(default_factory=list)
    is_whole: bool = False
    """If not, it has only what the replay has added."""


def install() -> None:
    patch_subclasses(SessionABC, {name: functools.partial(_use, name) for name in _ON_COPY})


@guarded
def follow(session: Any) -> None:
    """One may follow the protocol without its base class."""
    if session is not None and not isinstance(session, SessionABC):
        _patch_class(session.__class__)


@functools.cache
def _patch_class(kind: type) -> None:
    for name in _ON_COPY:
        patch(kind, name, functools.partial(_use, name))


async def _use(
    name: str, method: Callable[..., Any], session: Any, /, *args: Any, **options: Any
) -> Any:
    real, copies = functools.partial(method, session, *args, **options), copies_here()
    if isinstance(current_call(), StateRead):
        return await real()
    limit = args[0] if args and name == "get_items" else options.get("limit")
    read = StateRead("session", {"session_id": session.session_id, name: limit})
    if copies is None:
        return await (read.arun(real) if name in _READS else real())
    history = copies.setdefault(id(session), _History(session))
    own = copy.deepcopy(_ON_COPY[name](history.items, *args, **options))
    if name not in _READS or (history.is_whole and (read.is_past_fork or read.is_missing)):
        return own
    if name == "pop_item":
        return own if read.is_missing else await read.arun(real)
    items = await real() + own if read.is_missing else await read.arun(real)
    if limit is None:
        history.items, history.is_whole = copy.deepcopy(items), True
    return items
