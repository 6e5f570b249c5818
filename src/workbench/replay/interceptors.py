"""Serves a call from a recorded run or the cache, holds it to a budget, and records it."""

from typing import Any

from workbench.calls.call import Call
from workbench.calls.chain import Proceed, interceptor
from workbench.calls.traced import TracedCall
from workbench.journal.records import CALL_ATTRIBUTE
from workbench.replay.cache import look_up, sampling_of
from workbench.replay.effect import Effect
from workbench.replay.errors import BudgetExceeded, ReplayMiss
from workbench.replay.matching import Verdict
from workbench.util.patching import guarded


def _is_replayed(call: Call) -> object:
    if isinstance(call, TracedCall):
        return call.session and call.session.replayer and call.session.replayer.forbids_tools
    return call.recording and call.session and call.session.replayer


@interceptor("replay", _is_replayed)
def replay(call: Call, proceed: Proceed) -> Any:
    if isinstance(call, TracedCall) and call.session:
        try:
            call.session.replayer.admit_tool(call)
        except ReplayMiss:
            if call.span:
                call.span.set_attribute(CALL_ATTRIBUTE, True)  # It has not run.
            raise
        return proceed()
    effect = Effect(call)
    return proceed() if effect.verdict.mode == "live" else effect.record(effect.serve)


@interceptor("cache", sampling_of)
def serve_cached(call: Call, proceed: Proceed) -> Any:
    effect = Effect(call)
    if (answer := guarded(look_up)(call, effect.key, effect.responder, effect.secrets)) is None:
        return proceed()
    effect.verdict = Verdict("cached")
    return effect.record(lambda: answer.give(call))


def admit(call: Call) -> None:
    if session := call.session:
        try:
            for budget in session.budgets:
                budget.admit(call.name)
        except BudgetExceeded as refusal:
            session.stopped_by = session.stopped_by or refusal
            raise


def _has_budget(call: Call) -> object:
    return call.span_kind == "llm" and call.session and call.session.budgets


@interceptor("budget", _has_budget)
def keep_budget(call: Call, proceed: Proceed) -> Any:
    admit(call)
    return proceed()


@interceptor("record", lambda call: call.recording)
def record(call: Call, proceed: Proceed) -> Any:
    return (call.observer(Effect) or Effect(call)).record(proceed)
