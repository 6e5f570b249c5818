"""`HealingRunner`: watchdogs, their policy and the hook, for as long as it is started."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from workbench.calls.functions import F, FunctionOptions, intercepted
from workbench.events.bus import EventBus
from workbench.healing import foreign_spans
from workbench.healing.config import HealingConfig
from workbench.healing.decisions import Ask, Policy, default_policy
from workbench.healing.gate import Gate, entered_gate, open_gates
from workbench.healing.hook import HealingHook
from workbench.healing.tracker import CallTracker
from workbench.healing.watchdogs import Detector, Watchdog, configured
from workbench.integrations.catalog import install_integrations
from workbench.util.awaiting import run_on_new_loop, run_sync

if TYPE_CHECKING:
    from workbench.healing.fallback import FallbackModel

logger = logging.getLogger(__name__)


class HealingRunner:
    """Use it with `async with` or `with`, or across cells with `start()` and `stop()`."""

    def __init__(
        self,
        config: HealingConfig | None = None,
        *,
        bus: EventBus,
        api_key: str | Mapping[str, str] | None = None,
        watchdogs: Iterable[Watchdog] | None = None,
        policy: Policy | None = None,
        ask: Ask | None = None,
    ) -> None:
        self.config = config = HealingConfig() if config is None else config
        if not isinstance(config, HealingConfig):
            raise TypeError(f"config is a HealingConfig, not {type(config).__name__}")
        if policy is not None and not callable(policy):
            raise TypeError(f"A policy is a function of a Detection, not {type(policy).__name__}")
        self.watchdogs = configured(config) if watchdogs is None else list(watchdogs)
        self.hook = HealingHook(self.watchdogs, bus, policy or default_policy, ask)
        self.model: FallbackModel | None = None
        if config.fallback_models:
            from workbench.healing.fallback_chain import fallback_chain

            self.model = fallback_chain(config.fallback_models, api_key, bus)
        self._bus = bus
        self.gate: Gate | None = None
        self._outer_gate: Gate | None = None
        self._poller: asyncio.Task[None] | None = None

    async def start(self) -> None:
        if gate := self._open():
            self._poller = asyncio.create_task(self._keep_polling(gate), name="workbench-healing")

    async def stop(self) -> None:
        poller, self._poller = self._poller, None
        try:
            # What happened since the last poll is reported too.
            await self.hook.poll(may_wait=False)
        finally:
            self.close()
            if poller and not poller.get_loop().is_closed():
                poller.get_loop().call_soon_threadsafe(poller.cancel)
        if poller and poller.get_loop() is asyncio.get_running_loop():
            await asyncio.wait([poller])

    def protect(self, tool: F) -> F:
        """Decorate a tool of a hand-written agent loop, so that it is watched and stopped."""
        return intercepted(tool, FunctionOptions(watcher=self))

    async def __aenter__(self) -> Self:
        await self.start()
        self._enter()
        return self

    async def __aexit__(self, *error: object) -> None:
        entered_gate.set(self._outer_gate)
        await self.stop()

    def __enter__(self) -> Self:
        if gate := self._open():
            polling = self._keep_polling(gate)
            threading.Thread(target=run_on_new_loop, args=(polling,), daemon=True).start()
        self._enter()
        return self

    def __exit__(self, *error: object) -> None:
        entered_gate.set(self._outer_gate)
        run_sync(self.stop())

    def _enter(self) -> None:
        self._outer_gate = entered_gate.get()
        entered_gate.set(self.gate)

    def _open(self) -> Gate | None:
        """None if it is started already."""
        if self.gate:
            return None
        install_integrations()
        foreign_spans.watch()
        tracker = CallTracker()
        for watchdog in self.watchdogs:
            try:
                if isinstance(watchdog, Detector):
                    watchdog.forget()
                watchdog.subscribe(tracker.feed)
            except Exception:
                logger.warning("The watchdog %r could not subscribe", watchdog, exc_info=True)
        self.gate = Gate(self._bus, tracker, self.hook, self.config.poll_interval_s)
        self.hook.listen(True)
        self._bus.subscribe_all(tracker.on_event)
        open_gates.append(self.gate)
        return self.gate

    def close(self) -> None:
        gate, self.gate = self.gate, None
        if gate:
            open_gates.remove(gate)
            self._bus.unsubscribe_all(gate.tracker.on_event)
            gate.tracker.feed = EventBus()
            self.hook.listen(False)

    async def _keep_polling(self, gate: Gate) -> None:
        while self.gate is gate:
            await asyncio.sleep(gate.poll_interval_s)
            if self.gate is gate:
                await self.hook.poll()

    def __repr__(self) -> str:
        names = ", ".join(watchdog.name for watchdog in self.watchdogs) or "no watchdogs"
        return f"<HealingRunner, {'started' if self.gate else 'stopped'}: {names}>"
