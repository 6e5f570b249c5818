"""LangGraph's checkpointers. A replay starts from the thread as it was, and changes only a copy."""

import copy
import functools
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple

from workbench.calls.call import current_call
from workbench.calls.errors import Halt
from workbench.integrations.kept_state import StateRead, copies_here
from workbench.util.awaiting import ready
from workbench.util.patching import patch_subclasses

_HISTORIES = ("get_delta_channel_history", "get_transcript")
_REMOVALS = ("delete_thread", "delete_for_runs", "copy_thread", "prune")


def install() -> None:
    arounds: dict[str, Callable[..., Any]] = {
        "get_tuple": _get,
        "put": _put,
        "put_writes": _put_writes,
        "list": _list,
        **{name: functools.partial(_history, name) for name in _HISTORIES},
        **dict.fromkeys(_REMOVALS, _remove),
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
    return real() if isinstance(current_call(), _Read) else around(is_async, real, *args, **kwargs)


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

    def make(self, is_async: bool, real: Callable[[], Any]) -> Any:
        if self.is_missing:
            return real()
        return self.arun(real) if is_async else self.run(real)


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


def _written(config: Any) -> dict[str, CheckpointTuple] | None:
    """In a replay, the checkpoints of this thread that it has put."""
    copies = copies_here()
    return None if copies is None else copies.setdefault(("thread", *_place(config).values()), {})


def _given(is_async: bool, value: Any) -> Any:
    return ready(value) if is_async else value


def _get(is_async: bool, real: Callable[[], Any], config: Any) -> Any:
    written, which = _written(config), config["configurable"].get("checkpoint_id")
    if written and (found := written.get(which or next(reversed(written)))):
        return _given(is_async, copy.deepcopy(found))
    read = _Read("checkpointer", {**_place(config), "checkpoint_id": which})

    def bare(found: CheckpointTuple | None) -> CheckpointTuple | None:
        """A saver may give back the whole config, with the handles of the running graph."""
        if found is None or not read.recording:
            return found
        return found._replace(config=_at(found.config, found.checkpoint["id"]))

    async def awaited() -> Any:
        return bare(await real())

    return read.make(is_async, awaited if is_async else lambda: bare(real()))


def _at(config: Any, checkpoint_id: str | None) -> Any:
    return {"configurable": {**_place(config), "checkpoint_id": checkpoint_id}}


def _history(
    name: str, is_async: bool, real: Callable[[], Any], *, config: Any, **rest: Any
) -> Any:
    read = _Read("checkpointer", {**_place(config), name: rest.get("channels")})
    if _written(config) and (read.is_missing or read.session.replayer.runs_new_calls):  # type: ignore[union-attr]
        raise Halt("A replay can't rebuild a delta or transcript channel once it has left the run.")
    return read.make(is_async, real)


def _put(
    is_async: bool,
    real: Callable[[], Any],
    config: Any,
    checkpoint: Any,
    metadata: Any,
    *_: Any,
    **__: Any,
) -> Any:
    if (written := _written(config)) is None:
        return real()
    own, parent = _at(config, checkpoint["id"]), config["configurable"].get("checkpoint_id")
    # Its writes may have come first.
    writes = _pending(own)
    kept: Any = copy.deepcopy((checkpoint, dict(metadata)))
    written[checkpoint["id"]] = CheckpointTuple(
        own, kept[0], kept[1], parent and _at(config, parent), writes
    )
    return _given(is_async, own)


def _pending(config: Any) -> list[Any]:
    writes: list[Any] = (copies_here() or {}).setdefault(
        config["configurable"]["checkpoint_id"], []
    )
    return writes


def _put_writes(
    is_async: bool,
    real: Callable[[], Any],
    config: Any,
    writes: Any,
    task_id: str,
    *_: Any,
    **__: Any,
) -> Any:
    if _written(config) is None:
        return real()
    pending, channels = _pending(config), {channel for channel, _ in writes}
    pending[:] = [each for each in pending if each[0] != task_id or each[1] not in channels]
    pending += [(task_id, channel, copy.deepcopy(value)) for channel, value in writes]
    return _given(is_async, None)


def _list(is_async: bool, real: Callable[[], Any], config: Any, **options: Any) -> Any:
    if not (config and (written := _written(config))):
        return real()
    before = (options.get("before") or {}).get("configurable", {}).get("checkpoint_id")
    found = [each for name, each in reversed(written.items()) if not before or name < before]
    found = copy.deepcopy(found[: options.get("limit")])

    async def items() -> AsyncIterator[Any]:
        for each in found:
            yield each

    return items() if is_async else iter(found)


def _remove(is_async: bool, real: Callable[[], Any], *args: Any, **_: Any) -> Any:
    return real() if copies_here() is None else _given(is_async, None)
