"""One effect from its call to its outcome, whether it runs or is served."""

import logging
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from opentelemetry.context import Context, attach, get_current

from workbench.journal.context import EFFECT_KEY, current_span
from workbench.journal.ids import new_span_id
from workbench.journal.records import (
    EFFECT_ATTRIBUTE,
    SERVED_ATTRIBUTE,
    SOURCE_ATTRIBUTE,
    EffectEnded,
    EffectMode,
    EffectStarted,
)
from workbench.replay.call import Call
from workbench.replay.canonical import key_of
from workbench.replay.effect_span import EffectSpan
from workbench.replay.encoding import Encoder, tagged
from workbench.replay.errors import halt_in
from workbench.replay.recorder import Recorder, session_here
from workbench.replay.serving import Serving
from workbench.values.snapshot import snapshot

T = TypeVar("T")

logger = logging.getLogger(__name__)


def current_effect() -> "Effect | None":
    effect = get_current().get(EFFECT_KEY)
    return effect if isinstance(effect, Effect) else None


def in_model_call() -> bool:
    """What a model call does to get its answer is no effect of its own."""
    effect = current_effect()
    return effect is not None and effect.call.kind in ("model", "http") and not effect.ended


class Effect:
    """Making one records the call, or raises a halt. Then exactly one outcome must follow."""

    def __init__(self, recorder: Recorder, call: Call) -> None:
        # A library's own workbench must not let its effects out of the user's replay.
        session = session_here(recorder.journal) or session_here()
        recorder = session.recorder if session else recorder
        journal = recorder.journal
        self.call = call
        self.ended = False
        self.serving: Serving | None = None
        """Set if the call is not to run."""
        self._log = session.log if session else journal.log()
        self.run_id = self._log.id
        self._encoder = Encoder(journal.limits, call.classes)
        self._items: list[Any] | None = None
        self._item_times: list[int] = []
        self._so_far: Callable[[], Any] = lambda: None
        self._session = session
        self._budgets = session.budgets if session and call.span_kind == "llm" else []
        parent = current_effect()
        parent = parent if parent and parent.run_id == self.run_id else None
        key, arguments, size = key_of(call.name, call.arguments, journal.redactor)

        replayer = session.replayer if session else None
        mode: EffectMode = "recorded"
        self._take = miss = None
        if replayer:
            mode, self._take, miss = replayer.decide(
                call, key, arguments, parent._take if parent else None, parent is not None
            )
        if mode in ("recorded", "live"):
            for budget in self._budgets:
                budget.admit(call.name)

        take, served = self._take, mode in ("served", "overridden")
        marks: dict[str, Any] = {EFFECT_ATTRIBUTE: mode}
        if served:
            marks[SERVED_ATTRIBUTE] = True
        if take:
            marks[SOURCE_ATTRIBUTE] = take.id
        self._span = EffectSpan(recorder, call, marks) if call.span_kind else None
        context = self._span.context if self._span else get_current()
        self._context = Context({**context, EFFECT_KEY: self})
        where = self._span.ids if self._span else current_span()
        self._span_id = where.span_id if where else None
        self.id: str = self._span.ids.span_id if self._span else new_span_id()
        start = EffectStarted(
            self.id,
            call.name,
            call.kind,
            key,
            snapshot(arguments, journal.limits) if size > journal.limits.value_bytes else arguments,
            mode,
            parent.id if parent else None,
            take.id if take else None,
            arguments is not call.arguments,
            time=time.time_ns(),
            span=self._span_id,
        )
        self._log.append(start)
        if replayer:
            replayer.began(start, take, self._log, where.trace_id if where else None)
            if take and served:
                self.serving = Serving(replayer, take, call)
        if miss:
            self.raised(miss)
            raise miss

    @contextmanager
    def running(self) -> Iterator[None]:
        """The code in the block is the effect's. An error that leaves it is the outcome."""
        outer = get_current()
        attach(self._context)
        try:
            yield
        except BaseException as error:
            self.raised(error)
            raise
        finally:
            # A stream may have opened a span that lasts past its next item.
            self._context = get_current()
            attach(outer)

    def streams(self, so_far: Callable[[], Any] = lambda: None) -> None:
        """`so_far` gives the result of a stream that does not get to its end."""
        self._items, self._so_far = [], so_far
        if self._session:
            self._session.open_streams[self] = None

    def awaits(self, form: Literal["coroutine", "future"]) -> None:
        """A plain function gave this, and its outcome is the effect's."""
        self._items = [tagged("awaitable", form)]

    def abandon(self) -> None:
        self.returned(self._so_far(), complete=False)

    def yielded(self, item: object) -> None:
        if self._items is not None and not self.ended:
            self._items.append(self._encoder.encode(item))
            self._item_times.append(time.time_ns())

    def returned(self, result: Any, *, shown: Any = None, complete: bool = True) -> None:
        """`shown` is what its span tells of, where that is not the result."""
        shown = result if shown is None else shown
        if self._end("returned" if complete else "abandoned", result=result):
            metered = self.call.is_metered
            if self._budgets and metered and not self.serving and not metered(shown):
                for budget in self._budgets:
                    budget.note_unmetered(self.call.name)
            if self._span:
                self._span.close(shown, None)

    def raised(self, error: BaseException) -> None:
        if isinstance(error, Exception) and not halt_in(error):
            first = self._end("raised", self._so_far(), error)
        else:
            first = self._end("cancelled", self._so_far())
        if first and self._span:
            self._span.close(None, error)

    def _end(
        self,
        outcome: Literal["returned", "raised", "abandoned", "cancelled"],
        result: object = None,
        error: Exception | None = None,
    ) -> bool:
        if self.ended:
            return False
        self.ended = True
        if self._session:
            self._session.open_streams.pop(self, None)
        if self.serving:
            self.serving.finish()
        encoder = self._encoder
        stored, failure = encoder.encode(result), encoder.encode(error)
        altered = self.serving.altered if self.serving else None
        redactor = self._log.redactor
        if self._items and redactor.enabled and redactor.hider.in_items(self._items):
            altered = "redacted"
        self._log.append(
            EffectEnded(
                self.id,
                outcome,
                stored,
                failure,
                self._items,
                self._item_times,
                "incomplete" if encoder.lost else altered,
                time=time.time_ns(),
                span=self._span_id,
            )
        )
        if encoder.lost:
            logger.warning("%r can't be replayed: it gave %s", self.call.name, encoder.lost)
        return True


def perform(recorder: Recorder, call: Call, run: Callable[[], T]) -> T:
    effect = Effect(recorder, call)
    with effect.running():
        result: T = effect.serving.wait_for_result() if effect.serving else run()
    effect.returned(result)
    return result


async def perform_async(recorder: Recorder, call: Call, run: Callable[[], Awaitable[T]]) -> T:
    effect = Effect(recorder, call)
    with effect.running():
        result: T = await (effect.serving.await_result() if effect.serving else run())
    effect.returned(result)
    return result
