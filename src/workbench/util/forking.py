"""Keeps a `fork` from copying what another thread is in the middle of.

A child has only the thread that forked, so a lock that another held would stay held. And a child
that inherits an open SQLite file believes that it holds its parent's locks on it: it then waits for
ever, or writes to a log that the parent has deleted.
"""

import os
import threading
import time
from typing import Any, Protocol, TypeVar
from weakref import WeakSet

_PATIENCE_SECONDS = 1.0

L = TypeVar("L")


class Connected(Protocol):
    def disconnect(self) -> None:
        """The next use connects again."""


_own = threading.local()
_joining = threading.RLock()
_gates: "WeakSet[threading.RLock]" = WeakSet()
_held_over_fork: "list[threading.RLock]" = []
_connected: WeakSet[Connected] = WeakSet()
_locks: WeakSet[Any] = WeakSet()


def between_forks() -> "threading.RLock":
    """A fork waits for `with between_forks():` to end. Threads don't wait for each other."""
    gate: threading.RLock | None = getattr(_own, "gate", None)
    if gate is None:
        with _joining:
            _gates.add(gate := threading.RLock())
            _own.gate = gate
    return gate


def disconnect_at_fork(connected: Connected) -> None:
    """For a connection that stays open, and is used only `between_forks`."""
    with _joining:
        _connected.add(connected)


def freed_in_child(lock: L) -> L:
    """For a `Lock` or `RLock` that can be held for long, or around the user's code."""
    _locks.add(lock)
    return lock


def _before_fork() -> None:
    while not _close_gates():
        time.sleep(0.001)
    for connected in list(_connected):
        connected.disconnect()


def _close_gates() -> bool:
    """All or none, since a thread that is late may be waiting for one that was stopped here."""
    _joining.acquire()
    _held_over_fork.append(_joining)
    for gate in list(_gates):
        if not gate.acquire(timeout=_PATIENCE_SECONDS):
            _open_gates()
            return False
        _held_over_fork.append(gate)
    return True


def _open_gates() -> None:
    # Emptied first: once `_joining` is free, another thread's fork may fill it.
    held, _held_over_fork[:] = _held_over_fork[::-1], []
    for lock in held:
        lock.release()


def _in_child() -> None:
    _open_gates()
    for lock in list(_locks):
        if lock.acquire(blocking=False):
            lock.release()
        else:
            lock._at_fork_reinit()  # As `logging` does with its own.  # noqa: SLF001


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_open_gates, after_in_child=_in_child)
