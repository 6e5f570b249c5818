"""Turns each detection into one action, and the actions into a decision before a tool call."""

import asyncio
import inspect
import logging
import threading
from collections import deque
from collections.abc import Hashable, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import asdict
from typing import Any

from workbench.calls.errors import raise_if_halted
from workbench.events.bus import EventBus
from workbench.events.event import AgentEvent
from workbench.healing.decisions import (
    Abort,
    AbortRun,
    Action,
    Ask,
    Continue,
    Decision,
    Detection,
    EscalateToUser,
    Policy,
    Skip,
    default_policy,
)
from workbench.healing.delivery import Unfinished, deliver, finish
from workbench.healing.observed import Origin
from workbench.healing.stalls import stall_notice
from workbench.healing.watchdogs import Alert, Detector, StallDetector, Watchdog

logger = logging.getLogger(__name__)

# Actions for agents that have ended are never taken.
_MOST_WAITING = 1_000
_ANY_RUN = object()

# A policy may run an agent of its own, whose tool calls must not wait for that policy.
_deciding: ContextVar[bool] = ContextVar("workbench_deciding", default=False)


class HealingHook:
    def __init__(
        self, watchdogs: Sequence[Watchdog], bus: EventBus, policy: Policy, ask: Ask | None
    ) -> None:
        self._watchdogs = watchdogs
        self._bus = bus
        self._policy = policy
        self._ask = ask
        self._listening = False
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Alert, Action]] = deque(maxlen=_MOST_WAITING)
        self._turns: dict[int, Future[None]] = {}

    async def before_tool(self, tool_name: str, args: Any = None, state: Any = None) -> Decision:
        """What to do about the next call. Asking does not count as a call: `tool.before` does."""
        return await self.decide(_ANY_RUN)

    def listen(self, listening: bool) -> None:
        with self._lock:
            self._listening = listening
            self._waiting.clear()

    async def decide(self, agent_run: Hashable, *, may_wait: bool = True) -> Decision:
        if _deciding.get():
            return Continue()
        await self.poll(may_wait=may_wait)
        due = self._take(agent_run)
        for _, action in due:
            if isinstance(action, AbortRun):
                return Abort(action.reason)
        for finding, action in due:
            if isinstance(action, EscalateToUser):
                return await self._escalate(action, finding)
        return Continue()

    def _take(self, agent_run: Hashable) -> list[tuple[Alert, Action]]:
        with self._lock:
            due, waiting = [], list(self._waiting)
            self._waiting.clear()
            for each in waiting:
                meant_for = each[0].call.agent_run if each[0].call else None
                if meant_for is None or agent_run in (_ANY_RUN, meant_for):
                    due.append(each)
                else:
                    self._waiting.append(each)
        return due

    async def _escalate(self, action: EscalateToUser, finding: Alert) -> Decision:
        stub = {"escalation_question": action.question}
        if action.wait and self._ask:
            try:
                answer = await self._ask(action.question, action.timeout_s)
            except Exception as error:
                raise_if_halted(error)
                logger.warning("Nobody answered %r: %s", action.question, error)
                await self._report_answer(finding, action, "unanswered")
            else:
                outcome = "stopped" if answer is None else "answered"
                await self._report_answer(finding, action, outcome, answer)
                if answer is None:
                    return Abort(f"A person stopped the agent. {finding.detection.summary}".strip())
                stub["answer"] = answer
        return Skip(action.question, stub)

    async def _report_answer(
        self, finding: Alert, action: EscalateToUser, outcome: str, answer: str | None = None
    ) -> None:
        said = {"question": action.question, "outcome": outcome, "answer": answer}
        data = {"detection": _as_data(finding.detection), **said}
        await finish(self._emit("healing.answer", finding.origin or Origin.here(), data))

    async def poll(self, *, may_wait: bool = True) -> None:
        """`may_wait` is false if the caller blocks the loop on which another poll may be."""
        unfinished: Unfinished = []
        try:
            for watchdog in self._watchdogs if self._listening else ():
                await self._poll_in_turn(watchdog, may_wait, unfinished)
        finally:
            await finish(unfinished)

    async def _poll_in_turn(
        self, watchdog: Watchdog, may_wait: bool, unfinished: Unfinished
    ) -> None:
        """The poller and any number of hooks, on any threads, ask one watchdog one at a time."""
        turn: Future[None] = Future()
        turn.set_running_or_notify_cancel()
        while (other := self._turns.setdefault(id(watchdog), turn)) is not turn:
            if not may_wait:
                return
            await asyncio.wrap_future(other)
        token = _deciding.set(True)
        try:
            for finding in await _findings_of(watchdog):
                await self._act(finding, isinstance(watchdog, StallDetector), unfinished)
        except Exception:
            name = getattr(watchdog, "name", watchdog)
            logger.warning("The watchdog %r crashed, and is skipped", name, exc_info=True)
        finally:
            _deciding.reset(token)
            del self._turns[id(watchdog)]
            turn.set_result(None)

    async def _act(self, finding: Alert, is_stall: bool, unfinished: Unfinished) -> None:
        detection, call = finding.detection, finding.call
        origin = finding.origin or Origin.here()
        told = _as_data(detection)
        unfinished += self._emit("healing.detection", origin, {"detection": told})
        action = await self._choose(detection)
        cancel = call.cancel if action and is_stall and call else None
        data: dict[str, Any] = {
            "detection": told,
            "action": asdict(action) if action else {"kind": "continue"},
            "cancelled": cancel is not None,
        }
        if call and cancel:
            data["told"] = call.notice = stall_notice(call)
        unfinished += self._emit("healing.action", origin, data)
        if action:
            with self._lock:
                self._waiting.append((finding._replace(origin=origin), action))
        if cancel:
            cancel()

    async def _choose(self, detection: Detection) -> Action | None:
        try:
            chosen = self._policy(detection)
            action = await chosen if inspect.isawaitable(chosen) else chosen
            if action is None or isinstance(action, AbortRun | EscalateToUser):
                return action
            logger.warning("The policy gave %r, which is no action, so the run is aborted", action)
        except Exception:
            logger.warning("The policy crashed, so the run is aborted", exc_info=True)
        return default_policy(detection)

    def _emit(self, event_type: str, origin: Origin, data: dict[str, Any]) -> Unfinished:
        event = AgentEvent(
            event_type, "healing", data=data, span_id=origin.span_id, trace_id=origin.trace_id
        )
        context = origin.context.copy()
        context.run(_deciding.set, True)
        return context.run(deliver, self._bus, event)


def _as_data(detection: Detection) -> dict[str, Any]:
    return {**vars(detection), "detected_at": detection.detected_at.isoformat()}


async def _findings_of(watchdog: Watchdog) -> list[Alert]:
    if (
        isinstance(watchdog, Detector)
        and getattr(watchdog.signal, "__func__", 0) is Detector.signal
    ):
        return list(iter(watchdog.next_finding, None))
    detection = await watchdog.signal()
    return [] if detection is None else [Alert(detection)]
