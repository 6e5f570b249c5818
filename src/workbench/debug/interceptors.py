"""Stops a call at its breakpoints, and carries out what is decided."""

from typing import Any

from workbench.calls.call import Call
from workbench.calls.chain import Proceed, interceptor
from workbench.calls.errors import halt_in
from workbench.calls.recording import current_recording
from workbench.calls.runner import release
from workbench.debug.breakpoints import Breakpoint, aborted, active
from workbench.debug.errors import Aborted
from workbench.debug.pause import Decision, On, Pause, name_of
from workbench.debug.waiting import decision_at
from workbench.interop.interceptors import CallSpan
from workbench.journal.cells import current_cell
from workbench.journal.context import current_span
from workbench.journal.records import SERVED_ATTRIBUTE
from workbench.replay.interceptors import admit
from workbench.util.newest import keep_newest

_MOST_ABORTED = 100


def _may_stop(call: Call) -> bool:
    if not (active or aborted) or call.is_incidental:
        return False
    if aborted and (span := current_span()) and span.trace_id in aborted:
        return call.span_kind in ("llm", "tool")
    replayer = None if call.is_recorded or call.session is None else call.session.replayer
    if replayer and not replayer.runs_new_calls:
        return False  # A framework's own tool, such as a handoff, runs in a replay too.
    return any(each.holds_for(call) for each in active.copy()) and not _is_inner(call)


def _is_inner(call: Call) -> bool:
    """A framework's tool around an effect of the same name is one call to a person."""
    outer = call.parent
    if outer is None or outer.has_ended or outer.span_kind != call.span_kind:
        return False
    return name_of(outer) == name_of(call) and type(outer) is not type(call)


@interceptor("debug", _may_stop)
async def stop(call: Call, proceed: Proceed) -> Any:
    span, asked = current_span(), call.arguments
    try:
        if span and (reason := aborted.get(span.trace_id)):
            raise Aborted(reason)
        return await _pass(call, proceed)
    except Aborted as error:
        if call.session:
            call.session.stopped_by = error
        if span:
            keep_newest(aborted, span.trace_id, str(error), _MOST_ABORTED)
        raise
    finally:
        call.held = None
        if call.arguments is not asked:
            call.change(asked)  # Or the edit would be recorded as something that the call did.


async def _pass(call: Call, proceed: Proceed) -> Any:
    decision, result = await _decision(call, "call"), None
    if decision.action in ("answer", "fail"):
        return await _stand_in(call, decision)
    while True:
        if decision.arguments is not None:
            call.change(decision.arguments)
            if span := call.observer(CallSpan):
                span.show_edit()
        stops_later = any(each.on != "call" and each.holds_for(call) for each in active.copy())
        # The reader must not get an answer that may yet be replaced.
        call.held = [] if stops_later and call.span_kind == "llm" else None
        error: Exception | None = None
        try:
            result = await proceed()
        except Exception as raised:
            if halt_in(raised) or not stops_later:
                raise
            error, result = raised, None
        if not stops_later:
            return result
        decision = await _after(call, result, error)
        if decision.action in ("resume", "step"):
            await release(call)
            if error:
                raise error
            return result
        _discard(call, result)
        if decision.action != "retry":
            return await _stand_in(call, decision)
        if call.span_kind == "llm":
            admit(call)


async def _after(call: Call, result: Any, error: Exception | None) -> Decision:
    has_failed = error is not None or call.failure_in(result) is not None
    try:
        return await _decision(call, "error" if has_failed else "result", error or result)
    except BaseException:
        _discard(call, result)
        raise


async def _decision(call: Call, on: On, outcome: Any = None) -> Decision:
    """That of the first breakpoint that holds. An abort is raised."""
    for each in active.copy():
        if each.on != on or not each.holds_for(call):
            continue
        pause = Pause(call, on, each.recording.journal.log().id, outcome)
        if not each.is_wanted():
            each.remove()
        elif _is_met(each, pause) and (not each.once or each.remove()):
            decision = await decision_at(pause, each)
            if decision.action == "abort":
                raise Aborted(decision.value)
            if decision.action == "step":
                _stop_at_next(each, pause.run_id)
            return decision
    return Decision("resume")


def _is_met(breakpoint: Breakpoint, pause: Pause) -> bool:
    try:
        return breakpoint.when is None or bool(breakpoint.when(pause))
    except Exception as error:
        raise Aborted(
            f"The condition of the breakpoint at {breakpoint} raised {error!r}"
        ) from error


def _stop_at_next(last: Breakpoint, run_id: str) -> None:
    step = Breakpoint(last.recording, handler=last.handler, timeout=last.timeout, once=True)
    journal, cell = last.recording.journal, current_cell.get()
    # If the agent makes no more calls, the next one must not be stopped.
    step.is_wanted = lambda: journal.log().id == run_id and current_cell.get() is cell
    step.is_listed, step.present = False, last.present


def _discard(call: Call, result: Any) -> None:
    """What a model was paid for still counts."""
    span, recording = call.observer(CallSpan), call.recording or current_recording()
    if result is not None and call.span_kind == "llm" and span and recording:
        span.add_discarded(recording, result)
    call.held = None
    call.start_over()


async def _stand_in(call: Call, decision: Decision) -> Any:
    if decision.action == "fail":
        raise decision.value
    if span := call.observer(CallSpan):
        span.mark({SERVED_ATTRIBUTE: True})  # It costs nothing.
    return await call.answer(decision.value)
