"""The socket over which worker processes write to the runs of the process that gave them a job."""

from __future__ import annotations

import contextvars
import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from typing import Any, NamedTuple
from weakref import WeakSet

from workbench.errors import WorkbenchError
from workbench.journal.lifetime import open_journals
from workbench.journal.runlog import RunLog

logger = logging.getLogger(__name__)


class Address(NamedTuple):
    path: str
    key: bytes


class RelayRoute(NamedTuple):
    """Leads to one run of one journal."""

    address: Address
    journal: str
    run: str


class ParentGoneError(WorkbenchError):
    """The process at the other end has ended, or its journal has closed."""


class _Process:
    """The ends that this process holds."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.listener: Listener | None = None
        self.key = os.urandom(32)
        self.accepted: WeakSet[Connection[Any, Any]] = WeakSet()
        self.connected: dict[Address, Connection[Any, Any]] = {}


_here = _Process()


def own_address() -> Address:
    """The first call starts to listen, in a folder that only this user can enter."""
    with _here.lock:
        if _here.listener is None:
            listener = Listener(backlog=128, authkey=_here.key)
            _start(_accept, listener)
            _here.listener = listener
        return Address(str(_here.listener.address), _here.key)


def send(
    route: RelayRoute, function: Callable[..., Any], *arguments: Any, wait: bool = False
) -> Any:
    """Have `function(journal, log, *arguments)` run in the parent, after all that was sent before.

    With `wait`, it gives that call's result, or raises its error.
    """
    with _here.lock:
        # Taken out while in use, since half a message would spoil all later ones.
        connection = _here.connected.pop(route.address, None)
        try:
            connection = connection or Client(route.address.path, authkey=route.address.key)
            connection.send((route.journal, route.run, function, arguments, wait))
            result, error = connection.recv() if wait else (None, None)
        except (OSError, EOFError, AuthenticationError) as cause:
            raise ParentGoneError(str(cause) or "it has ended") from cause
        _here.connected[route.address] = connection
    if error:
        raise error
    return result


def _start(work: Callable[[Any], None], end: object) -> None:
    """Outside whichever span, run or cell the caller is in."""
    run = contextvars.Context().run
    threading.Thread(target=run, args=(work, end), name="workbench-relay", daemon=True).start()


def _accept(listener: Listener) -> None:
    pause = threading.Event()
    while True:
        try:
            _here.accepted.add(connection := listener.accept())
            _start(_serve, connection)
        except (OSError, EOFError, AuthenticationError, RuntimeError):
            logger.debug("A worker could not connect", exc_info=True)
            pause.wait(0.1)


def _serve(connection: Connection[Any, Any]) -> None:
    # A job's spans end in the run where they began, even if that has finished meanwhile.
    held: dict[str, RunLog] = {}
    with connection, suppress(OSError, EOFError):
        while True:
            _carry_out(connection, held, *connection.recv())


def _carry_out(
    connection: Connection[Any, Any],
    held: dict[str, RunLog],
    token: str,
    run: str,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    wait: bool,
) -> None:
    result = error = None
    try:
        journal = next((each for each in open_journals() if each.token == token), None)
        if journal is None:
            raise ParentGoneError("its workbench has closed")
        if run not in held:
            held.clear()
            held[run] = journal.log_of_job(run)
        result = function(journal, held[run], *arguments)
    except Exception as raised:
        error = raised
    if wait:
        if function is end_job:
            held.clear()
        connection.send((result, error))
    elif error and not isinstance(error, ParentGoneError):
        logger.warning("A worker's record could not be kept", exc_info=error)


def end_job(*_: object) -> None:
    """Send this and wait, to know that the parent has all that came before."""


def _forget_in_child() -> None:
    """An end that stayed open here would keep workers waiting for a parent that has died."""
    global _here
    inherited, _here = _here, _Process()
    for end in (inherited.listener, *inherited.accepted, *inherited.connected.values()):
        if end:
            with suppress(OSError):
                end.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_in_child)
