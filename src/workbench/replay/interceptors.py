"""Serves a call from a recorded run, holds it to a budget, and records it."""

from typing import Any

from workbench.calls.call import Call
from workbench.calls.chain import Proceed, interceptor
from workbench.replay.effect import Effect


@interceptor("replay", lambda call: call.recording and call.session and call.session.replayer)
def replay(call: Call, proceed: Proceed) -> Any:
    effect = Effect(call)
    return proceed() if effect.verdict.mode == "live" else effect.record(effect.serve)


def _has_budget(call: Call) -> object:
    return call.span_kind == "llm" and call.session and call.session.budgets


@interceptor("budget", _has_budget)
def keep_budget(call: Call, proceed: Proceed) -> Any:
    for budget in call.session.budgets if call.session else ():
        budget.admit(call.name)
    return proceed()


@interceptor("record", lambda call: call.recording)
def record(call: Call, proceed: Proceed) -> Any:
    return (call.observer(Effect) or Effect(call)).record(proceed)
