"""Holds a call until there is a decision, and records both."""

import asyncio
import inspect
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from shlex import quote

from workbench.calls.call import Call
from workbench.calls.errors import AbortedError
from workbench.debug import breakpoints
from workbench.debug.breakpoints import Breakpoint
from workbench.debug.errors import PauseError
from workbench.debug.pause import Pause, PauseDecision
from workbench.journal import commands
from workbench.journal.records import PAUSED_EVENT, RESUMED_EVENT

_WAKE_SECONDS = 0.2
"""ipykernel acts on an interrupt only when its event loop next wakes."""
_UNATTENDED_SECONDS = 60.0
"""Time for another cell or thread to decide, where no person can."""
_INTERRUPTED = "It was interrupted."

watched = threading.Event()
"""A view has rerun a cell, and so is there, though the kernel then says that it takes no input."""


async def decision_at(pause: Pause, stop: Breakpoint) -> PauseDecision:
    call, recording, shown_before = pause.call, stop.recording_of(pause.call), _last_shown()
    told = {"pause": pause.id, "on": pause.on, "kind": pause.kind, "name": pause.name}
    breakpoints.pauses[pause] = recording
    try:
        with _paused(call):
            recording.events.emit(PAUSED_EVENT, "", told)
            recording.journal.latest = recording.journal.log()
            if stop.timeout:
                pause.deadline = time.monotonic() + stop.timeout
            if stop.handler:
                await ask(stop.handler, "handler", pause, stop)
            if not (pause.decision.done() or stop.present()):
                print(_how_to_attach(pause, stop), file=sys.stderr, flush=True)
            if not stop.timeout and _is_unattended():
                pause.deadline = time.monotonic() + _UNATTENDED_SECONDS
            await _wait(pause, stop, shown_before)
    except BaseException as error:
        # A decision that came at the same moment must not let the call through either.
        reason = str(error) if isinstance(error, AbortedError) else _INTERRUPTED
        abort_if_waiting(pause, reason)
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


async def ask(
    function: Callable[[Pause], object], role: str, pause: Pause, stop: Breakpoint
) -> bool:
    """Calls the breakpoint's condition or handler, which may be async. An error aborts."""
    limit: asyncio.Timeout | None = None

    async def in_time(answer: Awaitable[object]) -> object:
        nonlocal limit
        async with asyncio.timeout(stop.timeout) as limit:
            return await answer

    try:
        if inspect.isawaitable(answer := function(pause)):
            answer = await pause.call.wait(in_time(answer))
        return role == "condition" and bool(answer)
    except Exception as error:
        is_late = limit and limit.expired()
        told = f"did not end within {stop.timeout:g} s" if is_late else f"raised {error!r}"
        raise AbortedError(f"The {role} of the breakpoint at {stop} {told}") from error


def _is_unattended() -> bool:
    """As for `input()`: nbconvert, papermill and nbval say that nobody is at the keyboard."""
    shell = ipython.get_ipython() if (ipython := sys.modules.get("IPython")) else None
    return not (getattr(getattr(shell, "kernel", None), "_allow_stdin", True) or watched.is_set())


async def _wait(pause: Pause, stop: Breakpoint, shown_before: object) -> None:
    woken = None
    while True:
        if _is_interrupted(shown_before):
            raise AbortedError(_INTERRUPTED)
        if pause.decision.done():
            return
        if (left := pause.deadline - time.monotonic()) <= 0:
            why = (
                f"within {stop.timeout:g} s"
                if stop.timeout
                else "in a notebook without a front end"
            )
            abort_if_waiting(pause, f"Nobody decided about {pause.name!r} {why}.")
        elif stop.recording.journal.closed or not threading.main_thread().is_alive():
            abort_if_waiting(pause, f"Nobody is left to decide about {pause.name!r}.")
        elif pause.call.is_blocking:
            wait([pause.decision], min(left, _WAKE_SECONDS))
        else:
            woken = woken or asyncio.wrap_future(pause.decision)
            await asyncio.wait([woken], timeout=min(left, _WAKE_SECONDS))


def _last_shown() -> object:
    """The error that last ended a cell or the script."""
    return getattr(sys, "last_value", None)


def _is_interrupted(shown_before: object) -> bool:
    """Only the main thread gets an interrupt, and it may then wait for this one.

    A signal handler would not do: asyncio and ipykernel each put their own in its place.
    """
    main, shown = threading.main_thread(), _last_shown()
    if shown is not shown_before and isinstance(shown, KeyboardInterrupt | asyncio.CancelledError):
        return True
    handled: object = sys._current_exceptions().get(main.ident or 0)  # noqa: SLF001
    handled = handled[1] if isinstance(handled, tuple) else handled  # Before Python 3.12.
    return isinstance(handled, KeyboardInterrupt) and threading.current_thread() is not main


def abort_if_waiting(pause: Pause, reason: str) -> None:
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
