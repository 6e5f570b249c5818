"""Awaitables from synchronous code, at exit and under an interrupt."""

import pytest

from tests.support.processes import run_python


@pytest.mark.parametrize("threads_start", [True, False])
def test_async_handlers_run_while_the_process_exits(threads_start):
    printed = run_python(f"""
        import atexit, threading
        from workbench import Workbench

        async def handler(event):
            print("handled")

        def refuse(thread):
            raise RuntimeError("can't create new thread at interpreter shutdown")

        wb = Workbench()
        wb.event_bus.subscribe("bye", handler)
        atexit.register(wb.emit, "bye")
        if not {threads_start}:
            threading.Thread.start = refuse
    """)
    assert printed == "handled\n"


def test_an_interrupt_cancels_the_awaitable():
    printed = run_python("""
        import asyncio, signal, threading
        from workbench.util.awaiting import run_sync

        async def forever():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            await asyncio.Event().wait()

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            run_sync(forever())
        except KeyboardInterrupt:
            print("interrupted")
    """)
    assert printed == "interrupted\n"
