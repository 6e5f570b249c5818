"""Holds a call until there is a decision, and records both."""

import asyncio
import inspect
import math
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from shlex import quote

from workbench.calls.call import Call
from workbench.debug import breakpoints
from workbench.debug.breakpoints import Breakpoint
from workbench.debug.errors import Aborted, PauseError
from workbench.debug.pause import Decision, Pause
from workbench.journal import commands
from workbench.journal.records import PAUSED_EVENT, RESUMED_EVENT

_WAKE_SECONDS = 0.2
"""ipykernel acts on an interrupt only when its event loop next wakes."""


async def decision_at(pause: Pause, stop: Breakpoint) -> Decision:
    call, recording = pause.call, stop.recording
    told = {"pause": pause.id, "on": pause.on, "kind": pause.kind, "name": pause.name}
    breakpoints.pauses[pause] = recording
    try:
        with _paused(call):
            recording.events.emit(PAUSED_EVENT, "", told)
            recording.journal.latest = recording.journal.log()
            deadline = time.monotonic() + (stop.timeout or math.inf)
            if stop.handler:
                await _ask_handler(pause, stop)
            if not (pause.decision.done() or stop.present()):
                print(_how_to_attach(pause, stop), file=sys.stderr, flush=True)
            while not pause.decision.done():
                await _wait(pause, stop, deadline - time.monotonic())
    except BaseException as error:
        # A decision that came at the same moment must not let the call through either.
        reason = str(error) if isinstance(error, Aborted) else "It was interrupted."
        _abort(pause, reason)
        recording.events.emit(RESUMED_EVENT, "", {**told, "action": "abort", "reason": reason})
        raise
    finally:
        del breakpoints.pauses[pause]
    decision = pause.decision.result()
    recording.events.emit(
        RESUMED_EVENT, "", {**told, "action": decision.action, **decision.changes}
    )
    return decision


@contextmanager
def _paused(call: Call | None) -> Iterator[None]:
    observers, token = [], object()
    while call:
        observers += call.observers
        call = call.parent
    commands.awaited.add(token)
    for observer in observers:
        observer.on_pause(True)
    try:
        yield
    finally:
        commands.awaited.discard(token)
        for observer in observers:
            observer.on_pause(False)


async def _ask_handler(pause: Pause, stop: Breakpoint) -> None:
    assert stop.handler
    try:
        if inspect.isawaitable(deciding := stop.handler(pause)):
            await pause.call.wait(asyncio.wait_for(deciding, stop.timeout))
    except Exception as error:
        raise Aborted(f"The handler of the breakpoint at {stop} raised {error!r}") from error


async def _wait(pause: Pause, stop: Breakpoint, left: float) -> None:
    if left <= 0:
        _abort(pause, f"Nobody decided about {pause.name!r} within {stop.timeout:g} s.")
    elif stop.recording.journal.closed or not threading.main_thread().is_alive():
        _abort(pause, f"Nobody is left to decide about {pause.name!r}.")
    elif pause.call.is_blocking:
        wait([pause.decision], min(left, _WAKE_SECONDS))
    else:
        woken = asyncio.wrap_future(pause.decision)
        while not woken.done() and left > 0 and not stop.recording.journal.closed:
            began = time.monotonic()
            await asyncio.wait([woken], timeout=min(left, _WAKE_SECONDS))
            left -= time.monotonic() - began


def _abort(pause: Pause, reason: str) -> None:
    with suppress(PauseError):
        pause.abort(reason)


def _how_to_attach(pause: Pause, stop: Breakpoint) -> str:
    store = stop.recording.journal.store
    way = (
        f"run `workbench serve --store {quote(store.shown)}` and open its page"
        if store.location
        else "give the workbench a store, so that `workbench serve` can attach"
    )
    return f"Workbench: {pause!r}. To decide, use wb.pauses() from another thread, or {way}."
