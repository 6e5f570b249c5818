"""Letting a halt through code that retries, skips or collects errors."""

from workbench.replay.errors import Halt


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
