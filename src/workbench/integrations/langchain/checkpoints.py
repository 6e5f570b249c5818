"""LangGraph's checkpointers. A replay starts from the thread as it was, and changes only a copy."""

import copy
import functools
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from workbench.calls.call import current_call
from workbench.calls.errors import Halt
from workbench.integrations.kept_state import StateRead, copies_here
from workbench.util.awaiting import ready
from workbench.util.patching import patch_subclasses

_HISTORIES = ("get_delta_channel_history", "get_transcript")
_UPKEEP = ("delete_for_runs", "copy_thread", "prune")


def install() -> None:
    arounds: dict[str, Callable[..., Any]] = {
        "get_tuple": _get,
        "put": _put,
        "put_writes": _put_writes,
        "list": _list,
        **{name: functools.partial(_history, name) for name in _HISTORIES},
        "delete_thread": _delete,
        **dict.fromkeys(_UPKEEP, _leave_out),
    }
    methods = {
        prefix + name: functools.partial(_unless_nested, around, bool(prefix))
        for name, around in arounds.items()
        for prefix in ("", "a")
        if hasattr(BaseCheckpointSaver, name)
    }
    patch_subclasses(BaseCheckpointSaver, methods)


def _unless_nested(
    around: Callable[..., Any],
    is_async: bool,
    method: Any,
    saver: Any,
    /,
    *args: Any,
    **kwargs: Any,
) -> Any:
    real = functools.partial(method, saver, *args, **kwargs)
    return (
        real()
        if isinstance(current_call(), _Read)
        else around(_SaverUse(is_async, real, saver), *args, **kwargs)
    )


@dataclass
class _Send:
    node: str
    arg: Any


class _Read(StateRead):
    """LangGraph's `Send` is of no form that a recording could rebuild."""

    def to_stored(self, value: Any) -> Any:
        return _mapped(value, "Send", _Send)

    def from_stored(self, stored: Any) -> Any:
        from langgraph.types import Send

        return _mapped(stored, "_Send", Send)


def _mapped(value: Any, name: str, make: Callable[[Any, Any], Any]) -> Any:
    kind = type(value)
    if kind.__name__ == name:
        return make(value.node, value.arg)
    if kind is dict:
        return {key: _mapped(item, name, make) for key, item in value.items()}
    if kind in (list, tuple, CheckpointTuple):
        items = [_mapped(item, name, make) for item in value]
        return CheckpointTuple(*items) if kind is CheckpointTuple else kind(items)
    return value


def _place(config: Any) -> dict[str, Any]:
    given = config["configurable"]
    return {"thread_id": given["thread_id"], "checkpoint_ns": given.get("checkpoint_ns", "")}


def _at(config: Any, checkpoint_id: str | None) -> Any:
    return {"configurable": {**_place(config), "checkpoint_id": checkpoint_id}}


@dataclass
class _Thread:
    """What a replay has done to one."""

    saver: Any
    checkpoints: dict[str, CheckpointTuple] = field(default_factory=dict)
    writes: dict[str, list[Any]] = field(default_factory=lambda: defaultdict(list))
    is_deleted: bool = False


class _SaverUse(NamedTuple):
    is_async: bool
    real: Callable[[], Any]
    saver: Any

    def gives(self, value: Any) -> Any:
        return ready(value) if self.is_async else value

    def thread(self, config: Any) -> _Thread | None:
        if (copies := copies_here()) is None:
            return None
        # A graph may have a shallow copy of its saver, which shares the storage.
        parts = (vars(self.saver).get(name) for name in ("storage", "conn"))
        storage = next((part for part in parts if part is not None), self.saver)
        key = (id(storage), *_place(config).values())
        thread: _Thread = copies.setdefault(key, _Thread(self.saver))
        return thread


def _get(use: _SaverUse, config: Any) -> Any:
    thread, which = use.thread(config), config["configurable"].get("checkpoint_id")
    if thread:
        found = thread.checkpoints.get(which or next(reversed(thread.checkpoints), ""))
        if found or thread.is_deleted:
            return use.gives(copy.deepcopy(found))
    read = _Read("checkpointer", {**_place(config), "checkpoint_id": which})

    def bare(found: CheckpointTuple | None) -> CheckpointTuple | None:
        """A saver may give back the whole config, with the handles of the running graph."""
        if found is None or not read.recording:
            return found
        return found._replace(config=_at(found.config, found.checkpoint["id"]))

    async def awaited() -> Any:
        return bare(await use.real())

    return read.make(use.is_async, awaited if use.is_async else lambda: bare(use.real()))


def _history(name: str, use: _SaverUse, *, config: Any, **rest: Any) -> Any:
    read = _Read("checkpointer", {**_place(config), name: rest.get("channels")})
    if (
        (thread := use.thread(config))
        and thread.checkpoints
        and (read.is_missing or read.is_past_fork)
    ):
        raise Halt("A replay can't rebuild a delta or transcript channel once it has left the run.")
    return read.make(use.is_async, use.real)


def _put(use: _SaverUse, config: Any, checkpoint: Any, metadata: Any, *_: Any, **__: Any) -> Any:
    if not (thread := use.thread(config)):
        return use.real()
    name, parent = checkpoint["id"], config["configurable"].get("checkpoint_id")
    kept: Any = copy.deepcopy((checkpoint, dict(metadata)))
    thread.checkpoints[name] = CheckpointTuple(
        _at(config, name), kept[0], kept[1], parent and _at(config, parent), thread.writes[name]
    )
    return use.gives(_at(config, name))


def _put_writes(use: _SaverUse, config: Any, writes: Any, task_id: str, *_: Any, **__: Any) -> Any:
    if not (thread := use.thread(config)):
        return use.real()
    pending, channels = thread.writes[config["configurable"]["checkpoint_id"]], dict(writes)
    pending[:] = [each for each in pending if each[0] != task_id or each[1] not in channels]
    pending += [(task_id, channel, copy.deepcopy(value)) for channel, value in writes]
    return use.gives(None)


def _list(use: _SaverUse, config: Any, **options: Any) -> Any:
    """The replay's own, and then the real ones that it started from."""
    if not (
        config and (thread := use.thread(config)) and (thread.checkpoints or thread.is_deleted)
    ):
        return use.real()
    own = list(reversed(thread.checkpoints.values()))
    start = own[-1].parent_config if own else None
    newest = start["configurable"]["checkpoint_id"] if start else ""
    before = (options.get("before") or {}).get("configurable", {}).get("checkpoint_id")

    def joined(real: list[Any]) -> list[Any]:
        found = [*own, *(each for each in real if each.checkpoint["id"] <= newest)]
        wanted = (each for each in found if not before or each.checkpoint["id"] < before)
        return copy.deepcopy(list(wanted)[: options.get("limit")])

    async def items() -> AsyncIterator[Any]:
        for each in joined([each async for each in use.real()]):
            yield each

    return items() if use.is_async else iter(joined(list(use.real())))


def _delete(use: _SaverUse, thread_id: Any) -> Any:
    if not (thread := use.thread({"configurable": {"thread_id": thread_id}})):
        return use.real()
    thread.checkpoints.clear()
    thread.is_deleted = True
    return use.gives(None)


def _leave_out(use: _SaverUse, *_: Any, **__: Any) -> Any:
    return use.real() if copies_here() is None else use.gives(None)
