"""Sends a replay's calls on the real memory and workspace to its copies, and records recalls.

The methods are wrapped on the instance, for as long as a workbench has it. So it makes no
difference when a reference to it was taken, and callers outside the replay reach the real one.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Any

from workbench.calls.call import Call
from workbench.calls.recording import session_here
from workbench.journal.journal import Journal
from workbench.journal.subscribers import Subscribers, tap
from workbench.replay.errors import ReplayError

if TYPE_CHECKING:
    from workbench.replay.replayer import Replayer
    from workbench.workspace.workspace import Workspace

Wrap = Callable[[str, Any, Callable[[], "Replayer | None"]], Any]

_RANKING_METHODS = ("search", "explain", "embed_missing", "embedding_progress")
_LAYER = "_workbench_redirect"


def _redirect(
    target: Any, journal: Journal, names: Iterable[str], wrap: Wrap
) -> Callable[[], None]:
    if not isinstance(getattr(target, "__dict__", None), dict):
        return lambda: None

    def wrapper(name: str, original: Any, holders: Subscribers) -> Any:
        return functools.wraps(original)(wrap(name, original, lambda: _replayer_of(holders)))

    present = (name for name in names if callable(getattr(target, name, None)))
    wrappers = {name: functools.partial(wrapper, name) for name in present}
    return tap(target, journal, wrappers, _LAYER)


def _replayer_of(holders: Subscribers) -> Replayer | None:
    for journal in holders.journals():
        if (session := session_here(journal)) and session.replayer:
            replayer: Replayer = session.replayer
            return replayer
    return None


def check_redirectable(memory: object) -> None:
    if memory is not None and not isinstance(getattr(memory, "__dict__", None), dict):
        raise ReplayError(
            f"{type(memory).__name__} has __slots__, so a replay can't be kept from changing it."
        )


def redirect_workspace(workspace: Workspace, journal: Journal) -> Callable[[], None]:
    from workbench.workspace.knowledge import KnowledgeStore
    from workbench.workspace.workspace import Workspace

    def wrapper(pick: Callable[[Workspace], Any]) -> Wrap:
        def wrap(name: str, original: Any, replayer_here: Callable[[], Replayer | None]) -> Any:
            def redirected(*args: Any, **kwargs: Any) -> Any:
                if replayer := replayer_here():
                    copy = pick(replayer.copies.artifacts.workspace(workspace))
                    return getattr(copy, name)(*args, **kwargs)
                return original(*args, **kwargs)

            return redirected

        return wrap

    index = workspace.knowledge_store
    undo_own = _redirect(
        workspace, journal, [*_public(Workspace), "_count"], wrapper(lambda copy: copy)
    )
    undo_index = _redirect(
        index, journal, [*_public(KnowledgeStore), "_names"], wrapper(lambda c: c.knowledge_store)
    )

    def undo() -> None:
        undo_own()
        undo_index()

    return undo


def redirect_memory(memory: object, journal: Journal) -> Callable[[], None]:
    from workbench.memory.local import LocalMemoryStore
    from workbench.memory.scopes import ScopedMemory

    real = memory.whole if isinstance(memory, ScopedMemory) else memory

    def wrap(name: str, original: Any, replayer_here: Callable[[], Replayer | None]) -> Any:
        async def redirected(*args: Any, **kwargs: Any) -> Any:
            replayer = replayer_here()
            if name == "recall":
                return await _recall(real, original, replayer, args, kwargs)
            if replayer is None:
                return await original(*args, **kwargs)
            return await _on_copy(real, name, replayer, args, kwargs)

        return redirected

    # What a subclass adds to the local store goes through that store's own methods.
    kind: Any = LocalMemoryStore if isinstance(real, LocalMemoryStore) else type(real)
    names = _public(kind)
    names = list(
        dict.fromkeys([*names, "store", "recall", "forget", "update_reliability", "count"])
    )
    awaited = [name for name in names if _is_async(getattr(real, name, None))]
    return _redirect(real, journal, awaited, wrap)


@functools.cache
def _public(kind: type) -> list[str]:
    methods = inspect.getmembers_static(kind, inspect.isfunction)
    return [name for name, _ in methods if not name.startswith("_")]


async def _on_copy(
    real: object, name: str, replayer: Replayer, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    copy = replayer.copies.memory
    store = await copy.for_search(real) if name in _RANKING_METHODS else copy.store(real)
    if not hasattr(store, name):
        raise ReplayError(
            f"A replay's copy of the memory has no {name}(), and the real memory is out of its "
            "reach. Make the call in a function under @wb.effect."
        )
    first = next(iter((*args, *kwargs.values())), None)
    if name == "store":
        _give_recorded_identity(first, replayer)
    elif name == "store_many" and isinstance(first, list | tuple):
        for entry in first:
            _give_recorded_identity(entry, replayer)
    elif args and isinstance(first, str):
        args = (replayer.entry_ids.get(first, first), *args[1:])
    return await getattr(store, name)(*args, **kwargs)


def _is_async(method: Any) -> bool:
    candidates = (method, inspect.unwrap(method)) if callable(method) else ()
    return any(map(inspect.iscoroutinefunction, candidates))


async def _recall(
    memory: object,
    original: Any,
    replayer: Replayer | None,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    async def search() -> Any:
        if replayer is None:
            return await original(*args, **kwargs)
        return await (await replayer.copies.memory.for_search(memory)).recall(*args, **kwargs)

    # Not by the store's own signature, since the replay may be on a store of another class.
    given = {"k": 5, "filters": None, **dict(zip(("query", "k"), args, strict=False)), **kwargs}
    # Only the conditions that are set, so that a new kind of filter changes no key.
    if hasattr(filters := given["filters"], "model_dump"):
        given["filters"] = filters.model_dump(exclude_none=True)
    call = Call("recall", given)
    call.kind, call.span_kind = "recall", None
    return await call.arun(search)


def _give_recorded_identity(entry: Any, replayer: Replayer) -> None:
    """An id and times that were made up just now would set the replay apart from its run."""
    chosen = getattr(entry, "model_fields_set", None)
    if chosen is None or not (before := replayer.stored_before(entry.memory_type, entry.content)):
        return
    if "id" not in chosen:
        # A scope stores a copy, so its caller still has the new id.
        replayer.entry_ids[entry.id] = before.id
    recorded = {
        "id": before.id,
        "created_at": datetime.fromisoformat(before.created_at),
        "last_accessed": datetime.fromisoformat(before.last_accessed),
    }
    vars(entry).update({name: value for name, value in recorded.items() if name not in chosen})
