"""Answering one call from the recorded run, or from an override."""

from __future__ import annotations

import asyncio
import warnings
from bisect import bisect_right
from collections.abc import AsyncGenerator, Generator, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

from workbench.replay.call import Call
from workbench.replay.decoding import decode
from workbench.replay.encoding import awaitable_form
from workbench.replay.errors import ReplayError, ReplayMiss, ReplayWarning

if TYPE_CHECKING:
    from workbench.replay.replayer import Replayer
    from workbench.replay.tape import Take

# A call that was cancelled, by a time-out say, waits this much longer than it did to be so again.
_GRACE_SECONDS = 2.0


class Serving:
    def __init__(self, replayer: Replayer, take: Take, call: Call) -> None:
        self._replayer = replayer
        self._take = take
        self._call = call
        self.is_override = take in replayer.plan.overrides
        self._end = None if self.is_override else take.end
        self.altered = self._end.altered if self._end else None

    @property
    def was_stream(self) -> bool:
        return self._end is not None and self._end.items is not None

    @property
    def awaitable(self) -> str | None:
        """What a plain function gave in place of its result, if anything."""
        return awaitable_form(self._take.end.items) if self._take.end else None

    def wait_for_result(self) -> Any:
        self._replayer.wait_for_turn(self._take)
        return self.result()

    async def await_result(self) -> Any:
        await self._replayer.await_turn(self._take)
        await self.await_cancellation()
        return self.result()

    async def await_cancellation(self) -> None:
        if self._end and self._end.outcome == "cancelled":
            await asyncio.sleep((self._end.time - self._take.start.time) / 1e9 + _GRACE_SECONDS)

    def result(self) -> Any:
        """Returns or raises as the call did. For a stream: what follows its last item."""
        end = self._end
        if end is None:
            value = self._replayer.plan.overrides[self._take]
            if isinstance(value, BaseException):
                raise value
            try:
                return self._call.from_override(value)
            except ReplayError as error:
                raise self._fail(error) from None
        if end.outcome == "cancelled":
            self._miss("was stopped before it had an answer")
        if end.outcome == "abandoned":
            self._miss(f"was read for only {len(end.item_times)} of its items")
        if end.outcome == "raised":
            raised = self._decoded(end.error, "error")
            raise raised if isinstance(raised, Exception) else self._fail(_damaged(self._call))
        return self.so_far()

    def so_far(self) -> Any:
        """The recorded result, even of a stream that did not get to its end."""
        return self._decoded(self._end.result, "result") if self._end else None

    def items(self) -> Iterator[Any]:
        """Before each, all that the stream had done by then happens again."""
        if self._end is None:
            return
        inside = self._take.inside
        times = [record.time for record in inside]
        items = self._decoded(self._end.items or [], "stream")
        for item, moment in zip(items, self._end.item_times, strict=False):
            if done := bisect_right(times, moment):
                self._replayer.play_until(inside[done - 1].seq)
            yield item

    def stream(self) -> Generator[Any, Any, Any]:
        """The items, then the outcome. What is sent into it changes nothing."""
        for item in self.result() if self.is_override else self.items():  # noqa: UP028
            yield item
        return None if self.is_override else self.result()

    async def stream_async(self) -> AsyncGenerator[Any, Any]:
        for item in self.result() if self.is_override else self.items():
            yield item
        if not self.is_override:
            await self.await_result()

    def finish(self) -> None:
        if self._take.end:
            self._replayer.play_until(self._take.end.seq)
        self._replayer.answered(self._take)

    def _decoded(self, stored: Any, what: str) -> Any:
        name = self._call.name
        if self.altered == "redacted" and stored is not None:
            note = f"The recorded {what} of {name!r} held a secret, and is served redacted"
            warnings.warn(note, ReplayWarning, stacklevel=2)
        try:
            whole = self._replayer.tape.reader.resolve(stored)
            return decode(whole, self._call.classes, f"{what} of {name!r}")
        except ReplayError as error:
            raise self._fail(error) from None

    def _miss(self, what: str) -> NoReturn:
        name, take = self._call.name, self._take
        message = (
            f"In the recorded run {name!r} {what}, so there is no more to serve. "
            f"To run it, replay with fork_at={take.id!r}."
        )
        raise self._fail(ReplayMiss(message, name=name, nearest=take.id))

    def _fail(self, error: ReplayError) -> ReplayError:
        self._replayer.fail(error)
        return error


def _damaged(call: Call) -> ReplayError:
    return ReplayError(f"The recorded error of {call.name!r} is damaged.")
