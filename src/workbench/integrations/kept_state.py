"""What a framework keeps between runs: a cache, a checkpoint, a conversation.

A replay is served what the run read there, and its writes go to a copy, or nowhere.
"""

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from workbench.calls.call import Call
from workbench.calls.recording import session_here

READS = "read from "

_copies = WeakKeyDictionary[Any, dict[Any, Any]]()


class StateRead(Call):
    span_kind = None
    reads_state = is_incidental = True

    def __init__(self, what: str, arguments: Any) -> None:
        super().__init__(READS + what, arguments)

    @property
    def is_missing(self) -> bool:
        """Whether a replay has no such read to serve."""
        return bool(self.session and self.session.replayer and not self.session.replayer.has(self))

    @property
    def is_past_fork(self) -> bool:
        return bool(self.session and self.session.replayer and self.session.replayer.runs_new_calls)

    def make(self, is_async: bool, real: Callable[[], Any]) -> Any:
        if self.is_missing:
            return real()
        return self.arun(real) if is_async else self.run(real)


def copies_here() -> dict[Any, Any] | None:
    """In a replay, a place that lasts as long as its copy of memory and artifacts does."""
    session = session_here()
    return _copies.setdefault(session.replayer.copies, {}) if session and session.replayer else None


def unless_replaying(method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Around a write to a cache."""
    return method(*args, **kwargs) if copies_here() is None else None
