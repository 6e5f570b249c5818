"""Serves a model call that the store has an equal, successful one of."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from opentelemetry.context import create_key, get_value

from workbench.calls.call import Call
from workbench.calls.runner import begin, defer, emit
from workbench.integrations.http.call import HttpCall
from workbench.journal.cells import Cell, current_cell
from workbench.journal.reader import Reader
from workbench.journal.records import EffectEnded, EffectStarted
from workbench.replay.errors import ReplayError
from workbench.replay.secret_marks import are_equal
from workbench.values.classes import Classes
from workbench.values.encoding import awaitable_form

SAMPLING_KEY = create_key("workbench-sampling")

_EQUAL_CALLS = """SELECT run_id, start_seq, end_seq FROM _answers JOIN runs USING (run_id)
    WHERE key = ? AND repeat = ? AND responder = ?
    AND coalesce(json_extract(tags, '$.case') = ?, FALSE) = ? AND time < ?
    ORDER BY time LIMIT 1 OFFSET ?"""

uncached: list[Callable[[Call], object]] = []
"""Each tells of calls that are to be made all the same, as those that a breakpoint may stop."""


class Cache:
    """The calls that the store had when it was made."""

    def __init__(self) -> None:
        self._made_at, self._is_indexed = time.time_ns(), False
        self._taken = Counter[object]()
        self._lock = threading.Lock()

    def take(self, reader: Reader, taker: object, *equal: Any) -> tuple[str, int, int] | None:
        """The oldest of the equal calls that `taker` has not had."""
        from workbench.analysis.index import index_of

        with self._lock:
            wanted = (*equal, self._made_at, self._taken[taker])
            runs = () if self._is_indexed else None
            rows = index_of(reader).query(reader, _EQUAL_CALLS, wanted, runs=runs).rows
            self._is_indexed = True
            if rows:
                self._taken[taker] += 1
        return rows[0] if rows else None


class Sampling:
    """Of one run, trial or cell. Asking twice is asking for two samples, and gets two.

    So do two cases that ask the same: each has its own answers first.
    """

    def __init__(
        self, cache: Cache, repeat: int = 0, case: str | None = None, *, is_on: bool = True
    ) -> None:
        self.cache, self.repeat, self.case, self.is_on = cache, repeat, case, is_on
        self._id = object()

    def take(
        self, reader: Reader, key: str, responder: str | None, secrets: str | None
    ) -> tuple[str, int, int] | None:
        equal, take = (key, self.repeat, responder), self.cache.take
        own = self.case and take(reader, (self._id, *equal, secrets), *equal, self.case, True)
        return own or take(reader, (*equal, secrets), *equal, self.case, False)


class CachedAnswer(NamedTuple):
    result: Any
    items: list[Any] | None
    deferred_as: str | None

    async def give(self, call: Call) -> Any:
        if self.deferred_as and call.may_defer:
            await defer(call, self.deferred_as)
        elif self.items is not None:
            if call.may_stream:
                await begin(call, self.result)
            for item in self.items:
                await emit(call, call.from_stored(item))
        return self.result if call.is_stream else call.from_stored(self.result)


_of_cells = WeakKeyDictionary[Cell, Sampling]()


def sampling_here() -> Sampling | None:
    found = get_value(SAMPLING_KEY)
    return found if isinstance(found, Sampling) else None


def sampling_of(call: Call) -> Sampling | None:
    """None if it is not to be served. A fork or a resend is there to get a new answer."""
    recording, session = call.recording, call.session
    if call.span_kind != "llm" or recording is None or (session and not session.may_cache):
        return None
    own: Sampling | None = sampling_here() or (session.sampling if session else None)
    if own:
        return own if own.is_on or recording.caches else None
    cell = current_cell.get() if recording.caches else None
    return _of_cells.setdefault(cell, Sampling(Cache())) if cell else None


def look_up(
    call: Call, key: str, responder: str | None, secrets: str | None
) -> CachedAnswer | None:
    sampling = sampling_of(call)
    if not (sampling and call.recording) or any(each(call) for each in uncached):
        return None
    reader = call.recording.journal
    while found := sampling.take(reader, key, responder, secrets):
        run_id, *seqs = found
        start, end = (next(reader.read(run_id, seq - 1, seq), None) for seq in seqs)
        if not (isinstance(start, EffectStarted) and isinstance(end, EffectEnded)):
            continue
        if start.key == key and (
            are_equal(start.secrets, secrets) or not (start.secrets or secrets)
        ):
            with suppress(ReplayError):  # It can't be rebuilt here.
                if answer := _whole_answer(call, reader, end):
                    return answer
    return None


def _whole_answer(call: Call, reader: Reader, end: EffectEnded) -> CachedAnswer | None:
    from workbench.replay.decoding import decode

    form, classes = awaitable_form(end.items), Classes(call.code)
    result = decode(reader.resolve(end.result), classes, "answer")
    items = None if form else decode(reader.resolve(end.items), classes, "answer")
    if (items is not None) != call.is_stream and not call.may_stream:
        return None
    # An SDK stops reading at a stream's last event, and a server may stop before that.
    if end.outcome == "abandoned" or (items is not None and isinstance(call, HttpCall)):
        for item in items or ():
            call.note_item(call.from_stored(item))
        is_whole = call.has_all_items
        call.start_over()
        if not is_whole:
            return None
    return CachedAnswer(result, items, form)
