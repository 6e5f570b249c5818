"""Running a blocking function so that its caller can give up on it."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def detached(function: Callable[[], T]) -> Future[T]:
    """On a daemon thread of its own: one that hangs holds up neither a pool nor the exit."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()
    context = contextvars.copy_context()

    def work() -> None:
        try:
            outcome.set_result(context.run(function))
        except StopIteration as error:
            # An asyncio future refuses this one, and would never finish.
            failure = RuntimeError("The function raised StopIteration")
            failure.__cause__ = error
            outcome.set_exception(failure)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name="workbench-call", daemon=True).start()
    return outcome
