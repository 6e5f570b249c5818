"""Asks the hook before a tool call, and gives up on one that stalls."""

import asyncio
import time
from collections.abc import Awaitable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any

from workbench.calls.call import Call
from workbench.calls.chain import Observer, Proceed, abandon, interceptor
from workbench.calls.errors import HookAbortError, ToolStalledError
from workbench.calls.functions import FunctionCall
from workbench.calls.kinds import ToolCall
from workbench.calls.runner import CallRunner
from workbench.healing.decisions import Abort, Decision, Skip
from workbench.healing.delivery import finish
from workbench.healing.gate import Gate, gate_here, hand_over, open_gates
from workbench.healing.observed import AFTER, ERROR, ObservedCall, hash_of, hash_of_result
from workbench.healing.stalls import run_cancellable
from workbench.journal.context import current_span
from workbench.util.awaiting import detached, run_sync
from workbench.util.patching import guarded


@interceptor(
    "healing", lambda call: open_gates and (_gate_of(call) or _is_progress(call) or _abort_of(call))
)
def heal(call: Any, proceed: Proceed) -> Awaitable[Any]:
    if abort := _abort_of(call):
        raise abort
    gate = _gate_of(call)
    if _is_progress(call):
        return _NestedCall(call).observe(
            lambda: _WatchedCall(call, gate).run(proceed) if gate else proceed()
        )
    return _WatchedCall(call, gate).run(proceed) if gate else proceed()


def _abort_of(call: Call) -> HookAbortError | None:
    gate = gate_here() if call.span_kind == "llm" else None
    span = current_span() if gate and gate.aborted else None
    reason = gate.aborted.get(span.trace_id) if gate and span else None
    return None if reason is None else HookAbortError(reason)


def _gate_of(call: Call) -> Gate | None:
    if not (isinstance(call, ToolCall) and call.is_watched):
        return None
    if not isinstance(call, FunctionCall):
        return gate_here()
    # What a tool calls, say to poll for a job, is not the agent repeating itself.
    if enclosing_tools(call.parent):
        return None
    return getattr(call.watcher, "gate", None) if call.watcher else gate_here()


def enclosing_tools(call: Call | None) -> list[ObservedCall]:
    """That call and those around it, as far as they are watched and still open."""
    found = []
    while call:
        if (passage := call.observer(_WatchedCall)) and not passage.seen.ended:
            found.append(passage.seen)
        call = call.parent
    return found


def _is_progress(call: Call) -> bool:
    """A tool that runs an agent, or asks a person, has not stalled."""
    by_agent = call.operation is not None or (call.kind == "http" and not call.is_incidental)
    return (by_agent or call.waits_for_person) and bool(enclosing_tools(call.parent))


class _NestedCall(Observer[Call]):
    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self._tools = enclosing_tools(call.parent)
        # A nested tool has a timeout of its own.
        self._holds = int(call.waits_for_person or _gate_of(call) is not None)
        self._note(self._holds)

    def _note(self, holds: int) -> None:
        for tool in self._tools:
            tool.running_since, tool.holds = time.monotonic(), tool.holds + holds

    def on_item(self, item: Any) -> None:
        self._note(0)

    def on_end(self, result: Any, error: BaseException | None) -> None:
        self._note(-self._holds)


class _WatchedCall(Observer[ToolCall]):
    def __init__(self, call: ToolCall, gate: Gate) -> None:
        super().__init__(call)
        self._gate, self._refused = gate, False
        seen = ObservedCall(call.tool, call.arguments, hash_of(call.arguments), running_since=None)
        seen.agent_run, seen.on_thread, seen.id = (
            call.agent_run,
            call.is_on_thread,
            call.id or seen.id,
        )
        self.seen, self._unfinished = gate.tracker.begin("gate", seen)
        self.seen.running_since = None

    def run(self, proceed: Proceed) -> Awaitable[Any]:
        return self.observe(lambda: self._pass(proceed))

    async def _pass(self, proceed: Proceed) -> Any:
        call = self.call
        decision = await call.wait(self._decide(not (call.is_blocking and _is_on_a_loop())))
        self._refused = isinstance(decision, Abort | Skip)
        if isinstance(decision, Abort):
            if call.hides_errors:
                self._gate.aborted[call.agent_run] = decision.reason
            raise HookAbortError(decision.reason)
        if isinstance(decision, Skip):
            return call.from_stub(decision.stub_result)
        self.seen.running_since = time.monotonic()
        if not call.is_blocking:
            return await run_cancellable(self.seen, _awaited(proceed))
        return self._on_own_thread(proceed) if call.may_change_thread else await proceed()

    async def _decide(self, may_wait: bool) -> Decision:
        await finish(self._unfinished)
        return await self._gate.hook.decide(self.seen.agent_run, may_wait=may_wait)

    def _on_own_thread(self, proceed: Proceed) -> Any:
        """Python can't stop a thread, so a stalled tool is left behind on one."""
        runner, cancelled = CallRunner(self.call, rest=proceed), Future[Any]()
        self.seen.on_thread, self.seen.cancel = True, lambda: cancelled.set_result(None)
        outcome = detached(runner.step)
        while not wait([outcome, cancelled], self._gate.poll_interval_s, FIRST_COMPLETED).done:
            # A sync agent may be blocking the poller's loop.
            run_sync(self._gate.hook.poll(may_wait=False))
        if not outcome.done():
            abandon(self.call, asyncio.CancelledError(self.seen.notice))
            raise ToolStalledError(self.seen.notice)
        outcome.result()
        return runner.result

    def on_pause(self, is_paused: bool) -> None:
        self.seen.running_since = time.monotonic()
        self.seen.holds += 1 if is_paused else -1

    def on_end(self, result: Any, error: BaseException | None) -> None:
        seen, refused = self.seen, self._refused
        seen.cancel = None
        if not refused and isinstance(error, Exception | None):
            seen.result_hash = hash_of_result(
                guarded(self.call.shown)(result) if error is None else error
            )
        data = {"refused": True} if refused else {}
        hand_over(
            self._gate.tracker.end(
                "gate", seen, AFTER if error is None and not refused else ERROR, None, **data
            )
        )


async def _awaited(proceed: Proceed) -> Any:
    return await proceed()


def _is_on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
