"""The stall, loop and regression watchdogs."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from math import isclose
from numbers import Real
from statistics import fmean
from typing import NamedTuple, Protocol, runtime_checkable
from weakref import WeakSet

from workbench.events.bus import EventBus, Handler
from workbench.events.event import AgentEvent
from workbench.healing.config import HealingConfig, check_count, check_positive, check_share
from workbench.healing.decisions import Detection
from workbench.healing.observed import (
    AFTER,
    BEFORE,
    ERROR,
    LATE_ARGUMENTS,
    CallEvent,
    ObservedCall,
    OpenCalls,
    Origin,
    call_begun_by,
    data_of,
    hash_of_result,
)

_MOST_AGENT_RUNS = 1_000


@runtime_checkable
class Watchdog(Protocol):
    name: str

    def subscribe(self, bus: EventBus) -> None: ...

    async def signal(self) -> Detection | None: ...


class Alert(NamedTuple):
    detection: Detection
    origin: Origin | None = None
    call: ObservedCall | None = None


class Detector:
    """What the built-in watchdogs share. They are safe from any thread."""

    name: str

    def __init__(self) -> None:
        self._buses = WeakSet[EventBus]()
        self._lock = threading.RLock()
        self.forget()

    def forget(self) -> None:
        """Drop all that it has seen."""
        self._found: deque[Alert] = deque()

    def subscribe(self, bus: EventBus) -> None:
        if bus not in self._buses:
            self._buses.add(bus)
            for event_type, handler in self._handlers().items():
                bus.subscribe(event_type, handler)

    async def signal(self) -> Detection | None:
        finding = self.next_finding()
        return finding.detection if finding else None

    def next_finding(self) -> Alert | None:
        with self._lock:
            return self._found.popleft() if self._found else None

    def _handlers(self) -> Mapping[str, Handler]:
        raise NotImplementedError


class StallDetector(Detector):
    """Fires once for each tool call that is open for longer than `timeout_s`."""

    name = "stall"

    def __init__(self, timeout_s: float = 60.0) -> None:
        check_positive("timeout_s", timeout_s)
        self.timeout_s = timeout_s
        super().__init__()

    def forget(self) -> None:
        super().forget()
        self._open = OpenCalls()
        self._reported = WeakSet[ObservedCall]()

    def _handlers(self) -> Mapping[str, Handler]:
        return {BEFORE: self._on_before, AFTER: self._on_end, ERROR: self._on_end}

    def _on_before(self, event: AgentEvent) -> None:
        with self._lock:
            self._open.add(call_begun_by(event))

    def _on_end(self, event: AgentEvent) -> None:
        with self._lock:
            # One that blocked the event loop also kept the poller from seeing it.
            if call := self._open.take(event):
                self._examine(call)

    def next_finding(self) -> Alert | None:
        with self._lock:
            if not self._found:
                for call in self._open.all():
                    self._examine(call)
            return super().next_finding()

    def _examine(self, call: ObservedCall) -> None:
        since = call.running_since
        elapsed = 0.0 if since is None or call.holds else time.monotonic() - since
        if elapsed > self.timeout_s and call not in self._reported:
            self._reported.add(call)
            summary = f"{call.name} ran for more than {self.timeout_s:g} s"
            payload = {
                "call_id": call.id,
                "tool_name": call.name,
                "started_at": call.started_at.isoformat(),
                "elapsed_s": elapsed,
            }
            self._found.append(
                Alert(Detection(self.name, 0.7, summary, payload), call.origin, call)
            )


@dataclass
class _Window:
    calls: deque[ObservedCall]
    reported: tuple[str, str] | None = None


class LoopDetector(Detector):
    """Fires when one call is made more than `threshold_k` times in an agent's last `window_n`.

    A repeated call with a new result is progress, and the count starts afresh from it.
    """

    name = "loop"

    def __init__(self, threshold_k: int = 3, window_n: int = 10) -> None:
        check_count("threshold_k", threshold_k, 1)
        check_count("window_n", window_n, threshold_k + 1)
        self.threshold_k = threshold_k
        self.window_n = window_n
        super().__init__()

    def forget(self) -> None:
        super().forget()
        self._windows = OrderedDict[Hashable, _Window]()
        self._open = OpenCalls()

    def _handlers(self) -> Mapping[str, Handler]:
        return {
            BEFORE: self._count,
            LATE_ARGUMENTS: self._count,
            AFTER: self._on_end,
            ERROR: self._on_end,
        }

    def _count(self, event: AgentEvent) -> None:
        call = call_begun_by(event)
        if call.args_hash is None:
            return
        key = (call.name, call.args_hash)
        with self._lock:
            window = self._windows.pop(call.agent_run, None) or _Window(deque(maxlen=self.window_n))
            self._windows[call.agent_run] = window
            if len(self._windows) > _MOST_AGENT_RUNS:
                self._windows.popitem(last=False)
            window.calls.append(call)
            self._open.add(call)
            if key == window.reported:
                return
            count = len(_repeats(call, window))
            window.reported = key if count > self.threshold_k else None
            if window.reported:
                summary = f"{call.name} was called {count} times with the same arguments"
                payload = {
                    "tool_name": call.name,
                    "args_hash": call.args_hash,
                    "count": count,
                    "window_size": len(window.calls),
                }
                self._found.append(
                    Alert(Detection(self.name, 0.8, summary, payload), call.origin, call)
                )

    def _on_end(self, event: AgentEvent) -> None:
        data = data_of(event)
        with self._lock:
            call = self._open.take(event)
            if call is None or (window := self._windows.get(call.agent_run)) is None:
                return
            if told := [data[name] for name in ("result", "output", "error") if name in data]:
                call.result_hash = call.result_hash or hash_of_result(told[0])
            if isinstance(event, CallEvent) and data.get("refused"):
                # An agent that goes on after a refused call starts afresh, and is caught again.
                del self._windows[call.agent_run]
            elif len({each.result_hash for each in _repeats(call, window)} - {None}) > 1:
                self._windows[call.agent_run] = _Window(deque([call], maxlen=self.window_n))


def _repeats(call: ObservedCall, window: _Window) -> list[ObservedCall]:
    key = (call.name, call.args_hash)
    return [each for each in window.calls if (each.name, each.args_hash) == key]


class RegressionDetector(Detector):
    """Fires when the newer half of the last `window_n` confidences has dropped below the older."""

    name = "regression"

    def __init__(self, window_n: int = 5, drop_threshold: float = 0.2) -> None:
        check_count("window_n", window_n, 2)
        check_share("drop_threshold", drop_threshold)
        self.window_n = window_n
        self.drop_threshold = drop_threshold
        super().__init__()

    def forget(self) -> None:
        super().forget()
        self._scores: deque[float] = deque(maxlen=self.window_n)
        self._armed = True

    def _handlers(self) -> Mapping[str, Handler]:
        return {"metacognition.confidence": self._on_confidence}

    def _on_confidence(self, event: AgentEvent) -> None:
        confidence = data_of(event).get("confidence")
        if not (isinstance(confidence, Real) and 0 <= float(confidence) <= 1):
            return
        with self._lock:
            self._scores.append(float(confidence))
            if len(self._scores) < self.window_n:
                return
            scores, half = list(self._scores), self.window_n // 2
            head, tail = fmean(scores[:half]), fmean(scores[-half:])
            # In floats, 0.7 - 0.5 is less than 0.2.
            dropped = head - tail > self.drop_threshold or isclose(head - tail, self.drop_threshold)
            if dropped and self._armed:
                summary = f"Confidence fell from {head:.2f} to {tail:.2f}"
                payload = {"head_mean": head, "tail_mean": tail, "scores": scores}
                detection = Detection(self.name, min(0.5 + head - tail, 1.0), summary, payload)
                self._found.append(Alert(detection, Origin.here(event)))
            self._armed = not dropped


def configured(config: HealingConfig) -> list[Watchdog]:
    watchdogs: list[Watchdog] = []
    if config.enable_stall:
        watchdogs.append(StallDetector(config.stall_timeout_s))
    if config.enable_loop:
        watchdogs.append(LoopDetector(config.loop_threshold_k, config.loop_window_n))
    if config.enable_regression:
        drop = config.regression_drop_threshold
        watchdogs.append(RegressionDetector(config.regression_window_n, drop))
    return watchdogs
