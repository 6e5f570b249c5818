"""Answering one call from the recorded run, or from an override."""

from __future__ import annotations

import asyncio
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from concurrent.futures import Future, wait
from typing import TYPE_CHECKING, Any, NoReturn

from workbench.calls.call import Call
from workbench.calls.chain import Observer
from workbench.calls.errors import AbortedError
from workbench.calls.runner import begin, defer, emit
from workbench.journal.records import EffectEnded
from workbench.replay.decoding import decode
from workbench.replay.errors import ReplayError, ReplayMiss, ReplayWarning
from workbench.values.classes import Classes
from workbench.values.encoding import awaitable_form

if TYPE_CHECKING:
    from workbench.replay.replayer import Replayer
    from workbench.replay.tape import RecordedCall

# A call that was cancelled, by a time-out say, waits this much longer than it did to be so again.
_GRACE_SECONDS = 2.0


class Serving:
    def __init__(self, replayer: Replayer, take: RecordedCall, effect: Observer[Call]) -> None:
        self._replayer = replayer
        self._take = take
        self._effect = effect
        self._call = effect.call
        self._end = None if take in replayer.plan.overrides else take.end
        self.altered = self._end.altered if self._end else None
        self.changed = self._end.changed if self._end else []

    async def serve(self) -> Any:
        """Returns, raises or streams as the call did."""
        call, end = self._call, self._end
        form = awaitable_form(self._take.end.items) if self._take.end else None
        if form and call.may_defer:
            await defer(call, form)
        elif end and end.items is not None and (call.is_stream or call.may_stream):
            if call.may_stream:
                await begin(call, self._decoded(end.result, "result"))
            for item in self._items(end):
                await emit(call, item)
        for turn in self._replayer.turns(self._take):
            await self._wait(*turn)
        if end is None:
            return await self._override(self._replayer.plan.overrides[self._take])
        if end.outcome == "cancelled" and end.error is not None:
            aborted = AbortedError(self._decoded(end.error, "error"))
            if call.session:
                call.session.stopped_by = aborted
            raise aborted
        if end.outcome == "cancelled":
            if not call.is_blocking or getattr(call, "may_change_thread", False):
                lasted = (end.time - self._take.start.time) / 1e9
                await self._wait(Future(), lasted + _GRACE_SECONDS)
            if self._effect.has_ended:
                raise asyncio.CancelledError
            self._miss("was stopped before it had an answer")
        if end.outcome == "abandoned" and not call.has_all_items:
            self._miss(f"was read for only {len(end.item_times)} of its items")
        if end.outcome == "raised":
            raised = self._decoded(end.error, "error")
            raise raised if isinstance(raised, Exception) else self._fail(_damaged(call))
        result = self._decoded(end.result, "result")
        return result if call.is_stream else call.from_stored(result)

    async def _wait(self, future: Future[None], seconds: float) -> None:
        if self._call.is_blocking:
            wait([future], seconds)
        else:
            await asyncio.wait([asyncio.wrap_future(future)], timeout=seconds)

    async def _override(self, value: Any) -> Any:
        if isinstance(value, BaseException):
            raise value
        try:
            return await self._call.answer(value)
        except TypeError as error:
            raise self._fail(ReplayError(str(error))) from None

    def _items(self, end: EffectEnded) -> Iterator[Any]:
        """Before each, all that the stream had done by then happens again."""
        inside = self._take.inside
        times = [record.time for record in inside]
        for item, moment in zip(self._decoded(end.items, "stream"), end.item_times, strict=False):
            if done := bisect_right(times, moment):
                self._replayer.play_until(inside[done - 1].seq)
            yield self._call.from_stored(item)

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
            return decode(whole, Classes(self._call.code), f"{what} of {name!r}")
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
