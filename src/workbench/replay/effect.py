"""One call as the journal holds it, from its start to its outcome, whether it runs or is served."""

import logging
import time
from typing import Any, Literal

from opentelemetry.context import attach, get_current, set_value

from workbench.calls.call import Call
from workbench.calls.chain import Observer, Proceed
from workbench.calls.errors import Aborted, StreamClosed, halt_in
from workbench.interop.interceptors import CallSpan
from workbench.journal.context import EFFECT_KEY, current_span
from workbench.journal.ids import new_span_id
from workbench.journal.records import (
    EFFECT_ATTRIBUTE,
    SERVED_ATTRIBUTE,
    SOURCE_ATTRIBUTE,
    EffectEnded,
    EffectStarted,
)
from workbench.journal.secrets import key_of
from workbench.replay.cache import sampling_here
from workbench.replay.matching import Lookup, Verdict
from workbench.replay.responders import responder_of
from workbench.replay.secret_marks import mark_of
from workbench.replay.serving import Serving
from workbench.util.patching import guarded
from workbench.values.classes import Classes
from workbench.values.encoding import Encoder, tagged
from workbench.values.fingerprint import fingerprint
from workbench.values.snapshot import snapshot

logger = logging.getLogger(__name__)


class Effect(Observer[Call]):
    """Nothing is recorded until `record`, since a budget may yet refuse the call."""

    id: str | None = None

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        assert call.recording
        self._journal = journal = call.recording.journal
        self._log = call.session.log if call.session else journal.log()
        self.run_id = self._log.id
        self._encoder = Encoder(journal.limits, Classes(call.code))
        self._items: list[Any] = []
        self._item_times: list[int] = []
        outer = get_current().get(EFFECT_KEY)
        self._parent = outer if isinstance(outer, Effect) and outer.run_id == self.run_id else None
        self.key, self.arguments, self._size = key_of(call.name, call.canonical, journal.redactor)
        is_masked = self.arguments is not call.canonical
        self.secrets = mark_of(call.canonical, self.arguments) if is_masked else None
        self._before = _fingerprints(call)
        self._owner = {name: v for name, v in self._before.items() if name.startswith("self.")}
        self.responder = responder_of(call, self._owner) if call.span_kind == "llm" else None
        self._replayer = call.session.replayer if call.session else None
        self.verdict = Verdict("recorded")
        self._serving: Serving | None = None
        if self._replayer:
            within = self._parent.verdict.take if self._parent else None
            is_new = (self._parent is not None and within is None) or call.reads_state
            self.verdict = self._replayer.decide(
                Lookup(call, self.key, self.arguments, within, is_new, self.secrets, self._owner)
            )

    async def serve(self) -> Any:
        if self.verdict.miss:
            raise self.verdict.miss
        assert self._replayer
        assert self.verdict.take
        self._serving = Serving(self._replayer, self.verdict.take, self)
        return await self._serving.serve()

    def record(self, proceed: Proceed) -> Any:
        call, limits, verdict = self.call, self._journal.limits, self.verdict
        mode, take = verdict.mode, verdict.take
        if span := call.observer(CallSpan):
            marks: dict[str, Any] = {EFFECT_ATTRIBUTE: mode}
            marks |= {SERVED_ATTRIBUTE: True} if mode in ("served", "overridden", "cached") else {}
            span.mark(marks | ({SOURCE_ATTRIBUTE: take.id} if take else {}))
        where = current_span()
        self._span_id = where.span_id if where else None
        self.id = effect_id = where.span_id if span and where else new_span_id()
        start = EffectStarted(
            effect_id,
            call.name,
            call.kind,
            self.key,
            snapshot(self.arguments, limits) if self._size > limits.value_bytes else self.arguments,
            mode,
            self._parent.id if self._parent else None,
            take.id if take else None,
            self.secrets is not None,
            self.secrets,
            self._owner,
            sampling.repeat if (sampling := sampling_here()) else 0,
            self.responder,
            time=time.time_ns(),
            span=self._span_id,
        )
        self._log.append(start)
        if self._replayer:
            self._replayer.began(start, verdict, self._log, where.trace_id if where else None)
        if call.session and (call.is_stream or call.may_stream):
            call.session.open_streams[call] = None
        attach(set_value(EFFECT_KEY, self))
        return self.observe(proceed)

    def on_item(self, item: Any) -> None:
        if not self.has_ended:
            self._items.append(self._encoder.encode(item, self.call.to_stored))
            self._item_times.append(time.time_ns())

    def on_end(self, result: Any, error: BaseException | None) -> None:
        call, encoder, redactor = self.call, self._encoder, self._log.redactor
        if self.id is None:
            return
        if call.session:
            call.session.open_streams.pop(call, None)
        if self._serving:
            self._serving.finish()
        outcome = _outcome(error)
        stored = encoder.encode(
            result, call.to_stored if error is None and not call.is_stream else None
        )
        failure = encoder.encode(error if outcome == "raised" else _abort_in(error))
        items = self._items if call.is_stream or call.has_begun else None
        altered = self._serving.altered if self._serving else None
        if items and redactor.enabled and redactor.hider.in_items(items):
            altered = "redacted"
        self._log.append(
            EffectEnded(
                self.id,
                outcome,
                stored,
                failure,
                [tagged("awaitable", call.deferred_as)] if call.deferred_as else items,
                self._item_times,
                "incomplete" if encoder.lost else altered,
                self._serving.changed if self._serving else self._changed(),
                time=time.time_ns(),
                span=self._span_id,
            )
        )
        if encoder.lost:
            logger.warning("%r can't be replayed: it gave %s", call.name, encoder.lost)

    def _changed(self) -> list[str]:
        after = _fingerprints(self.call)
        names = after | self._before
        changed = [name for name in names if after.get(name) != self._before.get(name)]
        return [*changed, "(result)"] if self.call.is_stored_in_part else changed


def _fingerprints(call: Call) -> dict[str, str]:
    state = guarded(call.state)() or {}
    return {
        str(name): fingerprint(value)
        for name, value in state.items()
        if str(name).startswith("self.") or not isinstance(value, str | int | float | None)
    }


def _abort_in(error: BaseException | None) -> str | None:
    found = halt_in(error) or error
    return str(found) if isinstance(found, Aborted) else None


def _outcome(
    error: BaseException | None,
) -> Literal["returned", "raised", "abandoned", "cancelled"]:
    if error is None or isinstance(error, StreamClosed):
        return "returned" if error is None else "abandoned"
    return "raised" if isinstance(error, Exception) and not halt_in(error) else "cancelled"
