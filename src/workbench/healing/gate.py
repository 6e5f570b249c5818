"""Where a tool call passes the hook, and can be cancelled."""

import asyncio
import inspect
import time
from collections.abc import Callable, Coroutine, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from workbench.awaiting import run_or_schedule, run_sync
from workbench.events.bus import EventBus
from workbench.healing.calls import AFTER, ERROR, ToolCall, hash_of, hash_of_result
from workbench.healing.decisions import Abort, Decision, HookAbortError, Skip, ToolStalledError
from workbench.healing.delivery import Unfinished, finish
from workbench.healing.hook import HealingHook
from workbench.healing.ledger import Ledger
from workbench.healing.stalls import run_cancellable
from workbench.replay.current import current_outlet
from workbench.replay.detached import detached

open_gates: list["Gate"] = []
entered_gate: ContextVar["Gate | None"] = ContextVar("workbench_gate", default=None)
_enclosing: ContextVar[ToolCall | None] = ContextVar("workbench_tool_call", default=None)


def gate_here() -> "Gate | None":
    """That of the `with` block around the caller, else the newest of the current workbench."""
    if not open_gates:
        return None
    if (entered := entered_gate.get()) in open_gates:
        return entered
    outlet = current_outlet()
    return next((each for each in open_gates[::-1] if outlet and each.bus is outlet.bus), None)


def in_tool_call() -> bool:
    call = _enclosing.get()
    return call is not None and not call.ended


def tool_call(name: str, args: Any, agent_run: Hashable = None, code: Any = None) -> ToolCall:
    """`code` is the tool's function, where a framework runs a sync one on a thread."""
    call = ToolCall(name, args, hash_of(args), agent_run=agent_run, running_since=None)
    call.on_thread = code is not None and not inspect.iscoroutinefunction(code)
    return call


def hand_over(unfinished: Unfinished) -> None:
    if unfinished:
        run_or_schedule(finish(unfinished), "A watchdog")


@dataclass(eq=False)
class Gate:
    """Its methods raise `HookAbortError` before a call, and `ToolStalledError` in place of one."""

    bus: EventBus
    ledger: Ledger
    hook: HealingHook
    poll_interval_s: float

    async def run(
        self,
        seen: ToolCall,
        tool: Callable[[], Coroutine[Any, Any, Any]],
        as_result: Callable[[Any], Any] = lambda stub: stub,
    ) -> Any:
        with self._passage(seen) as passage:
            call = passage.call
            await finish(passage.unfinished)
            if skip := passage.admit(await self.hook._decide(call.agent_run)):
                return as_result(skip.stub_result)
            return passage.result(await run_cancellable(call, tool()))

    def run_blocking(
        self,
        seen: ToolCall,
        tool: Callable[[], Any],
        as_result: Callable[[Any], Any] = lambda stub: stub,
        *,
        any_thread: bool = False,
    ) -> Any:
        """Python can't stop a thread. With `any_thread`, a stalled tool is left behind on one."""
        with self._passage(seen) as passage:
            call, may_wait = passage.call, not _is_on_a_loop()

            async def decide() -> Decision:
                await finish(passage.unfinished)
                return await self.hook._decide(call.agent_run, may_wait=may_wait)

            if skip := passage.admit(run_sync(decide())):
                return as_result(skip.stub_result)
            if not any_thread:
                return passage.result(tool())
            call.on_thread = True
            outcome, cancelled = detached(tool), Future[Any]()
            call.cancel = lambda: cancelled.set_result(None)
            while not wait([outcome, cancelled], self.poll_interval_s, FIRST_COMPLETED).done:
                # A sync agent may be blocking the poller's loop.
                run_sync(self.hook._poll(may_wait=False))
            if outcome.done():
                return passage.result(outcome.result())
            raise ToolStalledError(call.notice)

    @contextmanager
    def _passage(self, seen: ToolCall) -> Iterator["_Passage"]:
        passage = _Passage(*self.ledger.begin("gate", seen))
        call, failed = passage.call, True
        call.running_since = None
        token = _enclosing.set(call)
        try:
            yield passage
            failed = passage.refused
        except Exception as error:
            if not passage.refused:
                passage.result(error)
            raise
        finally:
            _enclosing.reset(token)
            call.cancel = None
            data = {"refused": True} if passage.refused else {}
            hand_over(self.ledger.end("gate", call, ERROR if failed else AFTER, None, **data))


@dataclass
class _Passage:
    call: ToolCall
    unfinished: Unfinished
    refused: bool = False

    def admit(self, decision: Decision) -> Skip | None:
        self.refused = isinstance(decision, Abort | Skip)
        if isinstance(decision, Abort):
            raise HookAbortError(decision.reason)
        if isinstance(decision, Skip):
            return decision
        self.call.running_since = time.monotonic()
        return None

    def result(self, result: Any) -> Any:
        self.call.result_hash = hash_of_result(result)
        return result


def _is_on_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
