"""Serves a call from a recorded run, holds it to a budget, and records it."""

from typing import Any

from workbench.calls.call import Call
from workbench.calls.chain import Observer, Proceed, interceptor
from workbench.calls.errors import StreamClosed
from workbench.replay.effect import Effect
from workbench.util.patching import guarded


@interceptor("replay", lambda call: call.recording and call.session and call.session.replayer)
def replay(call: Call, proceed: Proceed) -> Any:
    effect = Effect(call)
    return proceed() if effect.verdict.mode == "live" else effect.record(effect.serve)


def _has_budget(call: Call) -> object:
    return call.span_kind == "llm" and call.session and call.session.budgets


@interceptor("budget", _has_budget)
def keep_budget(call: Call, proceed: Proceed) -> Any:
    meter = _Meter(call)
    for budget in meter.budgets:
        budget.admit(call.name)
    return meter.observe(proceed)


class _Meter(Observer[Call]):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self.budgets = call.session.budgets if call.session else []

    def on_end(self, result: Any, error: BaseException | None) -> None:
        was_answered = error is None or isinstance(error, StreamClosed)
        if was_answered and not guarded(self.call.is_metered)(result):
            for budget in self.budgets:
                budget.note_unmetered(self.call.name)


@interceptor("record", lambda call: call.recording)
def record(call: Call, proceed: Proceed) -> Any:
    return (call.observer(Effect) or Effect(call)).record(proceed)
