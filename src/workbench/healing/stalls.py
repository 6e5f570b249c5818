"""Giving up on a stalled call, and what its caller is told."""

import asyncio
import types
from collections.abc import Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any

from workbench.calls.errors import ToolStalledError
from workbench.calls.recording import session_here
from workbench.healing.observed import ObservedCall
from workbench.journal.records import EventEmitted

_LONGEST_CLEANUP_SECONDS = 5.0


def stall_notice(call: ObservedCall) -> str:
    """The model reads this, so it holds no figure, and a replay uses the recorded run's words."""
    stalled = f"The call of {call.name} stalled, and"
    session = call.origin.context.copy().run(session_here)
    if session and session.replayer:
        tape = session.replayer.tape
        for record in tape.reader.read(tape.run_id):
            if isinstance(record, EventEmitted) and record.event_type == "healing.action":
                told = record.data.get("told", f"{stalled} was cancelled.")
                if record.data.get("cancelled") and str(told).startswith(stalled):
                    return str(told)
    if call.on_thread:
        return f"{stalled} can't be stopped. It may still take effect."
    return f"{stalled} was cancelled. What it had begun may still take effect."


async def run_cancellable(call: ObservedCall, tool: Coroutine[Any, Any, Any]) -> Any:
    """A cancelled tool has as long again as it ran to clean up. Then it is closed."""
    loop = asyncio.get_running_loop()
    started, cancel, close = loop.time(), asyncio.timeout(None), asyncio.timeout(None)

    def expire() -> None:
        with suppress(RuntimeError):  # The call has ended meanwhile.
            cancel.reschedule(loop.time())
        # The tool hears of it two turns later. On a busy loop, its time could be up by then.
        loop.call_soon(loop.call_soon, limit_cleanup)

    def limit_cleanup() -> None:
        now = loop.time()
        with suppress(RuntimeError):
            close.reschedule(now + min(now - started, _LONGEST_CLEANUP_SECONDS))

    def expire_soon() -> None:
        with suppress(RuntimeError):  # Its loop has closed.
            loop.call_soon_threadsafe(expire)

    try:
        async with close, cancel:
            call.cancel = expire_soon
            return await _closing_when(close.expired, tool)
    except TimeoutError:
        if cancel.expired():
            raise ToolStalledError(call.notice) from None
        raise


@types.coroutine
def _closing_when(
    overdue: Callable[[], bool], tool: Coroutine[Any, Any, Any]
) -> Generator[Any, Any, Any]:
    """Code that waits for a thread may ignore cancellation, as anyio's does, but not `close`."""
    resume: Callable[[Any], Any] = tool.send
    given: Any = None
    while True:
        try:
            awaited = resume(given)
        except StopIteration as stop:
            return stop.value
        try:
            resume, given = tool.send, (yield awaited)
        except BaseException as error:
            if overdue():
                with suppress(RuntimeError):  # It awaited again.
                    tool.close()
                raise
            resume, given = tool.throw, error
