"""A session's history. A replay starts from it as it was, and changes only a copy."""

import copy
import functools
from collections.abc import Callable
from typing import Any

from agents.memory import SessionABC

from workbench.calls.call import current_call
from workbench.integrations.kept_state import StateRead, copies_here
from workbench.util.patching import patch_subclasses


def install() -> None:
    changes: dict[str, Callable[..., Any]] = {
        "add_items": lambda history, items, **_: history.extend(copy.deepcopy(items)),
        "pop_item": lambda history, **_: history.pop() if history else None,
        "clear_session": lambda history, **_: history.clear(),
    }
    arounds = {name: functools.partial(_change, change) for name, change in changes.items()}
    patch_subclasses(SessionABC, {"get_items": _get, **arounds})


async def _get(
    method: Callable[..., Any], session: Any, /, limit: int | None = None, **options: Any
) -> Any:
    def real() -> Any:
        return method(session, limit, **options)

    copies, key = copies_here(), ("session", session.session_id)
    if isinstance(current_call(), StateRead):
        return await real()
    if copies is not None and key in copies:
        return copy.deepcopy(copies[key][-limit:] if limit else copies[key])
    read = StateRead("session", {"session_id": session.session_id, "limit": limit})
    items = await (real() if read.is_missing else read.arun(real))
    if copies is not None:
        copies[key] = copy.deepcopy(items)
    return items


async def _change(
    change: Callable[..., Any],
    method: Callable[..., Any],
    session: Any,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    if (copies := copies_here()) is None:
        return await method(session, *args, **kwargs)
    return change(copies.setdefault(("session", session.session_id), []), *args, **kwargs)
