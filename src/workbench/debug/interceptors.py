"""Stops a call at its breakpoints, and carries out what is decided."""

from collections.abc import Iterator
from typing import Any

from workbench.calls.call import Call
from workbench.calls.chain import Proceed, interceptor
from workbench.calls.errors import Aborted, AbortedError, halt_in
from workbench.calls.recording import RecordingContext, current_recording
from workbench.calls.runner import release
from workbench.debug.breakpoints import Breakpoint, aborted, active
from workbench.debug.pause import On, Pause, PauseDecision, kind_of, name_of
from workbench.debug.waiting import ask, decision_at
from workbench.interop.interceptors import CallSpan
from workbench.journal.cells import current_cell
from workbench.journal.context import current_span
from workbench.journal.records import SERVED_ATTRIBUTE
from workbench.replay.cache import uncached
from workbench.replay.interceptors import admit
from workbench.util.newest import keep_newest

_MOST_ABORTED = 100


def _may_stop(call: Call) -> bool:
    if not (active or aborted) or call.is_incidental:
        return False
    if aborted and _why_aborted(call) is not None:
        return kind_of(call) is not None
    replayer = None if call.is_recorded or call.session is None else call.session.replayer
    # A handoff runs in a replay too, and so does a traced function around a call that is served.
    is_idle = replayer and (call.is_frameworks_step or call.name in replayer.wrappers)
    if replayer and is_idle and not replayer.runs_new_calls:
        return False
    return any(each.holds_for(call) for each in active.copy()) and not _is_inner(call)


uncached.append(_may_stop)


def _scopes(call: Call) -> Iterator[object]:
    """What an abort holds for. A recording that stands open goes on with the next cell."""
    if span := current_span():
        yield span.trace_id
    if call.session:
        cell = current_cell.get()
        yield call.session.log.id, cell and cell.started_at
    if running := _running_cell():
        yield running


def _running_cell() -> int | None:
    """Its start. The threads and tasks that outlive a cell still name it."""
    cell = current_cell.get()
    return cell.started_at if cell and not cell.has_ended else None


def _is_outermost(call: Call) -> bool:
    """Whether its trace ends with it, or with the calls right around it."""
    if (span := call.observer(CallSpan)) is None or span.parent_id is None:
        return True
    outer = call.parent and call.parent.observer(CallSpan)
    return bool(outer and outer.id == span.parent_id and _is_outermost(outer.call))


def _why_aborted(call: Call) -> str | None:
    return next((aborted[each] for each in _scopes(call) if each in aborted), None)


def _is_inner(call: Call) -> bool:
    """A framework's or a traced tool around an effect of its name is one call to a person."""
    outer = call.parent
    if outer is None or outer.has_ended or outer.span_kind != call.span_kind:
        return False
    return name_of(outer) == name_of(call) and type(outer) is not type(call)


@interceptor("debug", _may_stop)
async def stop(call: Call, proceed: Proceed) -> Any:
    asked = call.arguments
    try:
        if (reason := _why_aborted(call)) is not None:
            raise AbortedError(reason)
        return await _pass(call, proceed)
    except AbortedError as error:
        for scope in _scopes(call):
            # After a recording that was aborted, the cell may go on to another.
            if not (call.session and scope == _running_cell()):
                keep_newest(aborted, scope, str(error), _MOST_ABORTED)
        if call.session:
            call.session.stopped_by = error
        elif not _running_cell() and _is_outermost(call):
            raise Aborted(*error.args) from error.__cause__
        raise
    finally:
        call.held = None
        if call.arguments is not asked:
            call.change(asked)  # Or the edit would be recorded as something that the call did.


async def _pass(call: Call, proceed: Proceed) -> Any:
    while True:
        decision, result = await _decision(call, "call"), None
        if decision.action in ("answer", "fail"):
            return await _stand_in(call, decision)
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
            if error is not None:
                raise error
            return result
        _discard(call, result)
        if decision.action != "retry":
            return await _stand_in(call, decision)
        if call.span_kind == "llm":
            admit(call)


async def _after(call: Call, result: Any, error: Exception | None) -> PauseDecision:
    has_failed = error is not None or call.failure_in(result) is not None
    outcome = result if error is None else error
    try:
        return await _decision(call, "error" if has_failed else "result", outcome)
    except BaseException:
        _discard(call, result)
        raise


async def _decision(call: Call, on: On, outcome: Any = None) -> PauseDecision:
    """It goes on only if each handler, and a person if one is due, lets it. An abort is raised."""
    decision, asked = PauseDecision("resume"), list[object]()
    waiting, unmet = active.copy(), list[Breakpoint]()
    for each in waiting:
        if each.on != on or not each.holds_for(call):
            continue
        pause = Pause(call, on, each.recording_of(call).journal.log().id, outcome)
        is_met = each.when is None or await ask(each.when, "condition", pause, each)
        if not (is_met and (not each.once or each.remove())):
            unmet += [] if each.once else [each]
            continue
        if each.handler not in asked and decision.action in ("resume", "step"):
            asked.append(each.handler)
            decision = await decision_at(pause, each)
            _carry_out(call, decision, each)
            if decision.arguments is not None and on == "call":
                waiting += unmet  # The edit may meet their conditions.
                unmet.clear()
        if each.handler in asked and each.ends_at(pause):
            each.remove()
    return decision


def _carry_out(call: Call, decision: PauseDecision, stop: Breakpoint) -> None:
    if decision.action == "abort":
        raise AbortedError(decision.value)
    if decision.action == "step":
        _stop_at_next(stop, stop.recording_of(call))
    if decision.arguments is not None:
        call.change(decision.arguments)
        if span := call.observer(CallSpan):
            span.show_edit()


def _stop_at_next(last: Breakpoint, recording: RecordingContext) -> None:
    journal, cell = recording.journal, current_cell.get()
    log = journal.log()

    def is_own(_: Pause) -> bool:
        return journal.log_here() is log

    options: dict[str, Any] = {"when": is_own, "handler": last.handler, "timeout": last.timeout}
    step = Breakpoint(recording, **options, once=True)
    # If the agent makes no more calls, the next cell's must not be stopped.
    step.is_wanted = lambda: (
        not log.finished and (current_cell.get() is cell or journal.log_here() is not log)
    )
    step.is_listed, step.present = False, last.present


def _discard(call: Call, result: Any) -> None:
    """What a model was paid for still counts."""
    span, recording = call.observer(CallSpan), call.recording or current_recording()
    if result is not None and call.span_kind == "llm" and span and recording:
        span.add_discarded(recording, result)
    call.held = None
    call.start_over()


async def _stand_in(call: Call, decision: PauseDecision) -> Any:
    if decision.action == "fail":
        raise decision.value
    if span := call.observer(CallSpan):
        span.mark({SERVED_ATTRIBUTE: True})  # It costs nothing.
    return await call.answer(decision.value)
