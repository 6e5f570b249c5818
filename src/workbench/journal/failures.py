"""An error, as a record holds it."""

import traceback
from contextlib import suppress

from workbench.journal.places import failing_steps, place_of
from workbench.journal.records import Failure, Place
from workbench.values.limits import Limits
from workbench.values.snapshot import cut_text


def describe_failure(error: BaseException, limits: Limits) -> Failure:
    """Never raises: that would replace the error that it describes."""
    # Each of the hundreds of spans in a runaway recursion would format the frames of all below it.
    limit = -10 if isinstance(error, RecursionError) else None
    message = lines = ""
    try:
        described = traceback.TracebackException.from_exception(error, limit=limit)
        message = cut_text(str(described), limits)
        lines = cut_text("".join(described.format()), limits)
    except Exception as problem:
        lines = f"<formatting the traceback raised {type(problem).__name__}>"
    return Failure(type(error).__qualname__, message, lines, failing_place(error))


def failing_place(error: BaseException) -> Place | None:
    with suppress(Exception):
        return place_of(steps[-1]) if (steps := failing_steps(error)) else None
    return None


# How LangGraph, Strands, LlamaIndex, Pydantic AI and Agent Framework pause, jump or stop.
_SIGNALS = frozenset(
    {"GraphBubbleUp", "InterruptException", "WaitingForEvent", "MiddlewareTermination"}
    | {"ApprovalRequired", "CallDeferred", "GeneratorExit", "StreamClosed"}
)


def is_control_flow(error: BaseException) -> bool:
    """Whether it steers the program, and tells of no failure."""
    if isinstance(error, SystemExit):
        return not error.code
    return any(kind.__name__ in _SIGNALS for kind in type(error).__mro__)
