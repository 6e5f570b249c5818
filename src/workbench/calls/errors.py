"""What an interceptor can raise in place of a call's result."""

from workbench.errors import WorkbenchError


class Halt(WorkbenchError):
    """Workbench stopping the agent. It is never an effect's outcome, and no retry gets past it."""


class Aborted(BaseException):
    """A paused call was aborted, or nobody decided in time.

    In a span, a recording or a running cell, the later calls there raise it too. Elsewhere nothing
    says where the agent ends, so `except Exception` does not catch it, as with an interrupt.
    """


class AbortedError(Aborted, Halt):
    """`Aborted` where later calls are refused. It is an `Exception`, as frameworks need."""


class HookAbortError(WorkbenchError):
    """Healing stopped the agent, before a tool call."""

    def __init__(self, reason: str = "") -> None:
        super().__init__(reason)
        self.reason = reason


class ToolStalledError(WorkbenchError, TimeoutError):
    """What a tool's caller gets in place of a result, when healing has cancelled the call."""


class StreamClosed(BaseException):
    """The reader of a streamed call has left before its end."""


def halt_in(error: BaseException | None) -> Halt | None:
    """The halt that an error is, or that a framework has put in a group."""
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(halt_in, error.exceptions)), None)
    return error if isinstance(error, Halt) else None


def halt_behind(error: BaseException) -> Halt | None:
    """The halt that an error is, holds in a group, or was raised from by a framework."""
    waiting, seen = [error], set[int]()
    while waiting:
        each = waiting.pop()
        if isinstance(each, Halt):
            return each
        if id(each) not in seen:
            seen.add(id(each))
            waiting += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
            waiting += [each.__cause__] if each.__cause__ else ()
    return None


def raise_if_halted(error: BaseException) -> None:
    if halt := halt_behind(error):
        raise halt
